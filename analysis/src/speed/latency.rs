//! A run's time, and what its nested times say about where that goes.

use qnnscope_core::model::{Clock, EventKind};

use crate::model::recording::Label;

/// The root event that stands for a run's time, with its position: QNN's whole call, as every source
/// of one run agrees on it, or else the longest time that there is.
pub(super) fn event<'a>(labels: impl Iterator<Item = &'a Label>, values: &[f64]) -> Option<(usize, &'a Label)> {
    let mut best = None;
    let mut best_rank = (false, 0.0);
    for (position, label) in labels.enumerate() {
        if !spans_the_run(label) {
            continue;
        }
        let Some(time) = label.microseconds(values[position]) else { continue };
        let rank = (label.kind == EventKind::EXECUTE, time);
        if rank >= best_rank {
            best = Some((position, label));
            best_rank = rank;
        }
    }
    best
}

/// Powering on is timed by the backend too, and can take longer than the run that it is logged in.
fn spans_the_run(label: &Label) -> bool {
    let is_root_figure = label.depth == 0 && label.text.is_none();
    is_root_figure && (!label.kind.is_backend_specific() || label.kind == EventKind::ACCELERATOR)
}

/// Where an inference spends time, from the outside in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Caller,
    QnnOnCpu,
    Rpc,
    QnnOnNpu,
    Waiting,
    Compute,
}

/// A part of an inference's time.
#[derive(Debug)]
pub struct Overhead {
    pub part: Part,
    pub us: f64,
    pub share: f64,
}

/// Each time contains the next, and the part is what it spends outside that one.
const NESTED: [(EventKind, Part); 5] = [
    (EventKind::EXECUTE, Part::QnnOnCpu),
    (EventKind::RPC, Part::Rpc),
    (EventKind::NPU_RUNTIME, Part::QnnOnNpu),
    (EventKind::ACCELERATOR, Part::Waiting),
    (EventKind::COMPUTE, Part::Compute),
];

/// From the median of each root event; outermost first. Empty unless the accelerator's time is known.
pub(super) fn overhead(medians: &[(&Label, f64)]) -> Vec<Overhead> {
    if longest_us(medians, |label| label.kind == EventKind::ACCELERATOR).is_none() {
        return Vec::new();
    }
    let mut levels = Vec::new();
    if let Some(time) = longest_us(medians, |label| label.clock == Clock::Caller) {
        levels.push((Part::Caller, time));
    }
    for (kind, part) in NESTED {
        if let Some(time) = longest_us(medians, |label| label.kind == kind) {
            levels.push((part, time));
        }
    }

    let (_, outermost) = levels[0];
    let total = outermost.max(f64::MIN_POSITIVE);
    let mut parts = Vec::new();
    for (level, &(part, time)) in levels.iter().enumerate() {
        // The innermost time that the file has is as near to the compute as it gets.
        let (part, us) = match levels.get(level + 1) {
            Some(&(_, inner)) => (part, (time - inner).max(0.0)),
            None => (Part::Compute, time),
        };
        parts.push(Overhead { part, us, share: us / total });
    }
    parts
}

fn longest_us(medians: &[(&Label, f64)], is_wanted: impl Fn(&Label) -> bool) -> Option<f64> {
    let wanted = medians.iter().filter(|(label, _)| is_wanted(label));
    wanted.filter_map(|(label, median)| label.microseconds(*median)).reduce(f64::max)
}
