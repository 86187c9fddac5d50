use std::path::{Path, PathBuf};

use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::load::{self, model};
use qnnscope_analysis::model::graph::{Encoding, Graph, Level};
use qnnscope_analysis::model::recording::Source;
use qnnscope_analysis::report::draw::{Colouring, Mark, Marks, Picture, Place, View};
use qnnscope_analysis::report::{Format, Report, Tone};
use qnnscope_analysis::speed;
use qnnscope_analysis::text::{counted, listed};

use super::workbook;
use crate::command::graph_files::GraphFiles;
use crate::command::output::Output;
use crate::disk::disk;
use crate::exit::Exit;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  qnnscope draw model.dlc -o graph.svg -o encodings.xlsx\n  \
                        qnnscope draw model.dlc --around conv4 --profile profile.csv -o conv4.svg")]
pub(crate) struct Draw {
    /// A DLC, graph JSON, ONNX model, ETRecord, .pte, context binary or encodings file
    #[arg(value_name = "GRAPH")]
    path: PathBuf,
    #[command(flatten)]
    more: GraphFiles,
    /// Shade each operator by its cost in this profile
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Draw only the part around this operator, or around the one that writes this tensor
    #[arg(long, value_name = "NODE")]
    around: Option<String>,
    /// How many edges away from NODE to go
    #[arg(long, value_name = "N", default_value_t = 3, requires = "around")]
    radius: usize,
    /// Draw every copy of a repeated block, however large the graph
    #[arg(long, conflicts_with = "around")]
    no_fold: bool,
    #[command(flatten)]
    output: Output,
}

impl Draw {
    pub(super) fn run(self) -> Result<Exit> {
        let graphs = model::graphs(disk(), &[std::slice::from_ref(&self.path), &self.more.paths].concat())?;
        if !self.output.has_files() {
            return Err(Error::usage("there is no file to draw into").next("Add -o graph.svg, .dot or .xlsx."));
        }
        let view = match &self.around {
            Some(name) => View::Around(self.find(&graphs, name)?, self.radius),
            None if self.no_fold => View::Whole,
            None => View::Folded,
        };
        let (marks, caveats) = self.profile.as_ref().map(|path| costs(path, &graphs)).transpose()?.unwrap_or_default();
        let colouring = if marks.is_empty() { Colouring::Plain } else { Colouring::Cost };
        let picture = Picture::new(&graphs, &marks, view).captioned(caveats.clone());
        let wants_picture =
            [Format::Svg, Format::Dot, Format::Html].into_iter().any(|format| self.output.wants(format));
        if wants_picture && picture.is_empty() {
            return Err(Error::file(&self.path, "this file has no graph to draw")
                .next("Add the model with --graph, or write the encodings with -o encodings.xlsx."));
        }

        let mut report = summary(&graphs, if wants_picture { picture.folded_ops() } else { 0 });
        caveats.into_iter().for_each(|caveat| report.say(Tone::Aside, caveat));
        report.offer(Format::Svg, |out| picture.write_svg(colouring, out));
        report.offer(Format::Dot, |out| picture.write_dot(colouring, out));
        // A CSV has no sheets, so its one table holds both.
        report.offer(Format::Csv, |out| {
            let mut joined = Report::new(());
            workbook::tables(&graphs, ["Scales"; 2]).into_iter().for_each(|table| joined.table(table));
            joined.write(Format::Csv, out)
        });
        if self.output.wants(Format::Xlsx) || self.output.wants(Format::Markdown) {
            workbook::tables(&graphs, ["Parameters", "Scales"]).into_iter().for_each(|table| report.table(table));
        }
        self.output.emit(&report)?;
        Ok(Exit::Done)
    }

    /// An operator before a tensor, and the closest spelling in any graph.
    fn find(&self, graphs: &[Graph], name: &str) -> Result<Place> {
        let candidates = graphs.iter().enumerate().flat_map(|(index, graph)| {
            let op = graph.op_index().closest(name).map(|(spelling, ops)| (spelling, ops[0]));
            let tensor = graph.tensor_index().closest(name).and_then(|(spelling, tensors)| {
                let first_reader = || graph.ops.iter().position(|op| op.inputs.contains(&tensors[0]));
                Some((spelling, graph.tensors[tensors[0]].producer.or_else(first_reader)?))
            });
            op.into_iter().chain(tensor).map(move |(spelling, op)| (spelling, (index, op)))
        });
        candidates.min_by_key(|(spelling, _)| *spelling).map(|(_, place)| place).ok_or_else(|| {
            let error = Error::file(&self.path, format_args!("no operator here is, reads or writes {name}"));
            let names = graphs.iter().flat_map(|graph| &graph.ops).map(|op| &op.name);
            match listed(names.filter(|known| known.to_lowercase().contains(&name.to_lowercase())), 5).as_str() {
                "" => error.next("Draw it without --around to see the names."),
                similar => error.next(format_args!("Similar names: {similar}.")),
            }
        })
    }
}

/// Each operator's share, and what a reader must know about those figures.
fn costs(path: &Path, graphs: &[Graph]) -> Result<(Marks, Vec<String>)> {
    let profile = speed::analyse(&[load::profile::open(disk(), path)?], graphs, None)?;
    let mut marks = Marks::default();
    for op in profile.graphs.iter().flat_map(|graph| &graph.ops) {
        if let Some(place) = op.graph_op {
            let mark = marks.entry(place).or_default();
            *mark = mark.and(Mark { share: Some(op.share), ..Mark::default() });
        }
    }
    if marks.is_empty() {
        return Err(Error::file(path, "this profile has the cost of none of the graph's operators")
            .next("Use a detailed profile of the same model, and a graph file that has operators."));
    }
    let caveats = [
        (profile.source == Source::Emulator, "Costs come from the x86 emulator and say nothing about a phone."),
        (profile.partial, "The profile is cut off; the costs cover its whole runs."),
    ];
    Ok((marks, caveats.into_iter().filter(|(applies, _)| *applies).map(|(_, caveat)| caveat.into()).collect()))
}

fn summary<'a>(graphs: &[Graph], folded_ops: usize) -> Report<'a> {
    let ops: usize = graphs.iter().map(|graph| graph.ops.len()).sum();
    let tensors = || graphs.iter().flat_map(|graph| &graph.tensors);
    let unknown = tensors().filter(|tensor| matches!(tensor.encoding, Encoding::Unknown(_))).count();
    let is_io_only = graphs.iter().any(|graph| graph.level == Level::Compiled);
    let mut report = Report::new(serde_json::json!({
        "graphs": graphs.len(),
        "operators": ops,
        "tensors": tensors().count(),
        "folded_operators": folded_ops,
        "tensors_without_scales": unknown,
        "io_only": is_io_only,
    }));
    let counts = [counted(graphs.len(), "graph"), counted(ops, "operator"), counted(tensors().count(), "tensor")];
    report.say(Tone::Headline, format!("{}.", listed(counts, 3)));
    if folded_ops > 0 {
        let folded = counted(folded_ops, "operator");
        report.say(
            Tone::Detail,
            format!("{folded} in repeated blocks are folded; --around NODE or --no-fold shows them."),
        );
    }
    if is_io_only {
        report.say(
            Tone::Warning,
            "A compiled graph keeps only the encodings of its inputs and outputs. For the rest, draw its DLC or \
             graph JSON; ExecuTorch writes a DLC with online_prepare=True.",
        );
    }
    if unknown > 0 {
        let count = counted(unknown, "tensor");
        report.say(Tone::Warning, format!("This file lacks the channel or block scales of {count}; the DLC has them."));
    }
    report
}
