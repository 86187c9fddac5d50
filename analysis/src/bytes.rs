use std::ops::{Deref, Range};
use std::sync::Arc;

/// A file's bytes or a part of them, which are cheap to clone.
#[derive(Clone)]
pub struct Bytes {
    whole: Arc<dyn Owner>,
    part: Range<usize>,
}

/// What holds a file's bytes.
pub trait Owner: Send + Sync {
    /// All of them.
    fn bytes(&self) -> &[u8];

    /// Gives back what memory it can, as a map can that of the pages read so far. The bytes stay the same.
    fn let_go(&self) {}
}

/// An owner of which nothing is known but its bytes.
struct Plain<T>(T);

impl<T: AsRef<[u8]> + Send + Sync> Owner for Plain<T> {
    fn bytes(&self) -> &[u8] {
        self.0.as_ref()
    }
}

impl Bytes {
    /// Takes any owner of bytes, such as a `Vec<u8>` or a memory map, without a copy.
    pub fn new(content: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self::owned_by(Plain(content))
    }

    #[doc(hidden)]
    pub fn owned_by(owner: impl Owner + 'static) -> Self {
        Self { part: 0..owner.bytes().len(), whole: Arc::new(owner) }
    }

    /// Says that what has been read of the file will not soon be read again.
    pub(crate) fn let_go(&self) {
        self.whole.let_go();
    }

    /// Keeps `part`, which a reader borrowed from these bytes, alive on its own.
    #[doc(hidden)]
    pub fn keep(&self, part: &[u8]) -> Self {
        let offset = match part.first() {
            Some(first) => self.element_offset(first).expect("a part of these bytes"),
            None => 0,
        };
        let start = self.part.start + offset;
        Self { whole: self.whole.clone(), part: start..start + part.len() }
    }

    /// Where this part starts in its file.
    #[doc(hidden)]
    pub fn position(&self) -> usize {
        self.part.start
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.whole.bytes()[self.part.clone()]
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl std::fmt::Debug for Bytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Bytes({:?})", self.part)
    }
}
