use std::path::PathBuf;

use qnnscope_analysis::{Error, Format, Result, question};

use super::graph_files::GraphFiles;
use super::output::Output;
use crate::disk::disk;
use crate::exit::Exit;

/// Draw a graph as .svg or .dot, or write its encodings as .xlsx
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
        let mut question = question::Draw::new(self.path);
        question.graphs = self.more.paths;
        question.profile = self.profile;
        question.around = self.around;
        question.radius = self.radius;
        question.fold = !self.no_fold;
        question.picture = [Format::Svg, Format::Dot, Format::Html].into_iter().any(|format| self.output.wants(format));
        question.encodings = self.output.wants(Format::Xlsx) || self.output.wants(Format::Markdown);
        let answer = question.answer(disk())?;
        if !self.output.has_files() {
            return Err(Error::usage("there is no file to draw into").next("Add -o graph.svg, .dot or .xlsx."));
        }
        self.output.show(&answer)
    }
}
