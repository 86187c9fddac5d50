//! Tells a profile CSV whose rows a spreadsheet has sorted. Each column leaves other traces.

use foldhash::{HashMap, HashSet};
use qnnscope_core::model::{Clock, EventKind, Phase};

use crate::model::recording::{Label, Layout, Recording};

pub(super) fn was_sorted(recording: &Recording) -> bool {
    let runs = recording.batches().filter(|(layout, _)| layout.phase == Phase::Execute);
    let by_number: HashMap<usize, &Layout> = runs.map(|(layout, batch)| (batch.layout, layout)).collect();
    let runs: Vec<&Layout> = by_number.into_values().collect();
    let has_unlike_runs = recording.partial || runs.len() > 1;
    (has_unlike_runs && runs.iter().any(|run| repeats_an_operator(recording, run)))
        || has_operators_outside(recording, &runs)
        || has_runs_in_halves(recording, &runs)
}

/// One operator's rows of several runs have come together. Only numbered operators count, as two without a number may
/// share a name.
fn repeats_an_operator(recording: &Recording, run: &Layout) -> bool {
    let mut seen = HashSet::default();
    for (name, number) in recording.labels(run).filter_map(Label::operator) {
        if number.is_some() && !seen.insert((name, number)) {
            return true;
        }
    }
    false
}

/// The file has runs and operators, yet no run has an operator.
fn has_operators_outside(recording: &Recording, runs: &[&Layout]) -> bool {
    let is_operator = |label: &Label| label.kind == EventKind::OPERATOR;
    let in_a_run = runs.iter().any(|run| recording.labels(run).any(is_operator));
    !runs.is_empty() && !in_a_run && recording.all_labels().any(is_operator)
}

/// The viewer opens each run with the caller's row, and ONNX Runtime none. Here that row has left some runs.
fn has_runs_in_halves(recording: &Recording, runs: &[&Layout]) -> bool {
    let has_callers_row = |run: &&Layout| recording.labels(run).any(|label| label.clock == Clock::Caller);
    runs.iter().any(has_callers_row) && !runs.iter().all(has_callers_row)
}
