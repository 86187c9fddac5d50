//! The user's tensors, as files that a runner can read.

use std::sync::Mutex;

use qnnscope_analysis::Result;
use qnnscope_analysis::internal::model::samples::Stored;
use qnnscope_runner::{Span, TensorFile};

use crate::disk::Scratch;

/// At four bytes each, these still fit a file's name.
const NAME_CHARACTERS: usize = 60;

/// A runner takes only plain elements. An array in an `.npz`, in Fortran order or big-endian is copied for it.
#[derive(Default)]
pub(super) struct TensorFiles(Mutex<Option<Copies>>);

struct Copies {
    folder: Scratch,
    count: usize,
}

impl TensorFiles {
    /// An array says what it holds. A raw file holds float32, or with `native` the tensor's own type.
    pub(super) fn of(&self, name: &str, stored: &Stored, native: bool) -> Result<TensorFile> {
        let span = match stored.plain_range() {
            Some(range) => Span { path: stored.path.to_path_buf(), start: range.start, len: range.end - range.start },
            None => self.copy(stored)?,
        };
        let data_type = if native && !stored.has_header { None } else { Some(stored.data_type.0) };
        Ok(TensorFile::new(Some(name.to_owned()), span, data_type))
    }

    fn copy(&self, stored: &Stored) -> Result<Span> {
        let mut copies = self.0.lock().expect("nothing panics while it is held");
        let copies = match &mut *copies {
            Some(copies) => copies,
            None => copies.insert(Copies { folder: Scratch::new()?, count: 0 }),
        };
        copies.count += 1;
        // The runner's messages name this file, so it is called after the user's.
        let original = stored.path.file_name().unwrap_or_default().to_string_lossy();
        let name: String = original.chars().filter(|c| !r#"\:*?"<>|"#.contains(*c)).take(NAME_CHARACTERS).collect();
        super::whole(&copies.folder.write(&format!("{}-{name}", copies.count), &stored.to_vec()?[..])?)
    }
}
