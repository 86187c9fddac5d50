//! A run's tensors, from a folder, one file or an ETDump.

mod etdump;
mod folder;

use std::path::Path;

use super::Input;
use crate::error::Result;
use crate::model::results::{Results, Side};
use crate::model::{Holds, Kind};
use crate::workspace::Workspace;

pub use folder::{holds_tensors, is_tensor_file, listing_of, sample_folders};

impl Results {
    /// A folder of tensors, one tensor's file, or an ETDump with its debug buffer.
    pub fn open(workspace: &Workspace, path: &Path, side: Side, debug_buffer: Option<&Path>) -> Result<Self> {
        let is_folder = workspace.is_folder(path);
        let mut results = Self { path: path.to_owned(), tensors: Vec::new(), is_dump: false, is_folder };
        if is_folder {
            results.tensors = folder::read(workspace, path, side)?;
        } else if let Some(input) = etdump_at(workspace, path)? {
            results.tensors = etdump::read(&input, debug_buffer)?;
            results.is_dump = true;
        } else {
            results.tensors.push(folder::read_one(workspace, path)?);
        }
        Ok(results)
    }
}

/// `None` for what may be one tensor's file. A model or a profile is refused.
fn etdump_at(workspace: &Workspace, path: &Path) -> Result<Option<Input>> {
    // Bare elements can look like anything, so a file that is named as a tensor is taken for one.
    if !workspace.is_file(path) || is_tensor_file(path) {
        return Ok(None);
    }
    let input = Input::open(workspace, path)?;
    match input.kind {
        Kind::EtDump => Ok(Some(input)),
        Kind::EtRecord => Err(input.wrong_kind("a tensor").next(
            "Write references as docs/wrong.md shows, then run `qnnscope compare REFERENCE ETDUMP --graph PTE --graph \
             ETRECORD`.",
        )),
        kind if matches!(kind.holds(), Holds::Graph | Holds::Events) => Err(input.wrong_kind("a tensor")),
        _ => Ok(None),
    }
}
