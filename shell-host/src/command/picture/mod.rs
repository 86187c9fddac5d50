//! A graph as a picture or a workbook.

mod draw;
mod workbook;

use qnnscope_analysis::error::Result;

use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Draw a graph as .svg or .dot, or write its encodings as .xlsx
    Draw(draw::Draw),
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {
            Self::Draw(command) => command.run(),
        }
    }
}
