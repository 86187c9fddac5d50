use std::path::PathBuf;

use qnnscope_analysis::error::Result;
use qnnscope_analysis::load::model;
use qnnscope_analysis::model::graph::Graph;

use crate::disk::disk;

/// The `--graph` flag, for a command to flatten.
#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct GraphFiles {
    /// A file with the model's graph: a context binary, DLC, graph JSON, ONNX model, .pte, ETRecord or
    /// encodings file. Repeat it to join several
    #[arg(long = "graph", id = "graph", value_name = "G")]
    pub(crate) paths: Vec<PathBuf>,
}

impl GraphFiles {
    /// Empty without the flag.
    pub(crate) fn load(&self) -> Result<Vec<Graph>> {
        model::graphs(disk(), &self.paths)
    }
}
