use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::model::graph::{Graph, OpPlace};
use crate::report::draw::{Mark, Marks, Spot, View};
use crate::report::drawing::{Costs, Drawing};
use crate::report::{Answer, Topic};
use crate::speed::Misfit;
use crate::text::listed;
use crate::workspace::Workspace;
use crate::{load, speed};

/// What does the graph look like?
///
/// ```
/// use qnnscope_analysis::{Format, MemoryFiles, Workspace, question::Draw};
///
/// let mut files = MemoryFiles::new();
/// files.insert("model.dlc", include_bytes!("../../../tests/data/onnxruntime/matmul_lpbq/model.dlc"));
/// let answer = Draw::new("model.dlc").answer(&Workspace::new(files))?;
///
/// let mut svg = Vec::new();
/// answer.write(Format::Svg, &mut svg)?;
/// assert!(String::from_utf8(svg)?.contains("LPBQ"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Draw {
    /// Any file that holds a graph.
    pub file: PathBuf,
    /// More files with the same graph, such as an ETRecord for its source lines.
    pub graphs: Vec<PathBuf>,
    /// A profile, by whose costs the operators are shaded.
    pub profile: Option<PathBuf>,
    /// Draws only the part around this operator, or around the one that writes this tensor.
    pub around: Option<String>,
    /// How many edges away from it to go: 3 by default.
    pub radius: usize,
    /// Whether a large graph shows a repeated block only once, as it does by default.
    pub fold: bool,
    /// Whether a picture is wanted, as by default. A file with nothing to draw is then an error.
    pub picture: bool,
    /// Whether the answer has tables of every tensor's encoding, for a workbook.
    pub encodings: bool,
}

impl Draw {
    /// Asks it of this file.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self {
            file: file.into(),
            graphs: Vec::new(),
            profile: None,
            around: None,
            radius: 3,
            fold: true,
            picture: true,
            encodings: false,
        }
    }

    /// An answer that can be written as SVG or DOT.
    pub fn answer(&self, workspace: &Workspace) -> Result<Answer> {
        let mut paths = vec![self.file.clone()];
        paths.extend_from_slice(&self.graphs);
        let graphs = load::model::graphs(workspace, &paths)?;
        let view = match &self.around {
            Some(name) => View::Around(self.find(&graphs, name)?, self.radius),
            None if self.fold => View::Folded,
            None => View::Whole,
        };
        let costs = match &self.profile {
            Some(path) => Some(costs(workspace, path, &graphs)?),
            None => None,
        };
        let mut drawing = Drawing::new(graphs, view, costs);
        if self.picture && drawing.is_blank() {
            return Err(Error::file(&self.file, "this file has no graph to draw")
                .next("Add the model with --graph, or write the encodings with -o encodings.xlsx."));
        }
        drawing.speaks_of_the_picture = self.picture;
        drawing.lists_encodings = self.encodings;
        let topic = Topic::new("Graph", &[&self.file]).with(&self.graphs).with(self.profile.as_slice());
        Ok(Answer::new(drawing).about(topic))
    }

    /// An operator before a tensor, and the closest spelling in any graph.
    fn find(&self, graphs: &[Graph], name: &str) -> Result<OpPlace> {
        let mut candidates = Vec::new();
        for (index, graph) in graphs.iter().enumerate() {
            if let Some((spelling, ops)) = graph.op_index().closest(name) {
                candidates.push((spelling, OpPlace { graph: index, op: ops[0] }));
            }
            if let Some((spelling, tensors)) = graph.tensor_index().closest(name) {
                let first_reader = || graph.ops.iter().position(|op| op.inputs.contains(&tensors[0]));
                if let Some(op) = graph.tensors[tensors[0]].producer.or_else(first_reader) {
                    candidates.push((spelling, OpPlace { graph: index, op }));
                }
            }
        }
        if let Some((_, place)) = candidates.into_iter().min_by_key(|(spelling, _)| *spelling) {
            return Ok(place);
        }

        let error = Error::file(&self.file, format_args!("no operator here is, reads or writes {name}"));
        let names = graphs.iter().flat_map(|graph| &graph.ops).map(|op| &op.name);
        let similar = listed(names.filter(|known| known.to_lowercase().contains(&name.to_lowercase())), 5);
        if similar.is_empty() {
            return Err(error.next("Draw it without --around to see the names."));
        }
        Err(error.next(format_args!("Similar names: {similar}.")))
    }
}

fn costs(workspace: &Workspace, path: &Path, graphs: &[Graph]) -> Result<Costs> {
    let profile = speed::measure(&[load::profile::open(workspace, path)?], graphs, None)?;
    if let Some(Misfit::OtherModel { shared: shared @ 1.., profiled }) = profile.misfit {
        let what =
            format!("this seems to be another model's profile: the graph has {shared} of its {profiled} operators");
        return Err(Error::file(path, what).next("Use a detailed profile of the same model."));
    }
    let mut marks = Marks::default();
    for op in profile.graphs.iter().flat_map(|graph| &graph.ops) {
        if let Some(place) = op.graph_op {
            marks.add(Spot::Op(place), Mark { share: Some(op.share), ..Mark::default() });
        }
    }
    if marks.is_empty() {
        return Err(Error::file(path, "this profile has the cost of none of the graph's operators")
            .next("Use a detailed profile of the same model, and a graph file that has operators."));
    }
    Ok(Costs { marks, profile })
}
