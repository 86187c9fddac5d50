//! A file is written whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use qnnscope_analysis::internal::error::InFile;
use qnnscope_analysis::{Error, Result};

use crate::interrupt::{self, Cleanup};

/// Grows under a temporary name beside its place, and takes that place on [`WholeFile::commit`].
pub(crate) struct WholeFile {
    path: PathBuf,
    temporary: BufWriter<tempfile::NamedTempFile>,
    on_interrupt: Cleanup,
}

/// Files that take their places together, so that a failure in one leaves none. It keeps none open.
#[derive(Default)]
pub(crate) struct WholeSet(Vec<(tempfile::TempPath, PathBuf, Cleanup)>);

impl WholeSet {
    pub(crate) fn add(&mut self, file: WholeFile) -> Result<()> {
        let temporary = file.temporary.into_inner().map_err(io::IntoInnerError::into_error).in_file(&file.path)?;
        self.0.push((temporary.into_temp_path(), file.path, file.on_interrupt));
        Ok(())
    }

    pub(crate) fn write(&mut self, path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let mut file = WholeFile::create(path)?;
        write(&mut file).in_file(path)?;
        self.add(file)
    }

    pub(crate) fn commit(self) -> Result<()> {
        let (files, _on_interrupt): (Vec<_>, Vec<_>) =
            self.0.into_iter().map(|(temporary, path, cleanup)| ((temporary, path), cleanup)).unzip();
        let persist = |(temporary, path): (tempfile::TempPath, PathBuf)| {
            temporary.persist(&path).map_err(|error| error.error).in_file(&path)
        };
        // An interrupt waits until the last file is in place.
        interrupt::postponed(|| files.into_iter().try_for_each(persist))
    }
}

impl WholeFile {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(Error::file(path, "this is a folder, a pipe or a device").next("Name a file to write."));
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder).in_file(folder)?;
        let (temporary, on_interrupt) = interrupt::guarded(|| {
            // Created as any other file is: a temporary file's own permissions would hide it from the group.
            let create = |path: &Path| std::fs::File::create_new(path);
            let temporary = tempfile::Builder::new().prefix(".qnnscope-").make_in(folder, create).in_file(path)?;
            let leftover = temporary.path().to_owned();
            Ok((temporary, move || drop(std::fs::remove_file(leftover))))
        })?;
        Ok(Self { path: path.to_owned(), temporary: BufWriter::with_capacity(64 << 10, temporary), on_interrupt })
    }

    pub(crate) fn commit(self) -> Result<()> {
        let mut set = WholeSet::default();
        set.add(self)?;
        set.commit()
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
    let mut set = WholeSet::default();
    set.write(path, write)?;
    set.commit()
}
