use std::path::PathBuf;

use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::load::{self, Input};
use qnnscope_analysis::model::Holds;
use qnnscope_analysis::report::profile_diff::ProfileDiffAnswer;
use qnnscope_analysis::report::{Reportable, changes::ChangesAnswer};
use qnnscope_analysis::speed;

use crate::command::graph_files::GraphFiles;
use crate::command::output::Output;
use crate::disk::disk;
use crate::exit::Exit;

/// What counts as a regression in the report when no check is asked for.
const DEFAULT_PERCENT: f64 = 5.0;

/// Compare two profiles, two model files, or encodings with a graph
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  qnnscope diff before.log after.log --fail-above 10\n  \
                        qnnscope diff model.encodings model.dlc")]
pub(crate) struct Diff {
    /// The profile, model or encodings file to start from
    base: PathBuf,
    /// The one to hold against it
    new: PathBuf,
    /// Exit 1 if the total or an operator is significantly slower, and by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,
    /// Leave out the first N runs of each profile [default: 1, given three runs or more]
    #[arg(long, value_name = "N")]
    warmup: Option<usize>,
    #[command(flatten)]
    graph: GraphFiles,
    #[command(flatten)]
    output: Output,
}

fn percentage(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text.trim_end_matches('%').trim().parse().ok();
    number.filter(|number| (0.0..f64::INFINITY).contains(number)).ok_or("give a percentage of 0 or more, such as 10")
}

impl Diff {
    pub(super) fn run(self) -> Result<Exit> {
        let (base, new) = (Input::open(disk(), &self.base)?, Input::open(disk(), &self.new)?);
        match base.kind.holds() {
            Holds::Events => self.profiles(&base, &new),
            Holds::Graph => self.models(&base, &new),
            _ => Err(base.wrong_kind("a profile, a model or an encodings file")),
        }
    }

    fn profiles(&self, base: &Input, new: &Input) -> Result<Exit> {
        let recordings = [load::profile::read(base)?, load::profile::read(new)?];
        let threshold = self.fail_above.unwrap_or(DEFAULT_PERCENT);
        let diff = speed::diff::profiles(&recordings, &self.graph.load()?, self.warmup, threshold)?;
        let answer = ProfileDiffAnswer { diff, fails_on_regression: self.fail_above.is_some() };
        self.output.emit(&answer.report())?;
        Ok(Exit::check(answer.passed()))
    }

    fn models(&self, base: &Input, new: &Input) -> Result<Exit> {
        if self.fail_above.is_some() || self.warmup.is_some() || !self.graph.paths.is_empty() {
            return Err(Error::usage("--fail-above, --warmup and --graph are for profiles, and these are models")
                .next("Leave them out, or give the profiles of the two models."));
        }
        self.output.emit(&ChangesAnswer { base: load::model::read(base)?, new: load::model::read(new)? }.report())?;
        Ok(Exit::Done)
    }
}
