//! A capture: its events, and what it says about the run.

use indexmap::IndexMap;
use qnnscope_core::capture::{Reader, Reading, Record, Score, key};
use qnnscope_core::model::EventSink;

use super::Input;
use crate::error::{InFile, Result};

/// Everything in a capture but its events.
#[derive(Debug, Clone, Default, serde::Serialize)]
pub(crate) struct About {
    /// Device, SoC, runtime build, model hash and settings.
    pub(crate) notes: IndexMap<String, String>,
    /// The run failed, or the file is cut off.
    pub(crate) partial: bool,
    pub(crate) peak_memory_bytes: Option<u64>,
    pub(crate) temperatures: IndexMap<String, Temperature>,
}

/// A thermal zone over the run, in degrees Celsius.
#[derive(Debug, Clone, Copy, serde::Serialize)]
pub(crate) struct Temperature {
    pub(crate) first: f64,
    pub(crate) highest: f64,
}

/// Feeds the capture's events to `sink`.
pub(crate) fn replay(input: &Input, sink: &mut dyn EventSink) -> Result<About> {
    let mut about = About::default();
    let mut reader = Reader::new(&input.bytes).in_file(&input.path)?;
    reader.replay(sink, |record| about.add(record)).in_file(&input.path)?;
    Ok(About { partial: !reader.is_finished(), ..about })
}

/// The tensors that were compared on the device: the graph's inputs, then its outputs.
pub(crate) fn scores(input: &Input) -> Result<Vec<Score<'_>>> {
    let scores = Reader::new(&input.bytes).in_file(&input.path)?.filter_map(|record| match record {
        Ok(Record::Score(stored)) => Some(stored.decode()),
        other => other.err().map(Err),
    });
    scores.collect::<qnnscope_core::Result<_>>().in_file(&input.path)
}

impl About {
    /// `None` where the writer did not say.
    pub(crate) fn is_emulated(&self) -> Option<bool> {
        self.notes.get(key::SOURCE).map(|source| source == key::EMULATOR_SOURCE)
    }

    /// How many of the first runs were only a warm-up, where the run had one.
    pub(crate) fn warmup(&self) -> Option<usize> {
        self.notes.get(key::WARMUP)?.parse().ok().filter(|&runs| runs > 0)
    }

    pub(crate) fn add(&mut self, record: Record<'_>) {
        match record {
            Record::Note { key, value } => drop(self.notes.insert(key.to_owned(), value.to_owned())),
            Record::Reading(Reading::PeakMemory(bytes)) => self.peak_memory_bytes = Some(bytes),
            Record::Reading(Reading::Temperature { zone, millidegrees }) => {
                let now = f64::from(millidegrees) / 1000.0;
                let zone = self.temperatures.entry(zone.to_owned()).or_insert(Temperature { first: now, highest: now });
                zone.highest = zone.highest.max(now);
            }
            _ => {}
        }
    }
}
