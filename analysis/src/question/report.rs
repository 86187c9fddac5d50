use std::path::PathBuf;

use super::Scoring;
use super::compare::{compare_scores, graphs_of_each};
use crate::accuracy::{self, Comparison, Subject};
use crate::error::{Error, Result};
use crate::experiment::folder::{self, Debugged};
use crate::load::survey::Survey;
use crate::load::{self, Input};
use crate::model::Kind;
use crate::model::results::{Results, Side, Sides};
use crate::report::Answer;
use crate::report::accuracy::{Examined, Note};
use crate::speed;
use crate::workspace::Workspace;

/// What does this run's folder show? Each operator's cost and error, from whatever files it holds.
///
/// ```
/// use qnnscope_analysis::{MemoryFiles, Workspace, question::Report};
///
/// let floats = |gain: f32| -> Vec<u8> { (0..500).flat_map(|i| (gain * (i as f32).sin()).to_le_bytes()).collect() };
/// let mut files = MemoryFiles::new();
/// files.insert("run/reference/Result_0/conv.raw", floats(1.0));
/// files.insert("run/device/Result_0/conv.raw", floats(1.001));
///
/// let answer = Report::new("run").answer(&Workspace::new(files))?;
/// assert!(answer.to_string().starts_with("No layer is at fault."), "{answer}");
/// # Ok::<(), qnnscope_analysis::Error>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// A folder with any of: model files, a profile, and the reference's and the device's tensors.
    pub folder: PathBuf,
    /// Files with the model's graph, besides those in the folder.
    pub graphs: Vec<PathBuf>,
    /// The reference's tensors, then the device's. By default they are found in the folder.
    pub tensors: Option<(PathBuf, PathBuf)>,
    /// How many runs to leave out of the costs. By default one, given three runs or more.
    pub warmup: Option<usize>,
    /// The metrics and the check.
    pub scoring: Scoring,
    /// The page's title. By default the folder's name, or that of the model that `debug` ran there.
    pub title: Option<String>,
    /// Remarks of your own, which the report ends with.
    pub notes: Vec<String>,
}

impl Report {
    /// Asks it of this folder.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            graphs: Vec::new(),
            tensors: None,
            warmup: None,
            scoring: Scoring::default(),
            title: None,
            notes: Vec::new(),
        }
    }

    /// The profile and the comparison, joined. A file of the folder that cannot be read is left out
    /// and named, unless nothing is left.
    pub fn answer(&self, workspace: &Workspace) -> Result<Answer> {
        let (survey, mut debugged) = match folder::open(workspace, &self.folder)? {
            Some(of_debug) => of_debug,
            None => (Survey::of(workspace, &self.folder)?, Debugged::default()),
        };
        let mut left_out = LeftOut(survey.unreadable.clone());
        let subject = self.subject(workspace, &survey, &mut debugged, &mut left_out)?;
        let profile = self.profile(&survey.profiles, &subject, &mut left_out);
        let sides = self.sides(workspace, &survey, &debugged, &subject)?;
        let mut comparison = left_out.unless_ok(self.comparison(workspace, sides, &survey, &subject)).flatten();
        if let Some(comparison) = &mut comparison {
            accuracy::mark_computed_on_the_cpu(&mut comparison.unmatched, &subject, &debugged.cpu_operators());
        }

        let LeftOut(errors) = left_out;
        if profile.is_none() && comparison.is_none() {
            return Err(errors.into_iter().next().unwrap_or_else(|| self.nothing_found()));
        }
        let mut notes: Vec<Note> = errors.into_iter().map(Note::LeftOut).collect();
        if comparison.is_none() && notes.is_empty() {
            notes.push(Note::NoTensors);
        }
        if !debugged.unread_profiles.is_empty() {
            notes.push(Note::UnreadProfiles(debugged.unread_profiles));
        }
        notes.extend(debugged.notes.into_iter().map(Note::Experiment));
        notes.extend(self.notes.iter().cloned().map(Note::Text));
        let title = self.title(workspace, debugged.title);
        Ok(self.scoring.answer(Examined { title, subject, profile, comparison, notes, ..Examined::default() }))
    }

    fn subject(
        &self,
        workspace: &Workspace,
        survey: &Survey,
        debugged: &mut Debugged,
        left_out: &mut LeftOut,
    ) -> Result<Subject> {
        let mut graphs = graphs_of_each(workspace, &self.graphs)?;
        graphs.append(&mut debugged.graphs);
        let named: Vec<_> = self.graphs.iter().map(|path| workspace.real_path(path).ok()).collect();
        for input in &survey.models {
            let is_named = named.contains(&workspace.real_path(&input.path).ok());
            if !is_named && let Some(model) = left_out.unless_ok(load::model::read(input)) {
                graphs.push(model.graphs);
            }
        }
        Ok(Subject::new(graphs))
    }

    fn profile(&self, files: &[Input], subject: &Subject, left_out: &mut LeftOut) -> Option<speed::Profile> {
        let mut recordings = Vec::new();
        for input in files {
            recordings.extend(left_out.unless_ok(load::profile::read(input)));
        }
        if recordings.is_empty() {
            return None;
        }
        left_out.unless_ok(speed::analyse(&recordings, &subject.graphs, self.warmup))
    }

    fn sides(
        &self,
        workspace: &Workspace,
        survey: &Survey,
        debugged: &Debugged,
        subject: &Subject,
    ) -> Result<Option<Sides>> {
        let Some((reference, device)) = self.tensors.as_ref().or(debugged.tensors.as_ref()) else {
            let references = survey.tensor_sets(Side::Reference);
            let devices = survey.tensor_sets(Side::Device);
            return accuracy::choose_sides(references, devices, &subject.graphs);
        };
        Ok(Some(Sides {
            reference: Results::open(workspace, reference, Side::Reference, None)?,
            device: Results::open(workspace, device, Side::Device, None)?,
        }))
    }

    /// Of the tensors, or else from the first capture that holds scores.
    fn comparison(
        &self,
        workspace: &Workspace,
        sides: Option<Sides>,
        survey: &Survey,
        subject: &Subject,
    ) -> Result<Option<Comparison>> {
        let options = self.scoring.options(workspace);
        if let Some(sides) = sides {
            return accuracy::compare(sides, subject, &options).map(Some);
        }
        for capture in survey.profiles.iter().filter(|input| input.kind == Kind::Capture) {
            if let Some(comparison) = compare_scores(capture, subject, &options)? {
                return Ok(Some(comparison));
            }
        }
        Ok(None)
    }

    fn title(&self, workspace: &Workspace, model_name: Option<String>) -> String {
        if let Some(title) = self.title.clone().or(model_name) {
            return title;
        }
        let folder = workspace.real_path(&self.folder).unwrap_or_default();
        folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn nothing_found(&self) -> Error {
        Error::file(&self.folder, "it holds no profile, and no two sets of tensors to compare")
            .next("`qnnscope inspect` reads a model alone; `qnnscope demo DIR` shows a folder that has everything.")
    }
}

/// Why each part of the folder that the report does without could not be used.
struct LeftOut(Vec<Error>);

impl LeftOut {
    fn unless_ok<T>(&mut self, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.0.push(error);
                None
            }
        }
    }
}
