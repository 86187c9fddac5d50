use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::identify;
use crate::bytes::Bytes;
use crate::error::{Error, Result};
use crate::model::Kind;
use crate::workspace::Workspace;

/// A user's file, and what its content says that it is.
#[derive(Debug, Clone)]
pub struct Input {
    pub path: PathBuf,
    pub bytes: Bytes,
    pub kind: Kind,
    /// Where the files are that this one names.
    pub workspace: Workspace,
}

impl Input {
    pub fn open(workspace: &Workspace, path: &Path) -> Result<Self> {
        if workspace.is_folder(path) {
            return Err(Error::file(path, "this is a folder, where a file is needed")
                .next("Name a file in it, or give the folder to `qnnscope report`."));
        }
        Self::from_bytes(workspace, path, workspace.read(path)?)
    }

    pub fn from_bytes(workspace: &Workspace, path: &Path, bytes: Bytes) -> Result<Self> {
        Self::refuse_placeholder(path, &bytes)?;
        Ok(Self { path: path.to_owned(), kind: identify::identify(&bytes), bytes, workspace: workspace.clone() })
    }

    /// Refuses what no command can use, from its first bytes.
    pub(super) fn refuse_placeholder(path: &Path, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Err(Error::file(path, "the file is empty").next("Check that the step that writes it succeeded."));
        }
        if bytes.starts_with(b"version https://git-lfs") {
            return Err(Error::file(path, "this is a Git LFS pointer, not the file itself").next("Run `git lfs pull`."));
        }
        Ok(())
    }

    /// The content as text, whatever its byte order mark says.
    pub fn text(&self) -> Cow<'_, str> {
        identify::decode(&self.bytes)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        super::json::parse(&self.text(), &self.path)
    }

    /// The error for a file that is not the `wanted` thing, such as "a profile".
    pub fn wrong_kind(&self, wanted: &str) -> Error {
        if self.kind == Kind::OtherJson
            && let Err(broken) = self.json::<serde::de::IgnoredAny>()
        {
            return broken;
        }
        let error = Error::file(&self.path, format_args!("this is {}, not {wanted}", self.kind.description()));
        match self.kind.command() {
            Some(command) => error.next(format_args!("`qnnscope {command}` takes it.")),
            None => {
                error.next("Check that it is the right file and was copied whole; docs/formats.md lists what is read.")
            }
        }
    }
}

/// Every file in `folder`, down to `depth` levels of folders, in order of name. Hidden entries and
/// the folders that `skip` picks are passed over.
pub fn files_below(
    workspace: &Workspace,
    folder: &Path,
    depth: usize,
    skip: &dyn Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut level = vec![folder.to_owned()];
    // Links can lead to one folder by countless paths. It is listed once, under the shortest.
    let mut seen = foldhash::HashSet::default();
    let top = workspace.real_path(folder).unwrap_or_default();
    for depth_left in (0..=depth).rev() {
        for folder in std::mem::take(&mut level) {
            for path in visible_entries(workspace, &folder)? {
                if workspace.is_file(&path) {
                    files.push(path);
                } else if depth_left > 0 && workspace.is_folder(&path) && !skip(&path) {
                    let Ok(real) = workspace.real_path(&path) else { continue };
                    let leads_back_up = top.starts_with(&real);
                    if !leads_back_up && seen.insert(real) {
                        level.push(path);
                    }
                }
            }
        }
    }
    files.sort();
    Ok(files)
}

fn visible_entries(workspace: &Workspace, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut entries: Vec<PathBuf> = workspace.list(folder)?;
    entries.retain(|path| !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")));
    entries.sort();
    Ok(entries)
}
