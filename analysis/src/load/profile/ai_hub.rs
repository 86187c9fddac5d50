//! The result of a profile job on Qualcomm's AI Hub: many timed inferences, and one with its layers.

use qnnscope_core::model::{Batch, EventKind, EventSink, Phase, Unit};
use serde::Deserialize;

use crate::error::{InFile, Result};
use crate::load::Input;
use crate::model::detail;
use crate::model::recording::{Recording, Source};
use crate::text::counted;

#[derive(Deserialize)]
struct Job {
    execution_summary: Times,
    execution_detail: Option<Vec<Layer>>,
}

/// In microseconds.
#[derive(Deserialize)]
struct Times {
    all_inference_times: Option<Vec<f64>>,
    estimated_inference_time: Option<f64>,
    estimated_inference_peak_memory: Option<f64>,
    compile_time: Option<f64>,
    first_load_time: Option<f64>,
    warm_load_time: Option<f64>,
}

/// Its `type` is left out, being often only a piece of its name.
#[derive(Deserialize)]
struct Layer {
    name: String,
    compute_unit: Option<String>,
    execution_time: Option<f64>,
    execution_cycles: Option<f64>,
}

pub(super) fn read(input: &Input, recording: &mut Recording) -> Result<()> {
    let Job { execution_summary: times, execution_detail: layers } = input.json()?;
    (recording.source, recording.is_one_graph) = (Some(Source::Device), true);
    recording.remarks.push("AI Hub's own figure is the fastest inference, and it measures the layers once.".into());
    record_stages(&times, recording)
        .and_then(|()| record_runs(times, &layers.unwrap_or_default(), recording))
        .in_file(&input.path)
}

fn record_stages(times: &Times, recording: &mut Recording) -> qnnscope_core::Result<()> {
    let stages = [
        (Phase::Finalize, EventKind::FINALIZE, "Compile time", times.compile_time, Unit::Microseconds),
        (Phase::Load, EventKind::LOAD, "First load time", times.first_load_time, Unit::Microseconds),
        (Phase::Other, EventKind::UNKNOWN, "Warm load time", times.warm_load_time, Unit::Microseconds),
        (Phase::Other, EventKind::UNKNOWN, "Peak memory", times.estimated_inference_peak_memory, Unit::Bytes),
    ];
    for (phase, kind, label, value, unit) in stages {
        let Some(value) = value.filter(|&value| value != 0.0) else { continue };
        let mut event = detail::root(label, value, unit);
        event.kind = kind;
        recording.event(&event)?;
        recording.end(&Batch::new(phase, None))?;
    }
    Ok(())
}

fn record_runs(times: Times, layers: &[Layer], recording: &mut Recording) -> qnnscope_core::Result<()> {
    let runs = times.all_inference_times.filter(|runs| !runs.is_empty());
    let runs = runs.unwrap_or_else(|| times.estimated_inference_time.into_iter().collect());
    let batch = Batch::new(Phase::Execute, None);
    for (run, &time) in runs.iter().enumerate() {
        if run > 0 {
            recording.end(&batch)?;
        }
        recording.event(&detail::root("Inference time", time, Unit::Microseconds))?;
    }
    // The layers go with the last run, which no warm-up takes away.
    record_layers(layers, recording)?;
    if runs.is_empty() && layers.is_empty() { Ok(()) } else { recording.end(&batch) }
}

fn record_layers(layers: &[Layer], recording: &mut Recording) -> qnnscope_core::Result<()> {
    // On the NPU every layer's time is 0, and only its cycles tell.
    let has_cycles = layers.iter().any(|layer| layer.execution_cycles.is_some_and(|cycles| cycles > 0.0));
    for layer in layers {
        let (cost, unit) = if has_cycles {
            (layer.execution_cycles, Unit::Cycles)
        } else {
            (layer.execution_time, Unit::Microseconds)
        };
        recording.event(&detail::operator(&layer.name, cost.unwrap_or(0.0), unit))?;
        layer.compute_unit.iter().try_for_each(|unit| recording.event(&detail::resources(unit)))?;
        if let Some(time) = layer.execution_time.filter(|&time| has_cycles && time > 0.0) {
            recording.event(&detail::figure("Time", time, Unit::Microseconds))?;
        }
    }
    let elsewhere = layers.iter().filter(|layer| matches!(layer.compute_unit.as_deref(), Some("CPU" | "GPU"))).count();
    if has_cycles && elsewhere > 0 {
        recording.remarks.push(format!("The shares leave out {} on the CPU or the GPU.", counted(elsewhere, "layer")));
    }
    Ok(())
}
