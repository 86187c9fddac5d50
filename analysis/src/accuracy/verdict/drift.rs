//! Against a quantized simulation, encodings cost nothing. The device may round each layer another
//! way, and those steps add up with depth; a layer beyond that computes something else.

use super::fault::Fault;
use super::layer::Layer;
use super::range;
use super::thresholds::{SMALL_TENSOR_VALUES, drift as limits};
use crate::accuracy::record::Record;
use crate::finding::accuracy::{Drift, DriftPattern, Evidence, Named, Sign};

pub(super) fn find(layer: Layer<'_>, after_fault: bool) -> Option<Fault> {
    let steps = steps_away(&layer);
    if steps <= limits::OWN_STEPS {
        return None;
    }
    let input_steps = input_steps(layer);
    let can_show_a_pattern = steps > limits::OWN_STEPS + input_steps
        && layer.sums.count >= SMALL_TENSOR_VALUES
        && !after_fault
        && !layer.link.after_gap;
    let normal_steps =
        leeway(layer, input_steps, after_fault) * (limits::OWN_STEPS + limits::AMPLIFICATION * input_steps);
    let fit = layer.fit();
    let pattern = if can_show_a_pattern && layer.shift().error_share > limits::SHIFT_ERROR_SHARE {
        DriftPattern::Shift
    } else if can_show_a_pattern && fit.residue < limits::GAIN_RESIDUE_SHARE * layer.noise() {
        DriftPattern::Gain(fit.gain)
    } else if steps > normal_steps && is_noisier_than_its_inputs(layer) {
        DriftPattern::Noise { normal_steps }
    } else {
        return None;
    };
    Some(Fault::new(layer, Sign::Drift(Drift { steps, input_steps, pattern }), layer.sqnr()))
}

/// What there is to say where no layer drifts too far.
pub(super) fn normal(records: &[Record]) -> Evidence {
    let furthest = records.iter().max_by(|a, b| steps_away(a).total_cmp(&steps_away(b)));
    let furthest = furthest.map(|record| Named { tensor: record.name().to_owned(), value: steps_away(record) });
    Evidence::NormalDrift { furthest: furthest.filter(|furthest| furthest.value > 0.0) }
}

/// The RMS error in 255ths of the range: the HTP's 16-bit kernels do not keep all 16 bits.
fn steps_away(record: &Record) -> f64 {
    let span = record.grid.map_or(record.reference_span(), range::span_of);
    let rms = (record.sums.error_squared / record.sums.count as f64).sqrt();
    if rms == 0.0 { 0.0 } else { 255.0 * rms / (span.high - span.low) }
}

fn input_steps(layer: Layer<'_>) -> f64 {
    if layer.link.is_traced() {
        layer.parents().iter().map(|parent| steps_away(parent)).fold(0.0, f64::max)
    } else {
        layer.next_better().map_or(0.0, |other| steps_away(&other))
    }
}

fn leeway(layer: Layer<'_>, input_steps: f64, after_fault: bool) -> f64 {
    let has_unknown_inputs = !layer.link.is_traced() && input_steps == 0.0;
    if layer.link.after_gap || has_unknown_inputs {
        limits::LEEWAY_AFTER_GAP
    } else if after_fault || layer.is_small() {
        limits::LEEWAY_IN_DOUBT
    } else {
        1.0
    }
}

fn is_noisier_than_its_inputs(layer: Layer<'_>) -> bool {
    let input_noise = layer.parents().iter().map(|parent| parent.noise()).fold(0.0, f64::max);
    layer.noise() > limits::NOISE_GROWTH * input_noise
}
