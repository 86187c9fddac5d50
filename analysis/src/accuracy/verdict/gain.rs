//! A wrong scale: the device's values are a multiple of the reference's, which noise does not cause.

use super::super::record::decibels;
use super::{Cause, Finding, Layer, db, encoding};
use crate::text::significant;

/// Hardware arithmetic and rounded weights move a gain by less than this.
const LEAST_DEVIATION: f64 = 0.04;

pub(super) fn find(layer: Layer<'_>, after_fault: bool) -> Option<Finding> {
    let (gain, residue) = layer.gain();
    let (low, high) = inherited_gains(layer);
    let inherited = gain.clamp(low, high);
    let deviation = (gain - inherited).abs();
    let own_clipping = layer.floor().map_or(0.0, |floor| layer.relative(floor.clipping));
    let has_weights = layer.link.after_weights || !layer.link.is_traced();
    let is_recognisable = gain > 0.0 && residue < 0.5 * gain.powi(2);
    let caution = if after_fault || !has_weights { 3.0 } else { 1.0 };
    if deviation < caution * LEAST_DEVIATION.max(by_noise(layer, gain < inherited))
        || own_clipping > 0.3 * deviation.powi(2)
        || !is_recognisable
    {
        return None;
    }
    // After a fault the device computes on other values, and any gain can come of that by accident.
    if after_fault && deviation < 3.0 * residue.sqrt() {
        return None;
    }
    if layer.link.is_input || layer.link.is_copy || encoding::is_rectified(&layer) {
        return None;
    }
    let factor = gain / inherited;
    // Values beyond the range saturate, which hides part of a gain above 1.
    let saturates = layer.grid.is_some_and(|grid| gain * layer.sums.reference_max > 1.3 * f64::from(grid.high));
    let times = format!("{}{}", if saturates { "at least " } else { "" }, significant(factor, 3));
    let evidence = format!(
        "Its values are {times} times the reference's; with that gain taken out it would score {}.",
        db(decibels(residue / gain.powi(2)))
    );
    let place = match (layer.link.is_traced(), layer.link.after_gap) {
        (true, false) => "this layer",
        (true, true) => "this layer, or of an unsaved one before it,",
        (false, _) => "this layer or an earlier one (--graph would tell which)",
    };
    let (cause, advice) = match has_weights {
        true => (Cause::WeightScale, format!("The weight scale of {place} is off: multiply it and its bias scale by {}, or quantize the layer again from the float weights.", significant(1.0 / factor, 3))),
        false => (Cause::Unknown, "It has no weights, so check the scales of its inputs and its output, and its attributes, against the source model.".to_owned()),
    };
    Some(layer.finding(cause, decibels(deviation.powi(2)), evidence, advice))
}

/// The gains that its inputs can account for: anything up to their product, as in a MatMul of two.
fn inherited_gains(layer: Layer<'_>) -> (f64, f64) {
    let gains = layer.parents().map(|parent| parent.gain().0.max(0.0));
    let (below, above): (f64, f64) =
        (gains.clone().filter(|gain| *gain < 1.0).product(), gains.filter(|gain| *gain > 1.0).product());
    (below, above)
}

/// How far this layer's noise alone may move its gain.
fn by_noise(layer: Layer<'_>, is_lower: bool) -> f64 {
    let (gain, residue) = layer.gain();
    // Saturation of a raised gain is part of the fault, not noise.
    let residue = residue / gain.max(1.0).powi(2);
    // Noise lines up with the signal by chance, the more so in a few values that samples repeat.
    let by_chance = residue.sqrt() * (8.0 / (layer.sums.count as f64).sqrt()).max(0.45);
    // Noise that passes a Relu or a clamp takes the place of about as much signal.
    let new_noise = residue - layer.parents().map(|parent| parent.gain().1).fold(0.0, f64::max);
    by_chance + if is_lower { new_noise.max(0.0) } else { 0.0 }
}
