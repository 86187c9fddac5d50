//! Where the time goes.

use crate::error::{Exit, Result};

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {}
    }
}
