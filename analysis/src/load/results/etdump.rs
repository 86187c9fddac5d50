//! The tensors that ExecuTorch's QNN backend dumped: named in the ETDump, stored in its debug buffer.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use qnnscope_core::format::profile::etdump::EtDump;

use crate::error::{Error, InFile, Result};
use crate::load::{Input, files_below};
use crate::model::Kind;
use crate::model::results::Series;
use crate::model::samples::Stored;
use crate::text::grouped;
use crate::workspace::Workspace;

pub(super) fn read(input: &Input, debug_buffer: Option<&Path>) -> Result<Vec<Series>> {
    let mut dumped = Vec::new();
    let keep = |tensor: qnnscope_core::format::profile::etdump::DumpedTensor<'_>| {
        if let (Some(name), Some(data_type)) = (tensor.name, tensor.data_type) {
            let width = data_type.storage().map_or(0, |storage| storage.size() as u64);
            let end = tensor.offset.saturating_add(tensor.shape.elements().unwrap_or(u64::MAX).saturating_mul(width));
            dumped.push((name.to_owned(), tensor.instruction, data_type, tensor.shape, tensor.offset..end));
        }
    };
    EtDump::parse(&input.bytes).and_then(|dump| dump.tensors(keep)).in_file(&input.path)?;
    let Some(needed) = dumped.iter().map(|tensor| tensor.4.end).max() else {
        return Err(Error::file(&input.path, "this ETDump has no dumped tensors")
            .next("Export with dump_intermediate_outputs=True, and run with a debug buffer."));
    };
    let buffer = debug_buffer
        .map_or_else(|| buffer_beside(&input.workspace, &input.path, needed), |path| Ok(path.to_owned()))?;
    let size = input.workspace.len(&buffer)?;
    // Methods share names, and no run says which method it was: their shapes tell them apart.
    let mut tensors = IndexMap::new();
    for (name, partition, data_type, shape, bytes) in dumped {
        let new = || Series { name: name.clone(), partition, is_native: true, samples: Default::default() };
        let series = tensors.entry((name.clone(), partition, shape.to_vec())).or_insert_with(new);
        let stored = match bytes.end <= size {
            true => {
                let mut stored = Stored::in_file(&input.workspace, &buffer, bytes, data_type);
                (stored.shape, stored.has_header) = (Some(shape), true);
                Ok(stored)
            }
            false => {
                Err(Error::file(&buffer, format_args!("cut off: the ETDump needs {} bytes of it", grouped(needed)))
                    .next("Run again with a larger debug buffer."))
            }
        };
        series.samples.insert(series.samples.len() as u32, stored);
    }
    Ok(tensors.into_values().collect())
}

/// The buffer has no signature, so it is the file beside the ETDump that is named like one, or else
/// the only one there that nothing else explains.
fn buffer_beside(workspace: &Workspace, etdump: &Path, needed: u64) -> Result<PathBuf> {
    let folder = etdump.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut files = files_below(workspace, folder, 0, &|_| false)?;
    files.retain(|path| path != etdump && !super::is_tensor_file(path));
    let is_named =
        |path: &&PathBuf| path.file_name().is_some_and(|name| name == "debug_buffer.bin" || name == "debug_output.bin");
    let is_unexplained = |path: &&PathBuf| {
        Input::open(workspace, path)
            .is_ok_and(|input| input.kind == Kind::Unknown && input.bytes.len() as u64 >= needed)
    };
    let named: Vec<_> = files.iter().filter(is_named).collect();
    match if named.is_empty() { files.iter().filter(is_unexplained).collect() } else { named }[..] {
        [only] => Ok(only.clone()),
        _ => Err(Error::file(etdump, "its tensors are in a debug buffer, and no one file beside it is clearly that")
            .next("Name it with --debug-buffer.")),
    }
}
