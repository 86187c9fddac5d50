use std::io::{self, Read};
use std::path::{Path, PathBuf};

use qnnscope_analysis::Result;
use qnnscope_analysis::internal::error::InFile;

use crate::interrupt::{self, Cleanup};

/// A temporary folder, which goes when this is dropped or the program is interrupted.
pub(crate) struct Scratch {
    folder: tempfile::TempDir,
    _on_interrupt: Cleanup,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        Self::inside(&std::env::temp_dir())
    }

    pub(crate) fn inside(parent: &Path) -> Result<Self> {
        std::fs::create_dir_all(parent).in_file(parent)?;
        let (folder, _on_interrupt) = interrupt::guarded(|| {
            let folder = tempfile::Builder::new().prefix(".qnnscope-").tempdir_in(parent).in_file(parent)?;
            let leftover = folder.path().to_owned();
            Ok((folder, move || drop(std::fs::remove_dir_all(leftover))))
        })?;
        Ok(Self { folder, _on_interrupt })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn write(&self, name: &str, mut content: impl Read) -> Result<PathBuf> {
        let path = self.path().join(name);
        std::fs::File::create(&path).and_then(|mut file| io::copy(&mut content, &mut file)).in_file(&path)?;
        Ok(path)
    }
}
