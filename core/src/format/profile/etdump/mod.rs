//! ExecuTorch's ETDump: the events of each run, and where its dumped tensors lie.

mod events;
mod tensors;

pub use self::tensors::DumpedTensor;
use crate::syntax::bytes::{offset, read, take};
use crate::syntax::flatbuffer::{Table, Tables};
use crate::{Error, Result};

/// The least that a table and the offset to it take up.
const TABLE_BYTES: usize = 8;

/// A view of an ETDump.
///
/// ```
/// use qnnscope_core::format::profile::etdump::EtDump;
/// use qnnscope_core::profile::{Bin, Series, Statistics};
///
/// let file = std::fs::read("../tests/data/executorch/classifier_8a8w/etdump.etdp").unwrap();
/// let (mut series, mut names, mut bins) = ([Series::EMPTY; 40], [0; 2048], [Bin::EMPTY; 40 * 16]);
/// let mut statistics = Statistics::new(&mut series, &mut names, &mut bins)?;
/// EtDump::parse(&file)?.events(&mut statistics)?;
/// assert!(statistics.rows().any(|row| row.name == "aten_relu_default" && row.summary.count == 10));
/// # Ok::<(), qnnscope_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct EtDump<'a> {
    runs: Tables<'a>,
    len: usize,
}

impl<'a> EtDump<'a> {
    /// Takes it with the size prefix that the runtime writes, or without, as Python's serializer does.
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let is_marked = |at| take(file, at, 4, "the identifier").map(|mark| mark == b"ED00");
        let root = if is_marked(4)? {
            Table::root(file, 0)?
        } else if is_marked(8)? {
            let len = offset(read::<u32>(file, 0, "the size")?).saturating_add(4);
            Table::root(take(file, 0, len, "the ETDump")?, 4)?
        } else {
            return Err(Error::Malformed { at: 8, what: "an ETDump has the identifier ED00" });
        };
        Ok(Self { runs: root.tables(1)?, len: file.len() })
    }
}

/// An instruction's or a delegate's number, where −1 and absence both mean none.
fn index(table: &Table<'_>, field: usize) -> Result<Option<u32>> {
    Ok(table.optional::<i32>(field)?.and_then(|index| index.try_into().ok()))
}

/// A run that is no inference loads a method.
fn is_inference(run: &Table<'_>) -> Result<bool> {
    Ok(run.text(0)? != "Default")
}
