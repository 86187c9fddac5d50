use std::path::PathBuf;

/// The `--graph` flag, for a command to flatten.
#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct GraphFiles {
    /// A file with the model's graph: a context binary, DLC, graph JSON, ONNX model, .pte, ETRecord or
    /// encodings file. Repeat it to join several
    #[arg(long = "graph", id = "graph", value_name = "G")]
    pub(crate) paths: Vec<PathBuf>,
}
