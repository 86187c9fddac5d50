//! A profile CSV, read in parts on all threads.

use qnnscope_core::format::profile::csv::Rows;
use qnnscope_core::model::{Batch, Event, EventSink};
use rayon::prelude::*;

use super::sorted::was_sorted;
use super::spreadsheet;
use crate::bytes::Bytes;
use crate::error::{Error, InFile, Result};
use crate::load::Input;
use crate::model::recording::Recording;
use crate::workspace::Watcher;

/// Finding where a part ends takes time, so there are only as many as keep the threads busy.
const PARTS_PER_THREAD: usize = 4;
/// In bytes. A smaller part is read before a thread has paid for itself.
const SMALLEST_PART: usize = 4 << 20;
/// The first part is read alone, and the others share the labels that it has learnt. This many bytes reach past the
/// loading of a model, and a part goes on to the end of its run.
const FIRST_PART: usize = 64 << 10;
/// The file's pages are let go after this many rows, which are about 3 MB.
const ROWS_IN_MEMORY: usize = 32 << 10;

pub(super) fn read(input: &Input) -> Result<Recording> {
    let watcher = input.workspace.watcher();
    // The core reads what the tools write, and refuses what a spreadsheet has made of it.
    let recording = as_written(&input.bytes, watcher)
        .or_else(|_| as_written(&Bytes::new(spreadsheet::restore(&input.text())), watcher))
        .in_file(&input.path)?;
    if was_sorted(&recording) {
        let what = "its rows seem to have been sorted, or joined from two tools, so the runs cannot be told apart";
        let next = "Name each file as its tool wrote it; `qnnscope profile -o FILE.xlsx` gives a table to sort.";
        return Err(Error::file(&input.path, what).next(next));
    }
    Ok(recording)
}

fn as_written(text: &Bytes, watcher: &Watcher) -> qnnscope_core::Result<Recording> {
    let rows = Rows::new(text)?;
    let halves = if text.len() > SMALLEST_PART { rows.split(FIRST_PART) } else { None };
    let Some((first, mut rest)) = halves else { return record(text, &rows, Recording::default()) };
    let mut parts = Vec::new();
    let part_bytes = SMALLEST_PART.max(text.len() / (rayon::current_num_threads() * PARTS_PER_THREAD));
    while let Some((part, after)) = rest.split(part_bytes) {
        text.let_go();
        parts.push(part);
        rest = after;
    }
    parts.push(rest);
    let bar = watcher.start("Reading the profile", parts.len() as u64);
    let mut whole = record(text, &first, Recording::default())?;
    let recorded: Vec<_> =
        parts.par_iter().map(|part| record(text, part, whole.sequel())).inspect(|_| bar.advance(1)).collect();
    for part in recorded {
        whole.append(part?);
    }
    Ok(whole)
}

fn record(text: &Bytes, rows: &Rows<'_>, recording: Recording) -> qnnscope_core::Result<Recording> {
    let mut reading = Reading { text, rows: 0, recording };
    let ending = rows.read(&mut reading)?;
    Ok(reading.recording.ended(ending))
}

/// Records the rows of `text`, without the whole file coming to lie in memory.
struct Reading<'a> {
    text: &'a Bytes,
    rows: usize,
    recording: Recording,
}

impl EventSink for Reading<'_> {
    #[inline]
    fn event(&mut self, event: &Event<'_>) -> qnnscope_core::Result<()> {
        self.rows += 1;
        if self.rows.is_multiple_of(ROWS_IN_MEMORY) {
            self.text.let_go();
        }
        self.recording.event(event)
    }

    fn end(&mut self, batch: &Batch<'_>) -> qnnscope_core::Result<()> {
        self.recording.end(batch)
    }
}
