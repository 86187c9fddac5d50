//! One tensor's file: a NumPy array, or bare elements.

use std::path::Path;

use qnnscope_core::model::DataType;

use super::Input;
use crate::error::{InFile, Result};
use crate::model::samples::Stored;
use crate::workspace::{Entry, Workspace};

/// Enough to know a Git LFS pointer, and to hold the header of any array of numbers.
const HEAD_BYTES: u64 = 4096;

impl Stored {
    /// A `.npy` file if its content says so, and otherwise bare elements.
    pub fn open(workspace: &Workspace, path: &Path) -> Result<Self> {
        let Entry::File { len } = workspace.entry(path)? else {
            let bytes = Input::open(workspace, path)?.bytes;
            return Self::in_memory(path, bytes.clone(), DataType::F32).with_header(&bytes);
        };
        let mut head = vec![0; len.min(HEAD_BYTES) as usize];
        workspace.open(path)?.read_at(0, &mut head).in_file(path)?;
        Input::refuse_placeholder(path, &head)?;
        Self::in_file(workspace, path, 0..len, DataType::F32).with_header(&head)
    }
}
