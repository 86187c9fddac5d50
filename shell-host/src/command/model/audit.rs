use std::path::PathBuf;

use qnnscope_analysis::{Answer, Result, Workspace, question};

use crate::command::graph_files::GraphFiles;
use crate::command::output::Output;
use crate::disk::disk;
use crate::exit::Exit;

/// Find risky encodings and costly structure, before any run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  qnnscope audit model.dlc\n  qnnscope audit model.pte --graph etrecord.bin --check")]
pub(crate) struct Audit {
    /// A model, graph or encodings file, or a bundle's folder. A DLC or a QDQ ONNX model shows the most
    file: PathBuf,
    /// The model's other parts: a language model's other shards, or its decode graph
    parts: Vec<PathBuf>,
    #[command(flatten)]
    graph: GraphFiles,
    /// Exit 1 if there is a finding, or if the files show too little to rule one out
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    output: Output,
}

impl Audit {
    pub(super) fn run(self) -> Result<Exit> {
        let output = self.output.clone();
        output.show(&self.answer(disk())?)
    }

    pub(super) fn answer(self, workspace: &Workspace) -> Result<Answer> {
        let mut question = question::Audit::new(self.file);
        question.parts = self.parts;
        question.graphs = self.graph.paths;
        question.check = self.check;
        question.answer(workspace)
    }
}
