//! Tells a profile CSV whose rows a spreadsheet has sorted. Each column leaves other traces.

use foldhash::{HashMap, HashSet};
use qnnscope_core::model::{Clock, EventKind, Phase, Unit};

use crate::model::recording::{Label, Layout, Recording};

pub(super) fn was_sorted(recording: &Recording) -> bool {
    let runs = recording.batches().filter(|(layout, _)| layout.phase == Phase::Execute);
    let by_number: HashMap<usize, &Layout> = runs.map(|(layout, batch)| (batch.layout, layout)).collect();
    let runs: Vec<&Layout> = by_number.into_values().collect();
    let has_unlike_runs = recording.partial || runs.len() > 1;
    (has_unlike_runs && runs.iter().any(|run| repeats_an_operator(recording, run)))
        || has_operators_gathered(recording, &runs)
        || has_times_gathered(recording, &runs)
        || has_operators_outside(recording, &runs)
        || has_runs_in_halves(recording, &runs)
}

fn is_operator(label: &Label) -> bool {
    label.kind == EventKind::OPERATOR
}

fn has_operators(recording: &Recording, run: &Layout) -> bool {
    recording.labels(run).any(is_operator)
}

/// How often the run has each of the wanted labels.
fn counts<'a>(recording: &'a Recording, run: &'a Layout, is_wanted: fn(&Label) -> bool) -> HashMap<&'a Label, usize> {
    let mut counts = HashMap::default();
    for label in recording.labels(run).filter(|label| is_wanted(label)) {
        *counts.entry(label).or_default() += 1;
    }
    counts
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

/// For operators without numbers, as the GPU's are: one run has none, and another has each of its own several times.
fn has_operators_gathered(recording: &Recording, runs: &[&Layout]) -> bool {
    let (with, without): (Vec<&Layout>, Vec<&Layout>) = runs.iter().partition(|run| has_operators(recording, run));
    !without.is_empty() && with.iter().any(|run| counts(recording, run, is_operator).values().all(|&count| count > 1))
}

/// One run has a time of the whole inference twice, and another lacks it. A basic profile leaves no other trace.
fn has_times_gathered(recording: &Recording, runs: &[&Layout]) -> bool {
    let is_time_of_a_run = |label: &Label| label.depth == 0 && label.unit == Unit::Microseconds;
    let mut counts_of_time = HashMap::<&Label, Vec<usize>>::default();
    for run in runs {
        for (time, count) in counts(recording, run, is_time_of_a_run) {
            counts_of_time.entry(time).or_default().push(count);
        }
    }
    counts_of_time.values().any(|counts| counts.len() < runs.len() && counts.iter().any(|&count| count > 1))
}

/// The file has runs and operators, yet no run has an operator. Basic runs followed by part of a detailed one look the
/// same, and are refused too: reading on would say that no operator was measured.
fn has_operators_outside(recording: &Recording, runs: &[&Layout]) -> bool {
    let in_a_run = runs.iter().any(|run| has_operators(recording, run));
    !runs.is_empty() && !in_a_run && recording.all_labels().any(is_operator)
}

/// The viewer opens each run with the caller's row, and ONNX Runtime none. Here that row has left some runs, or the two
/// tools' files were joined, which would hide that one of them is the emulator's.
fn has_runs_in_halves(recording: &Recording, runs: &[&Layout]) -> bool {
    let has_callers_row = |run: &&Layout| recording.labels(run).any(|label| label.clock == Clock::Caller);
    runs.iter().any(has_callers_row) && !runs.iter().all(has_callers_row)
}
