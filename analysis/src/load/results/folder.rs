//! `Result_<n>/` trees, flat folders, and ExecuTorch's `_cpu` and `_qnn` pairs.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use qnnscope_core::format::results::split_native;

use crate::error::{Error, Result};
use crate::lists::in_batches;
use crate::load::samples::Tensors;
use crate::load::{Input, files_below};
use crate::model::results::{Listed, Listing, Series, Side, is_sample_folder, sample_folder, sample_number};
use crate::model::samples::{BySample, Stored};
use crate::workspace::Workspace;

/// A tensor whose name has slashes is saved in folders of those names.
const DEEPEST_NAME: usize = 16;

pub fn is_tensor_file(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ["raw", "npy"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// Each `Result_<n>` folder in `folder`.
pub fn sample_folders(workspace: &Workspace, folder: &Path) -> Vec<PathBuf> {
    workspace.list(folder).unwrap_or_default().into_iter().filter(|path| is_sample_folder(path)).collect()
}

/// Whether `folder` has tensor files or `Result_<n>` folders directly in it.
pub fn holds_tensors(workspace: &Workspace, folder: &Path) -> bool {
    workspace.list(folder).unwrap_or_default().into_iter().any(|path| is_sample_folder(&path) || is_tensor_file(&path))
}

/// Each tensor's samples, by its name and whether it is native.
type ByName = IndexMap<(String, bool), BySample, foldhash::fast::RandomState>;

struct File {
    path: PathBuf,
    sample: u32,
    name: String,
    is_native: bool,
}

impl File {
    fn new(path: PathBuf, sample: u32, stem: &str) -> Self {
        let (name, is_native) = split_native(stem);
        Self { path, sample, name: name.to_owned(), is_native }
    }

    /// An `.npz` counts as a file for each of its arrays.
    fn open(self, workspace: &Workspace) -> Vec<(Result<Stored>, Self)> {
        let arrays = match Tensors::open(workspace, &self.path) {
            Ok(Tensors::Named(arrays)) => arrays,
            Ok(Tensors::One(stored)) => return vec![(Ok(*stored), self)],
            Err(error) => return vec![(Err(error), self)],
        };
        let mut opened = Vec::new();
        for array in arrays {
            let file = Self { path: self.path.clone(), sample: self.sample, name: array.name, is_native: false };
            opened.push((array.stored, file));
        }
        opened
    }
}

pub(super) fn read(workspace: &Workspace, folder: &Path, side: Side, listing: &Listing) -> Result<Vec<Series>> {
    let mut files = one_side(list(workspace, folder)?, side);
    restore_names(&mut files, listing);
    if files.is_empty() {
        return Err(Error::file(folder, "it has no .raw or .npy files, and no Result_<n> folders with any")
            .next("Name the folder that the run wrote its outputs to, or an .npz itself."));
    }
    files.sort_by_key(|file| file.sample);
    let mut by_name = ByName::default();
    for (stored, file) in in_batches(files, |file| file.open(workspace)).flatten() {
        let samples = by_name.entry((file.name, file.is_native)).or_default();
        if let Some(Ok(twin)) = samples.insert(file.sample, stored) {
            let twice =
                Error::file(&file.path, format_args!("{} is the same tensor of the same sample", twin.path.display()));
            samples.insert(file.sample, Err(twice.next("Keep one of them.")));
        }
    }
    apply_listing(&mut by_name, listing, folder, side);
    let series = |((name, is_native), samples)| Series { name, partition: None, is_native, samples };
    let mut tensors: Vec<Series> = by_name.into_iter().map(series).collect();
    tensors.sort_unstable_by(|a, b| naturally(&a.name).cmp(naturally(&b.name)).then(a.is_native.cmp(&b.is_native)));
    Ok(tensors)
}

fn list(workspace: &Workspace, folder: &Path) -> Result<Vec<File>> {
    let mut files = Vec::new();
    let mut has_samples = false;
    for path in workspace.list(folder)? {
        if let Some(sample) = sample_number(&path)
            && workspace.is_folder(&path)
        {
            has_samples = true;
            files.extend(list_sample(workspace, &path, sample, DEEPEST_NAME)?);
        }
    }
    if has_samples {
        return Ok(files);
    }
    match sample_number(folder) {
        Some(sample) => list_sample(workspace, folder, sample, DEEPEST_NAME),
        None => list_sample(workspace, folder, 0, 0),
    }
}

fn list_sample(workspace: &Workspace, folder: &Path, sample: u32, depth: usize) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for path in files_below(workspace, folder, depth, &|_| false)? {
        // In any other folder, an `.npz` is a set of its own.
        let is_arrays_of_a_sample = is_sample_folder(folder) && path.extension().is_some_and(|ending| ending == "npz");
        if is_tensor_file(&path) || is_arrays_of_a_sample {
            let stem = path.strip_prefix(folder).unwrap_or(&path).with_extension("");
            files.push(File::new(path, sample, &stem.to_string_lossy()));
        }
    }
    Ok(files)
}

/// Empty for a tree that another tool wrote.
pub fn listing_of(workspace: &Workspace, tree: &Path) -> Result<Listing> {
    let path = tree.join(Listing::FILE);
    if workspace.is_file(&path) { Input::open(workspace, &path)?.json() } else { Ok(Listing::default()) }
}

fn restore_names(files: &mut [File], listing: &Listing) {
    let by_file: BTreeMap<&OsStr, &Listed> =
        listing.tensors.iter().map(|tensor| (tensor.file.as_ref(), tensor)).collect();
    for file in files {
        if let Some(tensor) = file.path.file_name().and_then(|name| by_file.get(name)) {
            file.name = tensor.name.clone();
            file.is_native = tensor.native;
        }
    }
}

/// A listing tells which tensors are gone, and the shapes that a reference's bare files lack.
fn apply_listing(by_name: &mut ByName, listing: &Listing, folder: &Path, side: Side) {
    let numbers: BTreeSet<u32> = by_name.values().flat_map(BySample::numbers).collect();
    for listed in &listing.tensors {
        let samples = by_name.entry((listed.name.clone(), listed.native)).or_default();
        if samples.is_empty() {
            for &number in &numbers {
                let gone =
                    Error::file(&folder.join(sample_folder(number)).join(&listed.file), "it was written, and is gone");
                samples.insert(number, Err(gone.next("Run it again.")));
            }
        }
        let Some(shape) = listed.shape().filter(|_| side == Side::Reference && !listed.native) else { continue };
        for stored in samples.values_mut().flatten() {
            // A later sample of a dynamic model may have another shape.
            if stored.shape().is_none() && stored.elements().ok() == shape.elements() {
                stored.set_shape(Some(shape));
            }
        }
    }
}

/// Where the files are marked `_cpu` or `_qnn`, this side's, under their tensors' names.
fn one_side(mut files: Vec<File>, side: Side) -> Vec<File> {
    let ours = side.mark();
    let theirs = side.other().mark();
    let marked = |mark: &str| files.iter().filter(|file| file.name.ends_with(mark)).count();
    if marked(ours) > 0 && 2 * (marked(ours) + marked(theirs)) > files.len() {
        files.retain(|file| !file.name.ends_with(theirs));
        for file in &mut files {
            file.name.truncate(file.name.strip_suffix(ours).unwrap_or(&file.name).len());
        }
    }
    files
}

/// One tensor under its file's name, or those of an `.npz` in the order saved.
pub(super) fn read_file(input: &Input) -> Result<Vec<Series>> {
    let sample = input.path.parent().and_then(sample_number).unwrap_or(0);
    let series = |name: &str, is_native, stored| Series {
        name: name.to_owned(),
        partition: None,
        is_native,
        samples: BySample::of_one(sample, stored),
    };
    match Tensors::of(input)? {
        Tensors::One(stored) => {
            let stem = input.path.file_stem().unwrap_or_default().to_string_lossy();
            let (name, is_native) = split_native(&stem);
            let name = Side::of_marked(name).map_or(name, |(_, name)| name);
            Ok(vec![series(name, is_native, Ok(*stored))])
        }
        Tensors::Named(arrays) => {
            Ok(arrays.into_iter().map(|array| series(&array.name, false, array.stored)).collect())
        }
    }
}

/// Sorts `conv10` after `conv9`.
fn naturally(name: &str) -> impl Iterator<Item = (usize, &[u8])> {
    let parts = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    parts.map(|part| (if part[0].is_ascii_digit() { part.len() } else { 0 }, part))
}
