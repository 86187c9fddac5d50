//! Against a quantized simulation, encodings cost nothing. The device may round each layer another
//! way, and those steps add up with depth; a layer beyond that computes something else.

use super::{Cause, Finding, Layer, Record};
use crate::text::significant;

/// What a layer may add by itself, and how much it may amplify what it is given.
const OWN_STEPS: f64 = 1.0;
const AMPLIFICATION: f64 = 3.0;

/// A few small computed tensors, whose references show whether they lie on the device's grids.
pub(super) fn witnesses(records: &[Record]) -> impl Iterator<Item = usize> {
    let computed = |layer: &Layer<'_>| {
        layer.grid.is_some() && !layer.link.is_input && !layer.link.is_copy && layer.sums.count >= 8
    };
    let mut layers: Vec<Layer<'_>> = Layer::all(records).filter(computed).collect();
    layers.sort_by_key(|layer| layer.sums.count);
    layers.into_iter().take(7).map(|layer| layer.id)
}

pub(super) fn is_simulation(records: &[Record]) -> bool {
    let on_grid = |id: usize| {
        let (grid, floor) = (records[id].grid?, records[id].floor().or(records[id].glimpse)?);
        let inside = floor.non_zero.saturating_sub(floor.below + floor.above + floor.swallowed);
        // Values off the grid are a twelfth of a squared step from it, on average.
        (inside >= 4).then(|| floor.rounding < 0.01 * inside as f64 * f64::from(grid.step).powi(2) / 12.0)
    };
    let votes: Vec<bool> = witnesses(records).filter_map(on_grid).collect();
    !votes.is_empty() && 2 * votes.iter().filter(|&&vote| vote).count() >= votes.len()
}

/// The RMS error in 255ths of the range: the HTP's 16-bit kernels do not keep all 16 bits.
fn steps(record: &Record) -> f64 {
    let (low, high) = record.grid.map_or(record.reach(), |grid| (grid.low.into(), grid.high.into()));
    let rms = (record.sums.error_squared / record.sums.count as f64).sqrt();
    if rms == 0.0 { 0.0 } else { 255.0 * rms / (high - low) }
}

pub(super) fn find(layer: Layer<'_>, after_fault: bool) -> Option<Finding> {
    let own = steps(&layer);
    if own <= OWN_STEPS {
        return None;
    }
    let given = match layer.link.is_traced() {
        true => layer.parents().map(|parent| steps(&parent)).fold(0.0, f64::max),
        false => layer.link.next_better.map_or(0.0, |other| steps(&layer.records[other])),
    };
    // Unsaved layers add their own steps, and so does one with few values, whose sums cancel.
    let leeway = if layer.link.after_gap || (!layer.link.is_traced() && given == 0.0) {
        8.0
    } else if after_fault || layer.sums.count < 256 * layer.samples as u64 {
        2.0
    } else {
        1.0
    };
    let normal = leeway * (OWN_STEPS + AMPLIFICATION * given);
    let (gain, residue) = layer.gain();
    let (_, bias_share) = layer.bias();
    let is_systematic = (residue < 0.1 * layer.noise() || bias_share > 0.9)
        && layer.sums.count >= 256
        && own > OWN_STEPS + given
        && !after_fault
        && !layer.link.after_gap;
    // A saturating function spreads its values over more of its range, and their noise with them.
    let is_noisier = layer.noise() > 4.0 * layer.parents().map(|parent| parent.noise()).fold(0.0, f64::max);
    ((own > normal && is_noisier) || is_systematic).then(|| {
        let [own, given, normal] = [own, given, normal].map(|steps| significant(steps, 2));
        let pattern = match is_systematic {
            true if bias_share > 0.9 => "nearly all of it is one constant shift".to_owned(),
            true => format!("nearly all of it is a gain of {}", significant(gain, 3)),
            false => format!("normal drift would stay under {normal}"),
        };
        let evidence = format!("It is {own} 8-bit steps from the simulation (RMS), from {given} at its input; {pattern}.");
        let advice = "The device computes something else here. Check that its encodings and weights are the simulation's (`qnnscope diff`), then try another SDK release, or rewrite the operator.";
        layer.finding(Cause::Backend, layer.sqnr(), evidence, advice.into())
    })
}

pub(super) fn is_normal(records: &[Record]) -> Finding {
    let furthest = records.iter().max_by(|a, b| steps(a).total_cmp(&steps(b))).filter(|record| steps(record) > 0.0);
    let evidence = furthest.map_or("Every value is equal.".into(), |record| {
        format!(
            "Each layer may round a step differently, and that adds up with depth: to {} 8-bit steps (RMS) at {}.",
            significant(steps(record), 2),
            record.name()
        )
    });
    let summary = "The device follows the quantized simulation: the drift is normal.".into();
    let advice = "If accuracy is still poor, quantizing is the cause: compare with the float model.".into();
    super::unexplained::layout_alone(records)
        .unwrap_or_else(|| Finding::blameless(Cause::None, summary, evidence, advice))
}
