//! A profile CSV, read in parts on all threads.

use qnnscope_core::format::profile::Ending;
use qnnscope_core::format::profile::csv::Rows;
use rayon::prelude::*;

use super::{Recording, spreadsheet};
use crate::error::{InFile, Result};
use crate::load::Input;
use crate::progress;

/// Each part learns the labels afresh, so there are only as many as keep the threads busy.
const PARTS_PER_THREAD: usize = 4;
const SMALLEST_PART: usize = 4 << 20;

pub(super) fn read(input: &Input) -> Result<Recording> {
    // The core reads what the tools write, and refuses what a spreadsheet has made of it.
    as_written(&input.bytes)
        .or_else(|_| as_written(spreadsheet::restore(&input.text()).as_bytes()))
        .in_file(&input.path)
}

fn as_written(text: &[u8]) -> qnnscope_core::Result<Recording> {
    let (mut parts, mut rest) = (Vec::new(), Rows::new(text)?);
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let part_bytes = SMALLEST_PART.max(text.len() / (threads * PARTS_PER_THREAD));
    while let Some((part, after)) = rest.split(part_bytes) {
        parts.push(part);
        rest = after;
    }
    if parts.is_empty() {
        return record(&rest);
    }
    parts.push(rest);
    let bar = progress::bar("Reading the profile", parts.len() as u64);
    let recorded: Vec<_> = parts.par_iter().map(record).inspect(|_| bar.inc(1)).collect();
    let mut whole = Recording::default();
    for part in recorded {
        whole.append(part?);
    }
    Ok(whole)
}

fn record(rows: &Rows<'_>) -> qnnscope_core::Result<Recording> {
    let mut recording = Recording::default();
    recording.partial = rows.read(&mut recording)? == Ending::Cut;
    Ok(recording)
}
