use std::path::{Path, PathBuf};

use qnnscope_analysis::accuracy::{self, Options, Subject};
use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::load::survey::Survey;
use qnnscope_analysis::load::{self, Input, model};
use qnnscope_analysis::model::Kind;
use qnnscope_analysis::model::graph::names::Index;
use qnnscope_analysis::model::results::{Results, Side};
use qnnscope_analysis::report::Format;
use qnnscope_analysis::speed;
use qnnscope_core::model::Role;

use super::flags::Scoring;
use super::outcome::{Form, Outcome};
use crate::command::graph_files::GraphFiles;
use crate::command::output::Output;
use crate::disk::disk;
use crate::exit::Exit;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  qnnscope report run/\n  qnnscope report run/ -o layers.xlsx -o fix.encodings")]
pub(crate) struct ReportArgs {
    /// A folder with any of: model files, a profile, and the reference's and the device's tensors
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    graph: GraphFiles,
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
    #[arg(long, value_name = "N")]
    pub(super) warmup: Option<usize>,
    /// Do not write report.html into the folder
    #[arg(long)]
    no_page: bool,
    #[command(flatten)]
    scoring: Scoring,
    #[command(flatten)]
    output: Output,
}

impl ReportArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let mut survey = Survey::of(disk(), &self.folder)?;
        let named = self.graph.paths.iter().map(|path| Ok(model::open(disk(), path)?.graphs)).collect::<Result<_>>()?;
        let tensors = self.reference.zip(self.device).map(|(reference, device)| {
            Ok((
                Results::open(disk(), &reference, Side::Reference, None)?,
                Results::open(disk(), &device, Side::Device, None)?,
            ))
        });
        survey.models.retain(|input| {
            !self.graph.paths.iter().any(|path| path.canonicalize().ok() == input.path.canonicalize().ok())
        });
        let outcome = self.reporting.analyse(&self.folder, survey, named, tensors.transpose()?)?;
        self.reporting.show(&self.folder, &outcome)
    }
}

impl Reporting {
    fn page(&self, folder: &Path) -> Option<PathBuf> {
        let is_writable = folder.metadata().is_ok_and(|metadata| cfg!(windows) || !metadata.permissions().readonly());
        (is_writable && !self.no_page && !self.output.wants(Format::Html)).then(|| folder.join("report.html"))
    }

    pub(super) fn options(&self, folder: &Path) -> Options {
        let options = self.scoring.options(&self.output);
        Options { histograms: options.histograms || self.page(folder).is_some(), ..options }
    }

    /// A file that cannot be read is left out and named, unless nothing is left.
    pub(super) fn analyse(
        &self,
        folder: &Path,
        survey: Survey,
        mut graphs: Vec<Vec<qnnscope_analysis::model::graph::Graph>>,
        tensors: Option<(Results, Results)>,
    ) -> Result<Outcome> {
        let mut failed = survey.unreadable.clone();
        graphs.extend(readable(&survey.models, &mut failed, |input| Ok(model::read(input)?.graphs)));
        let subject = Subject::new(graphs);
        let recordings = readable(&survey.profiles, &mut failed, load::profile::read);
        let profile = (!recordings.is_empty()).then(|| speed::analyse(&recordings, &subject.graphs, self.warmup));
        let profile = profile.and_then(|profile| profile.map_err(|error| failed.push(error)).ok());
        let inputs = subject.graphs.iter().flat_map(|graph| &graph.tensors).filter(|tensor| tensor.role == Role::Input);
        let inputs = Index::new(inputs.map(|tensor| (&tensor.name, ())));
        let tensors =
            tensors.map_or_else(|| survey.tensors(|name| inputs.closest(name).is_some()), |named| Ok(Some(named)))?;
        let comparison =
            tensors.map(|(reference, device)| accuracy::compare(reference, device, &subject, &self.options(folder)));
        let from_capture =
            |input: &Input| super::compare::compare_scores(input, &subject, &self.options(folder)).transpose();
        let comparison = comparison
            .or_else(|| survey.profiles.iter().filter(|input| input.kind == Kind::Capture).find_map(from_capture));
        let comparison = comparison.and_then(|comparison| comparison.map_err(|error| failed.push(error)).ok());
        if profile.is_none() && comparison.is_none() {
            let empty = || {
                Error::file(folder, "it holds no profile, and no two sets of tensors to compare").next(
                    "`qnnscope inspect` reads a model alone; `qnnscope demo DIR` shows a folder that has everything.",
                )
            };
            return Err(failed.into_iter().next().unwrap_or_else(empty));
        }
        let mut notes: Vec<String> = failed.iter().map(|error| format!("Left out: {}", error.in_one_line())).collect();
        if comparison.is_none() && failed.is_empty() {
            notes.push("No two sets of tensors were found to compare; `qnnscope debug` makes both.".into());
        }
        let title = folder
            .canonicalize()
            .ok()
            .and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()))
            .unwrap_or_default();
        Ok(Outcome { title, subject, profile, comparison, notes, partial: !failed.is_empty() })
    }

    pub(super) fn show(&self, folder: &Path, outcome: &Outcome) -> Result<Exit> {
        outcome.show(Form::Joined, &self.scoring, &self.output, self.page(folder).as_deref())
    }
}

fn readable<T>(inputs: &[Input], failed: &mut Vec<Error>, read: impl Fn(&Input) -> Result<T>) -> Vec<T> {
    inputs.iter().filter_map(|input| read(input).map_err(|error| failed.push(error)).ok()).collect()
}
