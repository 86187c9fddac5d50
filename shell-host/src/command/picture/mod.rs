//! A graph as a picture or a workbook.

use crate::error::{Exit, Result};

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {}
    }
}
