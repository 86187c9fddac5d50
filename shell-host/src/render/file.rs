//! A file is written whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::error::{InFile, Result};
use crate::interrupt::{self, Cleanup};

/// Grows under a temporary name beside its place, and takes that place on [`WholeFile::commit`].
pub(crate) struct WholeFile {
    path: PathBuf,
    temporary: BufWriter<tempfile::NamedTempFile>,
    _on_interrupt: Cleanup,
}

impl WholeFile {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder).in_file(folder)?;
        let (temporary, _on_interrupt) = interrupt::guarded(|| {
            // Created as any other file is: a temporary file's own permissions would hide it from the group.
            let create = |path: &Path| std::fs::File::create_new(path);
            let temporary = tempfile::Builder::new().prefix(".qnnscope-").make_in(folder, create).in_file(path)?;
            let leftover = temporary.path().to_owned();
            Ok((temporary, move || drop(std::fs::remove_file(leftover))))
        })?;
        Ok(Self { path: path.to_owned(), temporary: BufWriter::with_capacity(64 << 10, temporary), _on_interrupt })
    }

    pub(crate) fn commit(self) -> Result<()> {
        let temporary = self.temporary.into_inner().map_err(io::IntoInnerError::into_error).in_file(&self.path)?;
        temporary.persist(&self.path).map(drop).map_err(|error| error.error).in_file(&self.path)
    }
}

impl Write for WholeFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.temporary.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.temporary.flush()
    }
}

impl io::Seek for WholeFile {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.temporary.seek(to)
    }
}

pub(crate) fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut file = WholeFile::create(path)?;
    write(&mut file).in_file(path)?;
    file.commit()
}
