//! An input that was fed wrongly. Nothing is computed there, so any error above its floor is a fault.

use super::super::layout;
use super::super::record::correlation;
use super::{Cause, Finding, Layer, db};
use crate::text::significant;

pub(super) fn find(layer: Layer<'_>) -> Option<Finding> {
    if layer.link.is_input { at_input(layer) } else { after_unsaved_input(layer) }
}

fn at_input(layer: Layer<'_>) -> Option<Finding> {
    let floor = layer.floor().map_or(0.0, |floor| floor.clipping + floor.rounding);
    let fault = |cause, evidence: String, advice: String| Some(layer.finding(cause, layer.sqnr(), evidence, advice));
    if let Some(shape) = layer.pair.device_shape.filter(|_| is_out_of_order(layer)) {
        let evidence = format!(
            "The graph takes it as {shape}, but it was fed in another order, so every layer after it sees shuffled values."
        );
        let finding = fault(Cause::Layout, evidence, format!("Transpose each input to {shape} before the run."))?;
        return Some(Finding {
            summary: format!("The input {} was fed in the wrong order.", layer.name()),
            harm_db: 0.0,
            ..finding
        });
    }
    // One step of slack for another rounding rule, such as the HTP's own.
    let slack = layer.grid.map_or(1e-6 * layer.sums.reference_squared, |grid| {
        layer.sums.count as f64 * f64::from(grid.step).powi(2) / 2.0
    });
    if layer.sums.error_squared <= 2.0 * floor + slack {
        return None;
    }
    let (bias, of_error) = layer.bias();
    let (gain, residue) = layer.gain();
    let is_scaled = residue < 0.05 * layer.noise() && residue < (1.0 - of_error) * layer.noise();
    match layer.pair.encoding {
        Some(encoding) if of_error > 0.3 && !is_scaled => {
            let steps = bias / f64::from(encoding.scale);
            let (offset, zero_point) = (encoding.offset, -i64::from(encoding.offset));
            let evidence = format!(
                "The codes that were fed are {:.0} steps too {} on average, where rounding would cost half a step.",
                steps.abs(),
                if steps < 0.0 { "low" } else { "high" }
            );
            let advice = format!(
                "Quantize it as round(x / {}) + {zero_point}. QNN's offset, {offset}, is minus the zero point, so it is subtracted, not added.",
                significant(encoding.scale.into(), 6)
            );
            fault(Cause::InputZeroPoint, evidence, advice)
        }
        _ if is_scaled => fault(
            Cause::Unknown,
            format!("What was fed is {} times the reference's input.", significant(gain, 3)),
            "Check the scale used to quantize it, and the normalisation of both sides.".into(),
        ),
        _ => fault(
            Cause::Unknown,
            "What was fed differs from the reference's input by more than quantizing explains.".into(),
            "Check that both sides ran the same files, in the same order.".into(),
        ),
    }
}

/// A reference from QNN's CPU backend is permuted too, and then the two agree to the end.
fn is_still_in_source_order(layer: Layer<'_>) -> bool {
    layer.defies_its_order() && layer.records.last().is_some_and(|last| correlation(&last.sums) < 0.9)
}

/// Whether the fed values match the reference in an order other than the one that the graph needs.
fn is_out_of_order(layer: Layer<'_>) -> bool {
    // Where no file states the graph's order, a permuted input is right unless the next layer is wrong.
    let next = || Layer::all(layer.records).find(|next| next.link.parents.contains(&layer.id) && !next.link.is_copy);
    let is_unwanted = || {
        layer.is_permuted()
            && !layout::is_stated_as_moved(&layer.pair)
            && next().is_some_and(|next| correlation(&next.sums) < 0.8)
    };
    correlation(&layer.sums) > 0.95 && (is_still_in_source_order(layer) || is_unwanted())
}

/// The first layer of a model whose converter moved the input's channels last is garbage of the
/// right size, or still in the source's order if it works element by element. That is what feeding it the source model's order gives.
fn after_unsaved_input(layer: Layer<'_>) -> Option<Finding> {
    let is_scrambled = layer.sqnr() < 6.0
        && correlation(&layer.sums) < 0.8
        && (0.1..10.0).contains(&layer.relative(layer.sums.device_squared));
    (layer.link.after_transposed_input && layer.link.parents.is_empty() && (is_scrambled || is_still_in_source_order(layer))).then(|| {
        let evidence = format!("The first layer saved is already out of order, at {}, and the converter moved the channels of the model's input last.", db(layer.sqnr()));
        let advice = "The run was probably fed the source model's order. Transpose the inputs to the graph's shapes, which `qnnscope inspect` lists.";
        layer.finding(Cause::Layout, 0.0, evidence, advice.into())
    })
}
