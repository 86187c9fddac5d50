//! The user's ONNX Runtime, loaded at run time: it gives the reference, and makes DLCs.

mod dlc;
mod feed;
mod reference;

use std::path::{Path, PathBuf};

use ort::environment::Environment;
use ort::logging::LogLevel;
use qnnscope_analysis::error::{Error, Result};

use crate::device::python_package;

pub(crate) use dlc::{DumpDlcs, dlcs_of};
pub(crate) use feed::{Dimension, Feeding};
pub(crate) use reference::{Layer, Reference, write_reference};

#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct Library {
    /// ONNX Runtime's shared library [default: the active Python's]
    #[arg(long, env = "ORT_DYLIB_PATH", value_name = "FILE")]
    ort_lib: Option<PathBuf>,
}

impl Library {
    /// Without the flag, it is sought beside the QNN wheel's folder, then through Python.
    pub(crate) fn locate(&self, qnn_folder: Option<&Path>) -> Result<PathBuf> {
        let from_environment = std::env::var_os("QNN_LIB_DIR").map(PathBuf::from);
        let beside_qnn = || in_package(&qnn_folder.or(from_environment.as_deref())?.parent()?.join("onnxruntime"));
        self.ort_lib.clone().or_else(beside_qnn).or_else(|| in_package(&python_package("onnxruntime")?)).ok_or_else(
            || {
                Error::runtime("ONNX Runtime was not found")
                    .next("Run `pip install onnxruntime-qnn`, which brings it, or name its library with --ort-lib.")
            },
        )
    }
}

fn in_package(package: &Path) -> Option<PathBuf> {
    let is_library = |name: &str| name.starts_with("libonnxruntime.") || name == "onnxruntime.dll";
    package
        .join("capi")
        .read_dir()
        .ok()?
        .flatten()
        .find(|entry| entry.file_name().to_str().is_some_and(is_library))
        .map(|entry| entry.path())
}

fn start(library: &Path) -> Result<Environment> {
    let failed = |error: &dyn std::fmt::Display| {
        Error::runtime(format_args!("{}: ONNX Runtime did not load: {error}", library.display()))
            .next("It must be release 1.22 or later, built for this machine.")
    };
    let environment = ort::init_from(library)
        .map_err(|error| failed(&error))?
        .with_telemetry(false)
        .build()
        .map_err(|error| failed(&error))?;
    environment.set_log_level(LogLevel::Error);
    Ok(environment)
}

/// ONNX Runtime's objection to a model or to what it was fed.
fn refusal(model: &Path, error: impl std::fmt::Display) -> Error {
    Error::file(model, format_args!("ONNX Runtime: {error}"))
        .next("Check that the model runs in ONNX Runtime itself, on inputs of these sizes.")
}
