//! The tensors that ExecuTorch's QNN backend dumped: named in the ETDump, stored in its debug buffer.

use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use qnnscope_core::format::profile::etdump::{DumpedTensor, EtDump};
use qnnscope_core::model::{DataType, Shape};

use super::folder::is_tensor_file;
use crate::error::{Error, InFile, Result};
use crate::load::{Input, files_below};
use crate::model::Kind;
use crate::model::results::Series;
use crate::model::samples::{BySample, Stored};
use crate::text::grouped;
use crate::workspace::Workspace;

/// What ExecuTorch's runners call the debug buffer.
const BUFFER_NAMES: [&str; 2] = ["debug_buffer.bin", "debug_output.bin"];

/// Methods share names, and no run says which method it was: their shapes tell them apart.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    name: String,
    partition: Option<u32>,
    dims: Vec<u32>,
}

/// One sample of one tensor.
struct Dumped {
    identity: Identity,
    data_type: DataType,
    shape: Shape,
    /// In the debug buffer.
    bytes: Range<u64>,
}

impl Dumped {
    fn new(tensor: DumpedTensor<'_>) -> Option<Self> {
        let data_type = tensor.data_type?;
        let width = data_type.storage().map_or(0, |storage| storage.size() as u64);
        let size = tensor.shape.elements().unwrap_or(u64::MAX).saturating_mul(width);
        let name = tensor.name?.to_owned();
        Some(Self {
            identity: Identity { name, partition: tensor.instruction, dims: tensor.shape.to_vec() },
            data_type,
            shape: tensor.shape,
            bytes: tensor.offset..tensor.offset.saturating_add(size),
        })
    }

    fn stored(&self, workspace: &Workspace, buffer: &Path) -> Stored {
        let mut stored = Stored::in_file(workspace, buffer, self.bytes.clone(), self.data_type);
        stored.set_shape(Some(self.shape));
        stored.has_header = true;
        stored
    }
}

/// Whether it is an ETDump that names tensors, and not only a profile.
pub(in crate::load) fn is_a_dump(input: &Input) -> bool {
    input.kind == Kind::EtDump && dumped_in(input).is_ok_and(|dumped| !dumped.is_empty())
}

fn dumped_in(input: &Input) -> Result<Vec<Dumped>> {
    let mut dumped = Vec::new();
    let etdump = EtDump::parse(&input.bytes).in_file(&input.path)?;
    etdump.tensors(|tensor| dumped.extend(Dumped::new(tensor))).in_file(&input.path)?;
    Ok(dumped)
}

pub(super) fn read(input: &Input, debug_buffer: Option<&Path>) -> Result<Vec<Series>> {
    let dumped = dumped_in(input)?;
    let Some(needed) = dumped.iter().map(|tensor| tensor.bytes.end).max() else {
        return Err(Error::file(&input.path, "this ETDump has no dumped tensors")
            .next("Export with dump_intermediate_outputs=True, and run with a debug buffer."));
    };
    let buffer = match debug_buffer {
        Some(path) => path.to_owned(),
        None => buffer_beside(&input.workspace, &input.path, needed)?,
    };
    let size = input.workspace.len(&buffer)?;
    let mut tensors = IndexMap::new();
    for tensor in dumped {
        let stored = if tensor.bytes.end <= size {
            Ok(tensor.stored(&input.workspace, &buffer))
        } else {
            Err(Error::file(&buffer, format_args!("cut off: the ETDump needs {} bytes of it", grouped(needed)))
                .next("Run again with a larger debug buffer."))
        };
        let series = tensors.entry(tensor.identity).or_insert_with_key(|identity| Series {
            name: identity.name.clone(),
            partition: identity.partition,
            is_native: true,
            samples: BySample::default(),
        });
        series.samples.insert(series.samples.len() as u32, stored);
    }
    Ok(tensors.into_values().collect())
}

/// The buffer has no signature, so it is the file beside the ETDump that is named like one, or else
/// the only one there that nothing else explains.
fn buffer_beside(workspace: &Workspace, etdump: &Path, needed: u64) -> Result<PathBuf> {
    let folder = etdump.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut files = files_below(workspace, folder, 0, &|_| false)?;
    files.retain(|path| path != etdump && !is_tensor_file(path));
    if files.iter().any(|path| is_named_as_buffer(path)) {
        files.retain(|path| is_named_as_buffer(path));
    } else {
        files.retain(|path| could_be_buffer(workspace, path, needed));
    }
    match &files[..] {
        [only] => Ok(only.clone()),
        _ => Err(Error::file(etdump, "its tensors are in a debug buffer, and no one file beside it is clearly that")
            .next("Name it with --debug-buffer.")),
    }
}

fn is_named_as_buffer(path: &Path) -> bool {
    path.file_name().is_some_and(|name| BUFFER_NAMES.iter().any(|known| name == *known))
}

fn could_be_buffer(workspace: &Workspace, path: &Path, needed: u64) -> bool {
    Input::open(workspace, path).is_ok_and(|input| input.kind == Kind::Unknown && input.bytes.len() as u64 >= needed)
}
