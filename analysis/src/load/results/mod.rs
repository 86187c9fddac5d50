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
        // Bare elements can look like anything, so a file that is named as a tensor is taken for one.
        let input =
            (workspace.is_file(path) && !is_tensor_file(path)).then(|| Input::open(workspace, path)).transpose()?;
        let is_folder = workspace.is_folder(path);
        let (tensors, is_dump) = match input {
            Some(input) if input.kind == Kind::EtDump => (etdump::read(&input, debug_buffer)?, true),
            Some(input) if input.kind == Kind::EtRecord => {
                return Err(input.wrong_kind("a tensor").next("Write references as docs/wrong.md shows, then run `qnnscope compare REFERENCE ETDUMP --graph PTE --graph ETRECORD`."));
            }
            Some(input) if matches!(input.kind.holds(), Holds::Graph | Holds::Events) => {
                return Err(input.wrong_kind("a tensor"));
            }
            _ if is_folder => (folder::read(workspace, path, side)?, false),
            _ => (vec![folder::read_one(workspace, path)?], false),
        };
        Ok(Self { path: path.to_owned(), tensors, is_dump, is_folder })
    }
}
