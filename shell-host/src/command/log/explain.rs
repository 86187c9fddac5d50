use std::path::PathBuf;

use qnnscope_analysis::{Answer, Result, Workspace, question};
use qnnscope_core::model::{Soc, Version};

use crate::command::output::Output;
use crate::command::values::parse_version;
use crate::device::soc;
use crate::disk::disk;
use crate::exit::Exit;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  qnnscope explain run.log --model model.bin\n  adb logcat -d | qnnscope explain -")]
pub(crate) struct Explain {
    /// The output of a converter, a runtime or an app, or logcat; `-` reads stdin
    log: PathBuf,
    /// The model that failed, which can settle a code that several causes share
    #[arg(long, value_name = "PATH")]
    model: Option<PathBuf>,
    /// The chip that it failed on, such as SM8650, where the log does not say. Needs --model
    #[arg(long = "for", value_name = "SOC", requires = "model", value_parser = soc)]
    soc: Option<&'static Soc>,
    /// The version of QNN that it failed with, such as 2.47, where the log does not say. Needs --model
    #[arg(long, value_name = "VERSION", requires = "model", value_parser = parse_version)]
    runtime: Option<Version>,
    #[command(flatten)]
    output: Output,
}

impl Explain {
    pub(super) fn run(self) -> Result<Exit> {
        let output = self.output.clone();
        output.show(&self.answer(disk())?)
    }

    pub(super) fn answer(self, workspace: &Workspace) -> Result<Answer> {
        let mut question = question::Explain::new(self.log);
        question.model = self.model;
        question.soc = self.soc;
        question.runtime = self.runtime;
        question.answer(workspace)
    }
}
