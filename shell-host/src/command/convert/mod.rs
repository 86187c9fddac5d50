//! Quantizing files, both ways.

mod dequantize;
mod files;
mod flags;
mod quantize;
mod scheme;
mod turns;

use qnnscope_analysis::error::Result;

use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Quantize(quantize::Quantize),
    Dequantize(dequantize::Dequantize),
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {
            Self::Quantize(command) => command.run(),
            Self::Dequantize(command) => command.run(),
        }
        .map(|()| Exit::Done)
    }
}
