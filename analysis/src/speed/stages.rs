//! What happens around the inferences: loading, compiling and freeing.

use qnnscope_core::model::{Clock, EventKind, Phase, Unit};
use serde::Serialize;

use super::stats::serialize_unit;
use crate::model::recording::Recording;

#[derive(Debug, Serialize)]
pub(super) struct Stages {
    /// Over all graphs; the mean of the files that have one.
    pub(super) load_us: Option<f64>,
    pub(super) compile_us: Option<f64>,
    stages: Vec<Stage>,
}

#[derive(Debug, Serialize)]
struct Stage {
    phase: &'static str,
    graph: Option<String>,
    events: Vec<StageEvent>,
}

#[derive(Debug, Serialize)]
struct StageEvent {
    name: String,
    depth: u8,
    #[serde(serialize_with = "serialize_unit")]
    unit: Unit,
    value: f64,
}

pub fn phase_name(phase: Phase) -> &'static str {
    match phase {
        Phase::Init => "init",
        Phase::Load => "load",
        Phase::Compose => "compose",
        Phase::Finalize => "finalize",
        Phase::Execute => "execute",
        Phase::Deinit => "deinit",
        Phase::Throughput => "throughput",
        _ => "other",
    }
}

impl Stages {
    pub(super) fn of(recordings: &[Recording]) -> Self {
        let mean = |phase, kind| {
            let times: Vec<f64> = recordings.iter().filter_map(|recording| time_in(recording, phase, kind)).collect();
            (!times.is_empty()).then(|| times.iter().sum::<f64>() / times.len() as f64)
        };
        Self {
            load_us: mean(Phase::Load, EventKind::LOAD),
            compile_us: mean(Phase::Finalize, EventKind::FINALIZE),
            stages: recordings.iter().flat_map(stages).collect(),
        }
    }
}

fn stages(recording: &Recording) -> impl Iterator<Item = Stage> {
    recording.batches().filter(|(layout, _)| layout.phase != Phase::Execute).map(|(layout, batch)| {
        let numbers = recording.labels(layout).zip(&batch.values).filter(|(label, _)| label.text.is_none());
        let events = numbers.map(|(label, &value)| StageEvent {
            name: label.full.clone(),
            depth: label.depth,
            unit: label.unit,
            value,
        });
        Stage { phase: phase_name(layout.phase), graph: layout.graph.clone(), events: events.collect() }
    })
}

/// The backend's own time for each batch of `phase`, or else its caller's.
fn time_in(recording: &Recording, phase: Phase, kind: EventKind) -> Option<f64> {
    let mut batches: Vec<_> = recording.batches().filter(|(layout, _)| layout.phase == phase).collect();
    // ONNX Runtime writes a partition's compile again before the next one's.
    batches.dedup_by(|(_, later), (_, earlier)| later.layout == earlier.layout && later.values == earlier.values);
    let times = batches.into_iter().filter_map(|(layout, batch)| {
        let events = recording.labels(layout).zip(&batch.values).filter(|(label, _)| label.depth == 0);
        let timed = events.filter(|(label, _)| label.kind == kind || label.clock == Clock::Caller);
        let ranked = timed.filter_map(|(label, &value)| Some((label.kind == kind, label.microseconds(value)?)));
        ranked.max_by_key(|&(is_backends, time)| (is_backends, time.to_bits())).map(|(_, time)| time)
    });
    times.reduce(|sum, time| sum + time).filter(|&sum| sum > 0.0)
}
