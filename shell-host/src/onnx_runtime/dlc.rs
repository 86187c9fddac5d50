//! Has ONNX Runtime's QNN provider turn a QDQ model into a DLC for each partition. That loads the
//! vendor's runtime, so it happens in a child process.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ort::session::Session;
use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::load::{Input, files_below};
use qnnscope_analysis::model::Kind;

use super::{Dimension, start};
use crate::device::{self, child};
use crate::disk::disk;
use crate::terminal;

const PROVIDER: &str = "QNNExecutionProvider";

#[derive(Debug, clap::Args)]
pub(crate) struct DumpDlcs {
    library: PathBuf,
    qnn_folder: PathBuf,
    model: PathBuf,
    into: PathBuf,
    #[arg(last = true)]
    dimensions: Vec<Dimension>,
}

/// Fills `into` with the DLCs and the operator trace, and returns them.
pub(crate) fn dlcs_of(
    library: &Path,
    qnn_folder: &Path,
    model: &Path,
    dimensions: &[Dimension],
    into: &Path,
) -> Result<Vec<Input>> {
    let provider = qnn_folder.join(libloading::library_filename("onnxruntime_providers_qnn"));
    if !provider.is_file() {
        return Err(Error::runtime(format_args!("{} has no QNN provider for ONNX Runtime", qnn_folder.display()))
            .next("Run `pip install onnxruntime-qnn` and use its folder for --qnn-lib, or give a DLC."));
    }
    let _spinner = terminal::spinner("Converting the quantized model");
    let mut command = device::local::this_program("__dump-dlcs", &provider)?;
    command.args([library, qnn_folder, model, into]).arg("--");
    command.args(dimensions.iter().map(|dimension| format!("{}={}", dimension.name, dimension.size)));
    let (_, ended) = child::output(&mut command, Duration::MAX)?;
    if !ended.succeeded() {
        return Err(device::failure::explain(&ended.stderr, ended.status));
    }
    let files: Vec<Input> = files_below(disk(), into, 0, &|_| false)?
        .iter()
        .map(|path| Input::open(disk(), path))
        .collect::<Result<_>>()?;
    if files.iter().all(|file| file.kind != Kind::Dlc) {
        return Err(Error::file(model, "QNN took none of its operators, so all of it would run on the CPU")
            .next("Check that it is quantized for QNN (get_qnn_qdq_config), and that its shapes are fixed."));
    }
    Ok(files)
}

impl DumpDlcs {
    /// The child's side.
    pub(crate) fn run(self) -> Result<()> {
        let _stdout = qnnscope_runner::process::supervise(Duration::MAX).map_err(Error::runtime)?;
        let environment = start(&self.library)?;
        self.convert(&environment)
            .map_err(|error| Error::runtime(format_args!("{}: ONNX Runtime: {error}", self.model.display())))
    }

    fn convert(&self, environment: &ort::environment::Environment) -> ort::Result<()> {
        let library =
            |stem: &str| self.qnn_folder.join(libloading::library_filename(stem)).to_string_lossy().into_owned();
        environment.register_ep_library(PROVIDER, library("onnxruntime_providers_qnn"))?;
        let into = self.into.to_string_lossy().into_owned();
        let options = [
            ("backend_path", library("QnnHtp")),
            ("qnn_ir_backend_path", library("QnnIr")),
            ("dump_qnn_ir_dlc", "1".into()),
            ("dump_qnn_ir_dlc_dir", into.clone()),
            ("enable_framework_op_trace", "1".into()),
            ("framework_op_trace_dir", into),
            // With this the graph takes floats, and its first layer shows what quantizing them costs.
            ("offload_graph_io_quantization", "0".into()),
        ];
        let options = options.map(|(key, value)| (format!("{PROVIDER}.{key}"), value));
        let devices = environment.devices().filter(|device| device.ep().is_ok_and(|name| name == PROVIDER));
        let mut builder = Session::builder(environment)?.with_devices(devices, Some(&options))?;
        // A named dimension would move the whole model to the CPU, without a word.
        for Dimension { name, size } in &self.dimensions {
            builder = builder.with_dimension_override(name, (*size).into())?;
        }
        builder.commit_from_file(&self.model).map(drop)
    }
}
