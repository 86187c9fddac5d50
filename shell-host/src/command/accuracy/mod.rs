//! Where a model goes wrong.

mod check;
mod compare;
mod demo;
mod exports;
mod flags;
mod json;
mod outcome;
mod report;
mod rows;

use crate::error::{Exit, Result};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show a report on a small real run that has a planted fault
    Demo(demo::Demo),
    /// One table and one page: each operator's cost and error, from whatever a folder holds
    Report(report::ReportArgs),
    /// Score device tensors against their reference, and name the layer at fault
    Compare(compare::Compare),
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {
            Self::Demo(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Compare(command) => command.run(),
        }
    }
}
