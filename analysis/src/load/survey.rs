//! Sorts the files of a run's folder by their content.

use std::path::{Path, PathBuf};

use super::{Input, files_below, results};
use crate::error::{Error, Result};
use crate::model::graph::names::Index;
use crate::model::results::{Results, Side, is_sample_folder};
use crate::model::{Holds, Kind};
use crate::workspace::{Entry, Workspace};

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
        let (mut seen, mut profiles) = (foldhash::HashSet::default(), Vec::new());
        let files = files_below(workspace, folder, DEEPEST, &is_sample_folder)?;
        // `qnn-net-run` leaves a link to its log beside the log.
        for path in
            files.iter().filter(|path| !results::is_tensor_file(path) && seen.insert(workspace.real_path(path).ok()))
        {
            match Input::open(workspace, path) {
                Ok(input) if input.kind.holds() == Holds::Graph => survey.models.push(input),
                Ok(input) if input.kind.holds() == Holds::Events => profiles.push(input),
                Ok(_) => {}
                Err(error) => survey.unreadable.push(error),
            }
        }
        survey.etdumps =
            profiles.iter().filter(|input| input.kind == Kind::EtDump).map(|input| input.path.clone()).collect();
        let fullest = PROFILES.iter().find(|kind| profiles.iter().any(|input| input.kind == **kind));
        survey.profiles = profiles.into_iter().filter(|input| Some(&input.kind) == fullest).collect();
        tensor_folders(workspace, folder, DEEPEST, &mut survey.tensor_folders);
        survey.tensor_folders.sort_by_cached_key(|path| (path.components().count(), path.clone()));
        survey.tensor_folders.truncate(MOST_TENSOR_FOLDERS);
        Ok(survey)
    }

    /// The reference and the device's tensors: the two sets that share the most names. `is_input`
    /// discounts the model's inputs, of which a folder often has float and native copies.
    pub fn tensors(&self, is_input: impl Fn(&str) -> bool) -> Result<Option<(Results, Results)>> {
        let open = |paths: &[PathBuf], side| {
            paths.iter().filter_map(|path| Results::open(&self.workspace, path, side, None).ok()).collect::<Vec<_>>()
        };
        let mut references = open(&self.tensor_folders, Side::Reference);
        let mut devices = open(&[&self.etdumps[..], &self.tensor_folders].concat(), Side::Device);
        let mut scored = Vec::new();
        for (r, reference) in references.iter().enumerate() {
            let names = Index::new(reference.tensors.iter().map(|series| (&series.name, ())));
            for (d, device) in
                devices.iter().enumerate().filter(|(_, device)| device.first_file() != reference.first_file())
            {
                let shared = device
                    .tensors
                    .iter()
                    .filter(|series| names.closest(&series.name).is_some() && !is_input(&series.name))
                    .count();
                let are_results = [reference, device].iter().all(|results| results.is_dump || is_results(results));
                if shared > 0 || are_results {
                    scored.push((
                        (are_results, shared, likeness_to_a_device(device) - likeness_to_a_device(reference)),
                        r,
                        d,
                    ));
                }
            }
        }
        scored.retain(|&((are_results, _, lead), ..)| are_results || lead > 0);
        scored.sort_by_key(|&(score, ..)| std::cmp::Reverse(score));
        let Some(&((.., lead), r, d)) = scored.first() else { return Ok(None) };
        let (reference, device) = (references.swap_remove(r), devices.swap_remove(d));
        match if lead > 0 { std::cmp::Ordering::Greater } else { reference.variety().cmp(&device.variety()) } {
            std::cmp::Ordering::Greater => Ok(Some((reference, device))),
            std::cmp::Ordering::Less => Ok(Some((device, reference))),
            std::cmp::Ordering::Equal => Err(Error::usage(format_args!(
                "nothing tells which of {} and {} is the reference",
                reference.path.display(),
                device.path.display()
            ))
            .next("Name them with --reference and --device.")),
        }
    }
}

fn tensor_folders(workspace: &Workspace, folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    if results::holds_tensors(workspace, folder) {
        found.push(folder.to_owned());
    }
    if depth == 0 {
        return;
    }
    for path in workspace.list(folder).unwrap_or_default() {
        if !is_sample_folder(&path) && workspace.is_folder(&path) && !workspace.is_link(&path) {
            tensor_folders(workspace, &path, depth - 1, found);
        }
    }
}

/// Whether it is what a run or a debugger writes, and not just a folder with tensors in it.
fn is_results(results: &Results) -> bool {
    results.first_file().is_some_and(|file| {
        let is_marked = file
            .file_stem()
            .and_then(|stem| stem.to_str())
            .is_some_and(|stem| stem.ends_with("_cpu") || stem.ends_with("_qnn"));
        is_marked || !results.is_one_sample()
    })
}

fn likeness_to_a_device(results: &Results) -> i32 {
    const DEVICE_WORDS: &[&str] = &["device", "qnn", "npu", "htp", "phone", "target", "output"];
    const REFERENCE_WORDS: &[&str] = &["ref", "golden", "cpu", "float", "onnx", "torch"];
    let folder = results.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let says = |words: &[&str]| i32::from(words.iter().any(|word| folder.contains(word)));
    let is_marked = results
        .first_file()
        .and_then(Path::file_stem)
        .and_then(|stem| stem.to_str())
        .is_some_and(|stem| stem.ends_with("_qnn"));
    8 * i32::from(results.is_dump) + 4 * i32::from(results.is_native() || is_marked) + says(DEVICE_WORDS)
        - 2 * says(REFERENCE_WORDS)
}
