//! A run's time, and what its nested times say about where that goes.

use qnnscope_core::model::{Clock, EventKind};
use serde::Serialize;

use crate::model::recording::Label;

/// The root event that stands for a run's time: QNN's whole call, as every source of one run agrees
/// on it, or else the longest time that there is.
pub(super) fn event<'a>(labels: impl Iterator<Item = &'a Label>, values: &[f64]) -> Option<(usize, &'a Label)> {
    let roots = labels.enumerate().filter(|(_, label)| label.depth == 0 && label.text.is_none());
    // Powering on is timed by the backend too, and can take longer than the run that it is logged in.
    let spans_the_run = |label: &Label| !label.kind.is_backend_specific() || label.kind == EventKind::ACCELERATOR;
    let timed = roots.filter(|(_, label)| spans_the_run(label)).filter_map(|(event, label)| {
        Some(((label.kind == EventKind::EXECUTE, label.microseconds(values[event])?.to_bits()), (event, label)))
    });
    timed.max_by_key(|&(rank, _)| rank).map(|(_, found)| found)
}

/// A part of an inference's time.
#[derive(Debug, Serialize)]
pub(super) struct Overhead {
    pub(super) part: &'static str,
    #[serde(skip)]
    pub(super) description: &'static str,
    pub(super) us: f64,
    pub(super) share: f64,
}

pub(super) const COMPUTE: &str = "compute";

/// Each time contains the next, and the name is for what it spends outside that one.
const NESTED: [(EventKind, &str, &str); 5] = [
    (EventKind::EXECUTE, "qnn_cpu", "QNN on the CPU"),
    (EventKind::RPC, "rpc", "RPC"),
    (EventKind::NPU_RUNTIME, "qnn_npu", "QNN on the NPU"),
    (EventKind::ACCELERATOR, "waiting", "waiting"),
    (EventKind::COMPUTE, COMPUTE, "compute"),
];

/// From the median of each root event; outermost first. Empty unless the accelerator's time is known.
pub(super) fn overhead(medians: &[(&Label, f64)]) -> Vec<Overhead> {
    let longest = |keep: &dyn Fn(&Label) -> bool| {
        medians
            .iter()
            .filter(|(label, _)| keep(label))
            .filter_map(|(label, median)| label.microseconds(*median))
            .reduce(f64::max)
    };
    if longest(&|label| label.kind == EventKind::ACCELERATOR).is_none() {
        return Vec::new();
    }
    let caller = longest(&|label| label.clock == Clock::Caller).map(|time| (time, "caller", "the calling program"));
    let backend =
        NESTED.iter().filter_map(|&(kind, part, words)| Some((longest(&|label| label.kind == kind)?, part, words)));
    let levels: Vec<_> = caller.into_iter().chain(backend).collect();
    let total = levels[0].0.max(f64::MIN_POSITIVE);
    let part = |(level, &(time, part, description)): (usize, &(f64, &'static str, &'static str))| match levels
        .get(level + 1)
    {
        Some(&(inner, ..)) => (part, description, (time - inner).max(0.0)),
        None => (COMPUTE, COMPUTE, time),
    };
    levels
        .iter()
        .enumerate()
        .map(part)
        .map(|(part, description, us)| Overhead { part, description, us, share: us / total })
        .collect()
}
