//! One file for each subcommand: arguments in, report out.

mod accuracy;
mod convert;
mod log;
mod model;
mod picture;
mod running;
mod speed;
mod values;

use crate::error::{Exit, Result};

/// Why a model on Qualcomm's Hexagon NPU is slow, where it goes wrong, and why it will not load.
#[derive(clap::Parser)]
#[command(name = "qnnscope", version, after_help = "Start with `qnnscope demo`. Each command's --help has an example.")]
pub(crate) enum Command {
    #[command(flatten)]
    Accuracy(accuracy::Command),
    #[command(flatten)]
    Speed(speed::Command),
    #[command(flatten)]
    Model(model::Command),
    #[command(flatten)]
    Picture(picture::Command),
    #[command(flatten)]
    Log(log::Command),
    #[command(flatten)]
    Running(running::Command),
    #[command(flatten)]
    Convert(convert::Command),
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {
            Self::Accuracy(command) => command.run(),
            Self::Speed(command) => command.run(),
            Self::Model(command) => command.run(),
            Self::Picture(command) => command.run(),
            Self::Log(command) => command.run(),
            Self::Running(command) => command.run(),
            Self::Convert(command) => command.run(),
        }
    }
}
