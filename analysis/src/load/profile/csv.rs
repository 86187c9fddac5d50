//! A profile CSV, read in parts on all threads.

use foldhash::{HashMap, HashSet};
use qnnscope_core::format::profile::Ending;
use qnnscope_core::format::profile::csv::Rows;
use qnnscope_core::model::Phase;
use rayon::prelude::*;

use super::spreadsheet;
use crate::error::{Error, InFile, Result};
use crate::load::Input;
use crate::model::recording::{Label, Layout, Recording};
use crate::workspace::Watcher;

/// Each part learns the labels afresh, so there are only as many as keep the threads busy.
const PARTS_PER_THREAD: usize = 4;
/// In bytes. A smaller part is read before a thread has paid for itself.
const SMALLEST_PART: usize = 4 << 20;

pub(super) fn read(input: &Input) -> Result<Recording> {
    let watcher = input.workspace.watcher();
    // The core reads what the tools write, and refuses what a spreadsheet has made of it.
    let recording = as_written(&input.bytes, watcher)
        .or_else(|_| as_written(spreadsheet::restore(&input.text()).as_bytes(), watcher))
        .in_file(&input.path)?;
    if was_sorted(&recording) {
        return Err(Error::file(
            &input.path,
            "its rows seem to have been sorted, and only their order tells the runs apart",
        )
        .next("Use the file as its tool wrote it; `qnnscope profile -o FILE.xlsx` gives a table to sort."));
    }
    Ok(recording)
}

/// Sorting brings one operator's rows of several runs together, and leaves runs that are not alike.
fn was_sorted(recording: &Recording) -> bool {
    let runs = recording.batches().filter(|(layout, _)| layout.phase == Phase::Execute);
    let layouts: HashMap<usize, &Layout> = runs.map(|(layout, batch)| (batch.layout, layout)).collect();
    let has_unlike_runs = recording.partial || layouts.len() > 1;
    has_unlike_runs && layouts.values().any(|layout| repeats_an_operator(recording, layout))
}

/// Only numbered operators count, as two without a number may share a name.
fn repeats_an_operator(recording: &Recording, layout: &Layout) -> bool {
    let mut seen = HashSet::default();
    for (name, number) in recording.labels(layout).filter_map(Label::operator) {
        if number.is_some() && !seen.insert((name, number)) {
            return true;
        }
    }
    false
}

fn as_written(text: &[u8], watcher: &Watcher) -> qnnscope_core::Result<Recording> {
    let mut parts = Vec::new();
    let mut rest = Rows::new(text)?;
    let threads = rayon::current_num_threads();
    let part_bytes = SMALLEST_PART.max(text.len() / (threads * PARTS_PER_THREAD));
    while let Some((part, after)) = rest.split(part_bytes) {
        parts.push(part);
        rest = after;
    }
    if parts.is_empty() {
        return record(&rest);
    }
    parts.push(rest);
    let bar = watcher.start("Reading the profile", parts.len() as u64);
    let recorded: Vec<_> = parts.par_iter().map(record).inspect(|_| bar.advance(1)).collect();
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
