//! Sorts the files of a run's folder by their content.

use std::path::{Path, PathBuf};

use super::{Input, files_below, results};
use crate::error::{Error, Result};
use crate::model::results::{Results, Side, is_sample_folder};
use crate::model::{Holds, Kind};
use crate::workspace::{Entry, Workspace};

/// How many folders down a run's files are sought.
const DEEPEST: usize = 3;
/// Bounds the pairs to try in a folder with a subfolder for each input.
const MOST_TENSOR_FOLDERS: usize = 24;

/// One run is often saved in several forms, which must not be pooled. The fullest comes first.
const PROFILES: &[Kind] = &[
    Kind::Capture,
    Kind::Qhas,
    Kind::Optrace,
    Kind::ProfileLog,
    Kind::EtDump,
    Kind::ProfileCsv,
    Kind::ViewerText,
    Kind::AiHubProfile,
    Kind::AutoTvmLog,
];

#[derive(Debug, Default)]
pub struct Survey {
    workspace: Workspace,
    pub models: Vec<Input>,
    /// Those of the fullest form.
    pub profiles: Vec<Input>,
    /// Files that are empty or are only pointers.
    pub unreadable: Vec<Error>,
    tensor_folders: Vec<PathBuf>,
    etdumps: Vec<PathBuf>,
}

impl Survey {
    pub fn of(workspace: &Workspace, folder: &Path) -> Result<Self> {
        if workspace.entry(folder)? != Entry::Folder {
            return Err(Input::open(workspace, folder)?.wrong_kind("a folder"));
        }
        let mut survey = Self { workspace: workspace.clone(), ..Self::default() };
        // `qnn-net-run` leaves a link to its log beside the log.
        let mut real_paths = foldhash::HashSet::default();
        for path in files_below(workspace, folder, DEEPEST, &is_sample_folder)? {
            if !results::is_tensor_file(&path) && real_paths.insert(workspace.real_path(&path).ok()) {
                survey.add_file(&path);
            }
        }
        survey.keep_the_fullest_profiles();
        survey.add_tensor_folders(folder, DEEPEST);
        survey.tensor_folders.sort_by_cached_key(|path| (path.components().count(), path.clone()));
        survey.tensor_folders.truncate(MOST_TENSOR_FOLDERS);
        Ok(survey)
    }

    /// Every set of tensors that can be read as this side's.
    pub fn tensor_sets(&self, side: Side) -> Vec<Results> {
        let etdumps = if side == Side::Device { &self.etdumps[..] } else { &[] };
        let paths = etdumps.iter().chain(&self.tensor_folders);
        paths.filter_map(|path| Results::open(&self.workspace, path, side, None).ok()).collect()
    }

    fn add_file(&mut self, path: &Path) {
        match Input::open(&self.workspace, path) {
            Ok(input) if input.kind.holds() == Holds::Graph => self.models.push(input),
            Ok(input) if input.kind.holds() == Holds::Events => {
                if input.kind == Kind::EtDump {
                    self.etdumps.push(input.path.clone());
                }
                self.profiles.push(input);
            }
            Ok(_) => {}
            Err(error) => self.unreadable.push(error),
        }
    }

    pub(crate) fn keep_the_fullest_profiles(&mut self) {
        let fullest = PROFILES.iter().find(|&&kind| self.profiles.iter().any(|input| input.kind == kind));
        self.profiles.retain(|input| Some(&input.kind) == fullest);
    }

    fn add_tensor_folders(&mut self, folder: &Path, depth: usize) {
        if results::holds_tensors(&self.workspace, folder) {
            self.tensor_folders.push(folder.to_owned());
        }
        if depth == 0 {
            return;
        }
        for path in self.workspace.list(folder).unwrap_or_default() {
            if !is_sample_folder(&path) && self.workspace.is_folder(&path) && !self.workspace.is_link(&path) {
                self.add_tensor_folders(&path, depth - 1);
            }
        }
    }
}
