//! A `Result_<n>/` tree that appears whole or not at all, and replaces only one of our own.

use std::path::{Path, PathBuf};

use qnnscope_analysis::error::{Error, InFile, Result};
use qnnscope_analysis::load::results::sample_folders;

use crate::disk::{Scratch, disk, write_whole};

/// Says what the tree holds, and marks it as ours to replace.
const MANIFEST: &str = "qnnscope-tensors.json";

pub(crate) struct ResultTree {
    folder: PathBuf,
    staging: Scratch,
}

impl ResultTree {
    pub(crate) fn begin(folder: &Path) -> Result<Self> {
        if !sample_folders(disk(), folder).is_empty() && !folder.join(MANIFEST).is_file() {
            return Err(Error::file(folder, "it has Result folders that this command did not write")
                .next("Choose another --output-dir, or empty this one."));
        }
        Ok(Self { folder: folder.to_owned(), staging: Scratch::inside(folder)? })
    }

    /// Where to write the `Result_<n>` folders meanwhile.
    pub(crate) fn path(&self) -> &Path {
        self.staging.path()
    }

    /// Moves in the files of another tree.
    pub(crate) fn absorb(&self, other: &Path) -> Result<()> {
        for sample in sample_folders(disk(), other) {
            let target = self.path().join(sample.file_name().unwrap_or_default());
            std::fs::create_dir_all(&target).in_file(&target)?;
            for file in sample.read_dir().in_file(&sample)?.flatten() {
                std::fs::rename(file.path(), target.join(file.file_name())).in_file(&target)?;
            }
        }
        Ok(())
    }

    pub(crate) fn commit(self, manifest: &serde_json::Value) -> Result<()> {
        write_whole(&self.folder.join(MANIFEST), |out| writeln!(out, "{manifest:#}"))?;
        sample_folders(disk(), &self.folder).iter().try_for_each(|old| std::fs::remove_dir_all(old).in_file(old))?;
        let place = |new: &PathBuf| {
            std::fs::rename(new, self.folder.join(new.file_name().unwrap_or_default())).in_file(&self.folder)
        };
        sample_folders(disk(), self.path()).iter().try_for_each(place)
    }
}
