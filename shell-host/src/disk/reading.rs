//! This machine's files, as the library reads them.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use qnnscope_analysis::internal::bytes::Owner;
use qnnscope_analysis::{Bytes, Entry, Files, ReadAt, Temporary, Workspace};

use super::guard;
use crate::terminal::Bars;

/// A pipe cannot be mapped, and a device may never end.
const MOST_FROM_A_PIPE: u64 = 512 << 20;

/// Stands for standard input, wherever a file is named. `./-` is a file of that name.
const STDIN: &str = "-";

/// The workspace of every command.
pub(crate) fn disk() -> &'static Workspace {
    static DISK: LazyLock<Workspace> = LazyLock::new(|| Workspace::new(Disk).with_progress(Bars));
    &DISK
}

/// A file's bytes, of which only those that are read cost memory.
pub(crate) fn map(path: &Path) -> io::Result<Bytes> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    guard::note_file(path, &metadata);
    if metadata.is_file() { map_file(&file) } else { read_pipe(file) }
}

/// It does not note the file as an input.
pub(super) fn map_file(file: &File) -> io::Result<Bytes> {
    // SAFETY: the map is only read. Another process that shortens the file meanwhile ends
    // this one with SIGBUS, which is the price of not reading gigabytes for their header.
    Ok(Bytes::owned_by(Mapped(unsafe { memmap2::Mmap::map(file)? })))
}

struct Mapped(memmap2::Mmap);

impl Owner for Mapped {
    fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[cfg(unix)]
    fn let_go(&self) {
        // SAFETY: the map is of a file and is never written, so a page that is read again has the same bytes.
        // If the system refuses, the pages only stay.
        let _ = unsafe { self.0.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    }
}

fn read_pipe(pipe: impl Read) -> io::Result<Bytes> {
    let mut content = Vec::new();
    if pipe.take(MOST_FROM_A_PIPE).read_to_end(&mut content)? as u64 == MOST_FROM_A_PIPE {
        return Err(io::Error::other("more than 512 MiB came through a pipe; save it as a file first"));
    }
    Ok(Bytes::new(content))
}

/// A second reader would get nothing, or else a file would be compared with itself.
fn take_stdin() -> io::Result<io::Stdin> {
    static WAS_READ: AtomicBool = AtomicBool::new(false);
    if WAS_READ.swap(true, Ordering::Relaxed) {
        return Err(io::Error::other("standard input can stand for only one file; name the other by its path"));
    }
    Ok(io::stdin())
}

struct Disk;

impl Files for Disk {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        if path == Path::new(STDIN) {
            return Ok(Entry::Stream);
        }
        let metadata = path.metadata()?;
        guard::note_file(path, &metadata);
        if metadata.is_file() {
            Ok(Entry::File { len: metadata.len() })
        } else if metadata.is_dir() {
            Ok(Entry::Folder)
        } else {
            Ok(Entry::Stream)
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        guard::note_folder(folder);
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect()
    }

    fn read(&self, path: &Path) -> io::Result<Bytes> {
        if path == Path::new(STDIN) { read_pipe(take_stdin()?) } else { map(path) }
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(Box::new(OpenFile(File::open(path)?)))
    }

    fn stream(&self, path: &Path) -> io::Result<Box<dyn Read>> {
        if path == Path::new(STDIN) {
            return Ok(Box::new(take_stdin()?));
        }
        let file = File::open(path)?;
        guard::note_file(path, &file.metadata()?);
        Ok(Box::new(file))
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn temporary(&self) -> io::Result<Box<dyn Temporary>> {
        Ok(Box::new(OpenFile(tempfile::tempfile()?)))
    }
}

struct OpenFile(File);

impl ReadAt for OpenFile {
    #[cfg(unix)]
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(&self.0, buffer, offset)
    }

    #[cfg(windows)]
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut filled = 0;
        while filled < buffer.len() {
            match std::os::windows::fs::FileExt::seek_read(&self.0, &mut buffer[filled..], offset + filled as u64)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                read => filled += read,
            }
        }
        Ok(())
    }
}

impl Temporary for OpenFile {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.seek(SeekFrom::Start(offset))?;
        self.0.write_all(bytes)
    }
}
