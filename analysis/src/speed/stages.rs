//! What happens around the inferences: loading, compiling and freeing.

use qnnscope_core::model::{Clock, EventKind, Phase, Unit};

use crate::model::recording::{Layout, Recorded, Recording};

/// One call to the backend that is no inference.
#[derive(Debug)]
pub struct Stage {
    pub phase: Phase,
    pub graph: Option<String>,
    pub events: Vec<StageEvent>,
}

#[derive(Debug)]
pub struct StageEvent {
    pub name: String,
    pub depth: u8,
    pub unit: Unit,
    pub value: f64,
}

/// In the file's order.
pub(super) fn of(recording: &Recording) -> Vec<Stage> {
    let mut stages = Vec::new();
    for (layout, batch) in recording.batches() {
        if layout.phase == Phase::Execute {
            continue;
        }
        let mut events = Vec::new();
        for (label, &value) in recording.labels(layout).zip(&batch.values) {
            if label.text.is_none() {
                events.push(StageEvent { name: label.full.clone(), depth: label.depth, unit: label.unit, value });
            }
        }
        stages.push(Stage { phase: layout.phase, graph: layout.graph.clone(), events });
    }
    stages
}

/// The time of `phase`, which the backend reports as an event of `kind`: the mean of the files that have one.
pub(super) fn mean_time_us(recordings: &[Recording], phase: Phase, kind: EventKind) -> Option<f64> {
    let totals = recordings.iter().map(|recording| total_time_us(recording, phase, kind));
    let times: Vec<f64> = totals.filter(|&time| time > 0.0).collect();
    if times.is_empty() {
        return None;
    }
    Some(times.iter().sum::<f64>() / times.len() as f64)
}

fn total_time_us(recording: &Recording, phase: Phase, kind: EventKind) -> f64 {
    let mut batches: Vec<_> = recording.batches().filter(|(layout, _)| layout.phase == phase).collect();
    // ONNX Runtime writes a partition's compile again before the next one's.
    batches.dedup_by(|(_, later), (_, earlier)| later.layout == earlier.layout && later.values == earlier.values);
    batches.into_iter().filter_map(|(layout, batch)| batch_time_us(recording, layout, batch, kind)).sum()
}

/// The backend's own time, or else its caller's. Of several, the longest.
fn batch_time_us(recording: &Recording, layout: &Layout, batch: &Recorded, kind: EventKind) -> Option<f64> {
    let mut backends = Vec::new();
    let mut callers = Vec::new();
    for (label, &value) in recording.labels(layout).zip(&batch.values) {
        if label.depth == 0 && label.kind == kind {
            backends.extend(label.microseconds(value));
        } else if label.depth == 0 && label.clock == Clock::Caller {
            callers.extend(label.microseconds(value));
        }
    }
    let times = if backends.is_empty() { callers } else { backends };
    times.into_iter().reduce(f64::max)
}
