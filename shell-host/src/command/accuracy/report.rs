use std::path::{Path, PathBuf};

use qnnscope_analysis::internal::report::Tone;
use qnnscope_analysis::{Answer, Format, Result, Workspace, question};

use super::flags::Scoring;
use crate::command::graph_files::GraphFiles;
use crate::command::output::Output;
use crate::disk::{Mark, PAGE, disk, write_whole};
use crate::exit::Exit;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  qnnscope report run/\n  qnnscope report run/ -o layers.xlsx -o fix.encodings")]
pub(crate) struct ReportArgs {
    /// A folder with any of: model files, a profile, and the reference's and the device's tensors
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    graph: GraphFiles,
    /// The profile. Repeat it to pool several [default: found in DIR]
    #[arg(long = "profile", value_name = "FILE")]
    profiles: Vec<PathBuf>,
    /// The reference's tensors [default: found in DIR]
    #[arg(long, value_name = "PATH", requires = "device")]
    reference: Option<PathBuf>,
    /// The device's tensors [default: found in DIR]
    #[arg(long, value_name = "PATH", requires = "reference")]
    device: Option<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

/// The flags of every command that ends in a report on a folder.
#[derive(clap::Args)]
pub(super) struct Reporting {
    /// Leave the first N runs out of the costs [default: 1 if there are 3 or more]
    #[arg(long, value_name = "N", help_heading = "Report")]
    pub(super) warmup: Option<usize>,
    /// Do not write report.html into the folder
    #[arg(long, help_heading = "Report")]
    no_page: bool,
    #[command(flatten)]
    scoring: Scoring,
    #[command(flatten)]
    output: Output,
}

impl ReportArgs {
    pub(super) fn run(self) -> Result<Exit> {
        self.reporting.reserve_page(&self.folder)?;
        self.reporting.show(&self.folder, &self.answer(disk())?)
    }

    pub(super) fn answer(&self, workspace: &Workspace) -> Result<Answer> {
        let mut question = self.reporting.question(&self.folder);
        question.graphs = self.graph.paths.clone();
        question.profiles = self.profiles.clone();
        question.tensors = self.reference.clone().zip(self.device.clone());
        question.answer(workspace)
    }
}

impl Reporting {
    pub(super) fn question(&self, folder: &Path) -> question::Report {
        let writes_a_page = self.output.wants(Format::Html) || self.default_page(folder).is_some();
        let mut question = question::Report::new(folder);
        question.warmup = self.warmup;
        question.scoring = self.scoring.for_question(writes_a_page);
        question
    }

    pub(super) fn show(&self, folder: &Path, answer: &Answer) -> Result<Exit> {
        self.scoring.write_pairs(answer)?;
        let mut report = answer.report();
        if let Some(path) = self.default_page(folder) {
            Mark::Page.reserve(&path)?;
            write_whole(&path, |out| report.write(Format::Html, out))?;
            report.say(Tone::Plain, format!("Full report: {}", path.display()));
        }
        self.output.emit(&report)?;
        Ok(Exit::check(answer.passed()))
    }

    /// Fails before any work if a file of the user's has the page's name.
    pub(super) fn reserve_page(&self, folder: &Path) -> Result<()> {
        match self.default_page(folder) {
            Some(path) => Mark::Page.reserve(&path),
            None => Ok(()),
        }
    }

    /// The page that is written without being asked for.
    fn default_page(&self, folder: &Path) -> Option<PathBuf> {
        let is_writable = folder.metadata().is_ok_and(|metadata| cfg!(windows) || !metadata.permissions().readonly());
        if !is_writable || self.no_page || self.output.wants(Format::Html) {
            return None;
        }
        Some(folder.join(PAGE))
    }
}
