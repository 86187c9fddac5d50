use std::fs::File;
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;

/// A file's bytes or a part of them: mapped, so that only what is read costs memory, and cheap to
/// clone.
#[derive(Clone)]
pub(crate) struct Bytes {
    whole: Arc<dyn AsRef<[u8]> + Send + Sync>,
    part: Range<usize>,
}

impl Bytes {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        if file.metadata()?.is_file() {
            // SAFETY: the map is only read. Another process that shortens the file meanwhile ends
            // this one with SIGBUS, which is the price of not reading gigabytes for their header.
            return Ok(Self::new(unsafe { memmap2::Mmap::map(&file)? }));
        }
        Self::from_pipe(file)
    }

    pub(crate) fn from_pipe(pipe: impl Read) -> io::Result<Self> {
        /// A pipe cannot be mapped, and a device may never end.
        const MOST_FROM_A_PIPE: u64 = 512 << 20;
        let mut content = Vec::new();
        if pipe.take(MOST_FROM_A_PIPE).read_to_end(&mut content)? as u64 == MOST_FROM_A_PIPE {
            return Err(io::Error::other("more than 512 MiB came through a pipe; save it as a file first"));
        }
        Ok(Self::new(content))
    }

    pub(crate) fn new(content: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { part: 0..content.as_ref().len(), whole: Arc::new(content) }
    }

    /// Keeps `part`, which a reader borrowed from these bytes, alive on its own.
    pub(crate) fn keep(&self, part: &[u8]) -> Self {
        let start = part.first().map_or(Some(0), |first| self.element_offset(first));
        let start = self.part.start + start.expect("a part of these bytes");
        Self { whole: self.whole.clone(), part: start..start + part.len() }
    }

    /// Where this part starts in its file.
    pub(crate) fn position(&self) -> usize {
        self.part.start
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.whole).as_ref()[self.part.clone()]
    }
}

impl std::fmt::Debug for Bytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Bytes({:?})", self.part)
    }
}
