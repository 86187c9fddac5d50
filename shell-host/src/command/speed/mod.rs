//! Where the time goes, and what changed.

mod profile;

use crate::error::{Exit, Result};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Profile(profile::Profile),
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {
            Self::Profile(command) => command.run(),
        }
    }
}
