//! Keeps a command from writing over its own inputs, under any spelling or link.
//!
//! The command line gives the first inputs. The rest are noted as the library comes to them, so the files of an
//! input list, a wrapper's binary and the files in a folder are covered without any command listing them.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use foldhash::{HashMap, HashSet};
use qnnscope_analysis::internal::experiment::folder::MANIFEST;
use qnnscope_analysis::internal::load::results::is_tensor_file;
use qnnscope_analysis::internal::load::{Input, exports};
use qnnscope_analysis::internal::model::Kind;
use qnnscope_analysis::internal::model::results::Listing;
use qnnscope_analysis::{Error, Result};

use super::disk;
use super::reading::map_file;

/// What all the paths to one file share.
#[cfg(unix)]
#[derive(PartialEq, Eq, Hash)]
struct FileId {
    device: u64,
    inode: u64,
}

/// Hard links count as different files here. Replacing one leaves the content of the other, so nothing is lost.
#[cfg(not(unix))]
#[derive(PartialEq, Eq, Hash)]
struct FileId(PathBuf);

impl FileId {
    #[cfg(unix)]
    fn new(_: &Path, metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self { device: metadata.dev(), inode: metadata.ino() }
    }

    #[cfg(not(unix))]
    fn new(path: &Path, _: &Metadata) -> Self {
        Self(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Input,
    /// It lies in a folder that is read, and its content says whether it is of any use there.
    InAFolder,
}

#[derive(Default)]
struct Known {
    files: HashMap<FileId, Role>,
    listed_folders: HashSet<PathBuf>,
    outputs: Vec<PathBuf>,
}

fn known() -> MutexGuard<'static, Known> {
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a command, with the files that its command line names.
pub(crate) fn begin(inputs: &[PathBuf], outputs: Vec<PathBuf>) -> Result<()> {
    *known() = Known { outputs, ..Known::default() };
    for input in inputs {
        // The shell may have opened a file as standard input.
        let path = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
        note_input(path);
    }
    check_outputs()
}

/// For a file that the library does not open.
pub(crate) fn note_input(path: &Path) {
    if let Ok(metadata) = path.metadata() {
        note_file(path, &metadata);
    }
}

pub(super) fn note_file(path: &Path, metadata: &Metadata) {
    if !metadata.is_file() {
        return;
    }
    let id = FileId::new(path, metadata);
    let mut known = known();
    let was_listed = path.parent().is_some_and(|folder| known.listed_folders.contains(folder));
    if was_listed && !is_read_for_its_name(path) {
        known.files.entry(id).or_insert(Role::InAFolder);
    } else {
        known.files.insert(id, Role::Input);
    }
}

pub(super) fn note_folder(folder: &Path) {
    known().listed_folders.insert(folder.to_owned());
}

/// From now on the command may read this output, as `compile` does to describe it.
pub(super) fn note_written(output: &Path) {
    known().outputs.retain(|path| path != output);
}

fn is_read_for_its_name(path: &Path) -> bool {
    is_tensor_file(path) || path.ends_with(MANIFEST) || path.ends_with(Listing::FILE)
}

/// Refuses the command if an output on its command line is among the inputs so far. Every write starts with this,
/// and a command that runs a model calls it as soon as it has opened its inputs.
pub(crate) fn check_outputs() -> Result<()> {
    let outputs = known().outputs.clone();
    outputs.iter().try_for_each(|output| check(output))
}

pub(super) fn check(output: &Path) -> Result<()> {
    if is_input(output) {
        return Err(Error::file(output, "this is one of the command's inputs, and it would be written over")
            .next("Give the output another name or folder."));
    }
    Ok(())
}

pub(crate) fn is_input(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    let role = known().files.get(&FileId::new(path, &metadata)).copied();
    match role {
        Some(Role::Input) => true,
        Some(Role::InAFolder) => !is_passed_over(path),
        None => false,
    }
}

/// Whether a command that reads a folder has no use for this file in it. Saved answers are such files, so
/// `report run -o run/layers.xlsx` can be repeated.
fn is_passed_over(path: &Path) -> bool {
    // Not through the workspace, which would note it as an input.
    let Ok(bytes) = File::open(path).and_then(|file| map_file(&file)) else { return false };
    // What cannot be opened is empty, or a placeholder.
    let Ok(input) = Input::from_bytes(disk(), path, bytes) else { return true };
    match input.kind {
        _ if exports::is_export(&input) => true,
        Kind::Text | Kind::OtherJson | Kind::OtherZip | Kind::Tokenizer => true,
        // In the folder of `debug`, only the models that its manifest lists are read.
        Kind::Encodings => path.with_file_name(MANIFEST).exists(),
        _ => false,
    }
}
