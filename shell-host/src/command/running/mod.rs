//! Compiling and running models.

mod bench;
mod compile;
mod devices;
mod options;
mod run;

use std::path::PathBuf;

use qnnscope_analysis::error::Result;
use qnnscope_runner::process;

use crate::device;
use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Devices(devices::Devices),
    Compile(compile::Compile),
    Run(Box<run::Run>),
    Bench(bench::Bench),
    /// This program as its own runner.
    #[command(name = "__run", hide = true)]
    RunAsChild {
        job: PathBuf,
    },
    /// This program as its own compiler.
    #[command(name = "__compile", hide = true)]
    CompileAsChild {
        request: PathBuf,
    },
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        let as_child = |outcome| Ok(if process::exit_status(outcome) == 0 { Exit::Done } else { Exit::RuntimeFailed });
        match self {
            Self::Devices(command) => command.run(),
            Self::Compile(command) => command.run(),
            Self::Run(command) => command.run(),
            Self::Bench(command) => command.run(),
            Self::RunAsChild { job } => as_child(process::serve(&job)),
            Self::CompileAsChild { request } => as_child(
                device::compile::serve(&request).map_err(|error| qnnscope_runner::Error::Runtime(error.message)),
            ),
        }
    }
}
