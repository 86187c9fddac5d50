use std::path::PathBuf;

use crate::analysis::speed;
use crate::error::{Exit, Result};
use crate::load;
use crate::load::model::GraphFiles;
use crate::render::{Format, Output, Report, Tone, trace};

/// Show where the time goes: each operator's cost, the latency and the overhead
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  qnnscope profile qnn-profiling-data_0.log --graph model.dlc\n  \
                        qnnscope profile etdump.etdp --graph etrecord.bin -o run.trace.json")]
pub(crate) struct Profile {
    /// A profiling log, its CSV or text, an ETDump, a QHAS summary, an optrace, an AI Hub profile, an
    /// AutoTVM log or a capture. Several are pooled
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    graph: GraphFiles,
    /// Leave out the first N runs of each graph in each file [default: 1, given three runs or more]
    #[arg(long, value_name = "N")]
    warmup: Option<usize>,
    #[command(flatten)]
    output: Output,
}

impl Profile {
    pub(super) fn run(self) -> Result<Exit> {
        let recordings = self.files.iter().map(|path| load::profile::open(path)).collect::<Result<Vec<_>>>()?;
        let profile = speed::analyse(&recordings, &self.graph.load()?, self.warmup)?;
        let mut report = Report::new(&profile);
        profile.summarise(&mut report);
        profile.tabulate(&mut report);
        profile.caveats(&mut report);
        profile.next_step().into_iter().for_each(|step| report.say(Tone::Aside, step));
        report.offer(Format::Trace, |out| trace::write(&recordings, out));
        self.output.emit(&report)?;
        Ok(Exit::Done)
    }
}
