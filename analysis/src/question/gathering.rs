//! Chooses what a report reads of a folder, and keeps account of it.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::compare::paths_of;
use crate::accuracy::{self, Subject};
use crate::error::{Error, Result};
use crate::experiment::folder::{self, Debugged};
use crate::load::survey::{Survey, models, profiles};
use crate::load::{self, Input};
use crate::model::Model;
use crate::model::recording::Recording;
use crate::model::results::{Results, Side, Sides};
use crate::speed;
use crate::workspace::Workspace;

pub(super) struct Gathering<'a> {
    workspace: &'a Workspace,
    survey: Survey,
    /// For a folder that `debug` wrote. Its manifest then says what to read.
    pub(super) debugged: Option<Debugged>,
    pub(super) read: Vec<PathBuf>,
    /// Why each part that the report does without could not be used.
    pub(super) left_out: Vec<Error>,
    /// Whether one of those is a model that the manifest of `debug` lists.
    pub(super) lacks_a_listed_model: bool,
}

#[derive(Default)]
pub(super) struct Profiles {
    pub(super) files: Vec<Input>,
    /// Those that somebody added to a folder of `debug`, and that are not read beside its own.
    pub(super) unread: Vec<PathBuf>,
    /// The user or a manifest named them, so they may be pooled.
    are_named: bool,
}

impl<'a> Gathering<'a> {
    pub(super) fn in_folder(workspace: &'a Workspace, path: &Path) -> Result<Self> {
        let debugged = folder::open(workspace, path)?;
        let mut left_out = Vec::new();
        let survey;
        if debugged.is_some() {
            survey = Survey::of_top_level(workspace, path)?;
        } else {
            survey = Survey::of(workspace, path)?;
            left_out = survey.unreadable.clone();
        }
        Ok(Self { workspace, survey, debugged, read: Vec::new(), left_out, lacks_a_listed_model: false })
    }

    pub(super) fn unless_left_out<T>(&mut self, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.left_out.push(error);
                None
            }
        }
    }

    pub(super) fn subject(&mut self, named: &[PathBuf]) -> Result<Subject> {
        let named_models = named.iter().map(|path| load::model::open(self.workspace, path)).collect::<Result<_>>()?;
        let found = if self.debugged.is_some() { Vec::new() } else { self.models_besides(named) };
        let mut graphs = Vec::new();
        for model in models::of_one_model(named_models, found)? {
            self.read.push(model.path);
            graphs.push(model.graphs);
        }
        let listed = self.debugged.as_mut().map(|debugged| std::mem::take(&mut debugged.models));
        for model in listed.unwrap_or_default() {
            self.lacks_a_listed_model |= model.is_err();
            if let Some((path, of_the_file)) = self.unless_left_out(model) {
                self.read.push(path);
                graphs.push(of_the_file);
            }
        }
        Ok(Subject::new(graphs))
    }

    fn models_besides(&mut self, named: &[PathBuf]) -> Vec<Model> {
        let named = self.real_paths(named);
        let mut models = Vec::new();
        for input in &self.survey.models {
            if self.is_among(&input.path, &named) {
                continue;
            }
            match load::model::read(input) {
                Ok(model) => models.push(model),
                Err(error) => self.left_out.push(error),
            }
        }
        models
    }

    pub(super) fn sides(&mut self, named: Option<&(PathBuf, PathBuf)>, subject: &Subject) -> Result<Option<Sides>> {
        let sides = if let Some((reference, device)) = named {
            Some(Sides {
                reference: Results::open(self.workspace, reference, Side::Reference, None)?,
                device: Results::open(self.workspace, device, Side::Device, None)?,
            })
        } else if let Some(debugged) = &self.debugged {
            Some(debugged.sides(self.workspace)?)
        } else {
            self.found_sides(subject)?
        };
        self.read.extend(sides.iter().flat_map(paths_of));
        Ok(sides)
    }

    fn found_sides(&mut self, subject: &Subject) -> Result<Option<Sides>> {
        let sets = self.survey.open_tensor_sets();
        let sides = accuracy::choose_sides(sets.references, sets.devices, &subject.graphs)?;
        if sides.is_none() && self.survey.admit_exported_pairs() {
            return self.found_sides(subject);
        }
        self.left_out.extend(sets.unreadable);
        Ok(sides)
    }

    pub(super) fn profiles(&mut self, named: &[PathBuf]) -> Result<Profiles> {
        if !named.is_empty() {
            let files = named.iter().map(|path| Input::open(self.workspace, path)).collect::<Result<_>>()?;
            return Ok(Profiles { files, are_named: true, ..Profiles::default() });
        }
        let listed = self.debugged.as_mut().map(|debugged| std::mem::take(&mut debugged.captures)).unwrap_or_default();
        // A phone's profile may have been put in the place of the listed ones.
        if listed.iter().all(Result::is_err) && !self.survey.profiles.is_empty() {
            return Ok(Profiles { files: profiles::of_one_run(&self.survey.profiles)?, ..Profiles::default() });
        }
        let files: Vec<Input> = listed.into_iter().filter_map(|capture| self.unless_left_out(capture)).collect();
        let mut unread: Vec<PathBuf> = self.survey.profiles.iter().map(|input| input.path.clone()).collect();
        unread.retain(|path| files.iter().all(|file| file.path != *path));
        Ok(Profiles { files, unread, are_named: true })
    }

    pub(super) fn costs(
        &mut self,
        profiles: &Profiles,
        subject: &Subject,
        warmup: Option<usize>,
    ) -> Result<Option<speed::Profile>> {
        let mut recordings = Vec::new();
        for input in &profiles.files {
            recordings.extend(self.unless_left_out(load::profile::read(input)));
        }
        if recordings.is_empty() {
            return Ok(None);
        }
        let Some(profile) = self.unless_left_out(speed::analyse(&recordings, &subject.graphs, warmup)) else {
            return Ok(None);
        };
        if !profiles.are_named && recordings.len() > 1 && were_pooled(&recordings, &profile) {
            return Err(profiles::of_several_runs(recordings.iter().map(|recording| recording.path.as_path())));
        }
        self.read.extend(recordings.into_iter().map(|recording| recording.path));
        Ok(Some(profile))
    }

    /// What was found, might have been read, and was not. Those that could not be read are named elsewhere.
    pub(super) fn unused(&self) -> Vec<PathBuf> {
        if self.debugged.is_some() {
            return Vec::new();
        }
        let files = self.survey.profiles.iter().chain(&self.survey.models);
        let mut found: Vec<PathBuf> = files.map(|input| input.path.clone()).collect();
        found.extend(self.survey.tensor_paths().iter().cloned());
        found.extend(self.survey.passed_over.iter().cloned());
        let read = self.real_paths(&self.read);
        let mut unused = IndexSet::new();
        for path in found {
            let is_left_out = self.left_out.iter().any(|error| error.is_about(&path));
            if !is_left_out && !self.is_among(&path, &read) {
                unused.insert(without_a_number(path));
            }
        }
        unused.into_iter().collect()
    }

    fn real_paths(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().filter_map(|path| self.workspace.real_path(path).ok()).collect()
    }

    fn is_among(&self, path: &Path, real_paths: &[PathBuf]) -> bool {
        self.workspace.real_path(path).is_ok_and(|real| real_paths.contains(&real))
    }
}

/// `inputs/0`, `inputs/1` and so on are named once, as `inputs/*`.
fn without_a_number(path: PathBuf) -> PathBuf {
    let is_a_number = path.file_name().is_some_and(|name| name.to_string_lossy().parse::<u32>().is_ok());
    if is_a_number { path.with_file_name("*") } else { path }
}

/// Whether two of the files have runs of one graph. A file for each partition has none in common.
fn were_pooled(recordings: &[Recording], together: &speed::Profile) -> bool {
    let mut graphs_apart = 0;
    for recording in recordings {
        if let Ok(alone) = speed::measure(std::slice::from_ref(recording), &[], Some(0)) {
            graphs_apart += alone.graphs.len();
        }
    }
    together.graphs.len() < graphs_apart
}
