//! ExecuTorch's ETDump: the events of each run, and where its dumped tensors lie.

mod events;
mod tensors;

pub use self::tensors::DumpedTensor;
use crate::syntax::bytes::{offset, read, take};
use crate::syntax::flatbuffer::{Table, Tables};
use crate::syntax::schema;
use crate::{Error, Result};

// The parts of ExecuTorch's `etdump_schema_flatcc.fbs` that both readers use. Each has its own tables.
schema! {
    usize;
    root {
        RUNS = 1: "[Run]",
    }
    run {
        NAME = 0: "string",
        EVENTS = 3: "[Event]",
    }
    /// It has one of its fields.
    event {
        PROFILE = 0: "Profile",
        DEBUG = 2: "Debug",
    }
}

/// A FlatBuffer's identifier follows the offset of its root.
const IDENTIFIER_AT: usize = 4;
const SIZE_PREFIX_BYTES: usize = 4;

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
        let root = if is_marked(IDENTIFIER_AT)? {
            Table::root(file, 0)?
        } else if is_marked(SIZE_PREFIX_BYTES + IDENTIFIER_AT)? {
            let len = offset(read::<u32>(file, 0, "the size")?).saturating_add(SIZE_PREFIX_BYTES);
            Table::root(take(file, 0, len, "the ETDump")?, SIZE_PREFIX_BYTES)?
        } else {
            return Err(Error::Malformed {
                at: SIZE_PREFIX_BYTES + IDENTIFIER_AT,
                what: "an ETDump has the identifier ED00",
            });
        };
        Ok(Self { runs: root.tables(root::RUNS)?, len: file.len() })
    }
}

/// An instruction's or a delegate's number, where −1 and absence both mean none.
fn index(table: &Table<'_>, field: usize) -> Result<Option<u32>> {
    Ok(table.optional::<i32>(field)?.and_then(|index| index.try_into().ok()))
}

/// A run that is no inference loads a method.
fn is_inference(run: &Table<'_>) -> Result<bool> {
    Ok(run.text(run::NAME)? != "Default")
}
