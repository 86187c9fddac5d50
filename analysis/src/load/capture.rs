//! A capture: its events, and what it says about the run.

use qnnscope_core::capture::{Reader, Record, Score};
use qnnscope_core::model::EventSink;

use super::Input;
use crate::error::{InFile, Result};
use crate::model::About;

/// Feeds the capture's events to `sink`.
pub fn replay(input: &Input, sink: &mut dyn EventSink) -> Result<About> {
    let mut about = About::default();
    let mut reader = Reader::new(&input.bytes).in_file(&input.path)?;
    reader.replay(sink, |record| about.add(record)).in_file(&input.path)?;
    Ok(About { partial: !reader.is_finished(), ..about })
}

/// The tensors that were compared on the device, the graph's inputs first; and whether the capture is cut off.
pub fn scores(input: &Input) -> Result<(Vec<Score<'_>>, bool)> {
    let mut reader = Reader::new(&input.bytes).in_file(&input.path)?;
    let mut scores = Vec::new();
    for record in reader.by_ref() {
        if let Record::Score(stored) = record.in_file(&input.path)? {
            scores.push(stored.decode().in_file(&input.path)?);
        }
    }
    Ok((scores, !reader.is_finished()))
}
