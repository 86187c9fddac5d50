//! Tells a profile CSV whose rows a spreadsheet has sorted. Each column leaves other traces.

use foldhash::{HashMap, HashSet};
use qnnscope_core::model::{Clock, EventKind, Phase};

use crate::model::recording::{Label, Layout, Recording};

pub(super) fn was_sorted(recording: &Recording) -> bool {
    let runs = recording.batches().filter(|(layout, _)| layout.phase == Phase::Execute);
    let by_number: HashMap<usize, &Layout> = runs.map(|(layout, batch)| (batch.layout, layout)).collect();
    let runs: Vec<&Layout> = by_number.into_values().collect();
    let has_unlike_runs = recording.partial || runs.len() > 1;
    let holds_several = |run: &&Layout| repeats_an_operator(recording, run) || is_all_repeats(recording, run);
    (has_unlike_runs && runs.iter().any(holds_several))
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

/// The same for operators without numbers, as the GPU's are: each stands beside another of its name.
fn is_all_repeats(recording: &Recording, run: &Layout) -> bool {
    let operators: Vec<_> = recording.labels(run).filter_map(Label::operator).collect();
    let stretches: Vec<_> = operators.chunk_by(|a, b| a == b).collect();
    stretches.len() > 1 && stretches.iter().all(|stretch| stretch.len() > 1)
}

/// The file has runs and operators, yet no run has an operator. Basic runs followed by part of a detailed one look the
/// same, and are refused too: reading on would say that no operator was measured.
fn has_operators_outside(recording: &Recording, runs: &[&Layout]) -> bool {
    let is_operator = |label: &Label| label.kind == EventKind::OPERATOR;
    let in_a_run = runs.iter().any(|run| recording.labels(run).any(is_operator));
    !runs.is_empty() && !in_a_run && recording.all_labels().any(is_operator)
}

/// The viewer opens each run with the caller's row, and ONNX Runtime none. Here that row has left some runs. Two
/// tools' files that were joined differ in it too, but there each run has the backend's total.
fn has_runs_in_halves(recording: &Recording, runs: &[&Layout]) -> bool {
    let has_callers_row = |run: &&Layout| recording.labels(run).any(|label| label.clock == Clock::Caller);
    let has_total = |run: &&Layout| recording.labels(run).any(|label| label.kind == EventKind::EXECUTE);
    runs.iter().any(has_callers_row) && !runs.iter().all(has_callers_row) && !runs.iter().all(has_total)
}
