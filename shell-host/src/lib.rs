//! The `qnnscope` program. Its interface is the command line; programs link `qnnscope-core`.

mod analysis;
mod command;
#[cfg(test)]
mod cut_files;
mod device;
mod error;
#[cfg(fuzzing)]
pub mod fuzzing;
mod graph;
mod interrupt;
mod load;
mod onnx_runtime;
mod progress;
mod render;
mod text;

use std::process::ExitCode;

use clap::Parser;

/// Runs the command on this process's command line.
#[doc(hidden)]
pub fn main() -> ExitCode {
    let exit = command::Command::parse().run().unwrap_or_else(|error| {
        render::print_error(&error);
        error.exit()
    });
    ExitCode::from(exit as u8)
}
