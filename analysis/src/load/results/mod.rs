//! A run's tensors, from a folder, one file, an ETDump or the caller's arrays.

mod etdump;
mod folder;

use std::path::{Path, PathBuf};

use super::Input;
use crate::error::Result;
use crate::model::results::{Listing, Results, Series, Side};
use crate::model::samples::{BySample, Stored};
use crate::model::{Holds, Kind};
use crate::workspace::{Array, Workspace};

pub(super) use etdump::is_a_dump;
pub use folder::{holds_tensors, is_tensor_file, listing_of, sample_folders};

/// `python/qnnscope_executorch.py` writes it.
const FLOAT_WEIGHTS_FILE: &str = "float_weights.txt";

impl Results {
    /// A folder of tensors, one tensor's file, an `.npz`, or an ETDump with its debug buffer.
    pub fn open(workspace: &Workspace, path: &Path, side: Side, debug_buffer: Option<&Path>) -> Result<Self> {
        if let Some(arrays) = workspace.arrays(path) {
            return Ok(Self::of_arrays(path, arrays));
        }
        if workspace.is_folder(path) {
            return Self::of_folder(workspace, path, side, &listing_of(workspace, path)?);
        }
        Self::of_file(&Input::open(workspace, path)?, debug_buffer)
    }

    pub(crate) fn of_folder(workspace: &Workspace, path: &Path, side: Side, listing: &Listing) -> Result<Self> {
        let tensors = folder::read(workspace, path, side, listing)?;
        let has_float_weights = workspace.is_file(&path.join(FLOAT_WEIGHTS_FILE));
        Ok(Self { path: path.to_owned(), tensors, is_dump: false, is_set: true, has_float_weights })
    }

    fn of_arrays(path: &Path, arrays: &[Array]) -> Self {
        let is_set = arrays.len() > 1;
        let mut tensors = Vec::new();
        for array in arrays {
            let label =
                if is_set { PathBuf::from(format!("{}[{}]", path.display(), array.name)) } else { path.to_owned() };
            let mut stored = Stored::in_memory(&label, array.bytes.clone(), array.data_type);
            stored.set_shape(Some(array.shape));
            stored.has_header = true;
            let samples = BySample::of_one(0, Ok(stored));
            tensors.push(Series { name: array.name.clone(), partition: None, is_native: false, samples });
        }
        Self { path: path.to_owned(), tensors, is_dump: false, is_set, has_float_weights: false }
    }

    pub(crate) fn of_file(input: &Input, debug_buffer: Option<&Path>) -> Result<Self> {
        let is_dump = is_etdump(input)?;
        let tensors = if is_dump { etdump::read(input, debug_buffer)? } else { folder::read_file(input)? };
        Ok(Self { path: input.path.clone(), is_set: tensors.len() > 1, tensors, is_dump, has_float_weights: false })
    }
}

/// Otherwise it may hold tensors. A model or another profile is refused.
fn is_etdump(input: &Input) -> Result<bool> {
    // Bare elements can look like anything, so a file that is named as a tensor is taken for one.
    if is_tensor_file(&input.path) {
        return Ok(false);
    }
    // A pipe has no name to say so, and these two kinds have no signature.
    let is_a_guess = matches!(input.kind, Kind::Onnx | Kind::ProfileLog) && input.is_piped();
    match input.kind {
        Kind::EtDump => Ok(true),
        Kind::EtRecord => Err(input.wrong_kind("a tensor").next(
            "Write references as docs/wrong.md shows, then run `qnnscope compare REFERENCE ETDUMP --graph PTE --graph \
             ETRECORD`.",
        )),
        kind if matches!(kind.holds(), Holds::Graph | Holds::Events) && !is_a_guess => {
            Err(input.wrong_kind("a tensor"))
        }
        _ => Ok(false),
    }
}
