//! An input that was fed wrongly. Nothing is computed there, so any error above its floor is a fault.

use super::fault::{Fault, RUINOUS_DB};
use super::layer::Layer;
use super::thresholds::input as limits;
use crate::finding::accuracy::Sign;

pub(super) fn find(layer: Layer<'_>) -> Option<Fault> {
    if !layer.link.is_input {
        if shows_unsaved_input_out_of_order(layer) {
            return Some(Fault::new(layer, Sign::FirstLayerOutOfOrder, RUINOUS_DB));
        }
        return None;
    }
    if let Some(graph_shape) = layer.pair.device_shape()
        && is_out_of_order(layer)
    {
        return Some(Fault::new(layer, Sign::InputOutOfOrder { graph_shape }, RUINOUS_DB));
    }
    if layer.sums.error_squared <= error_of_quantizing(layer) {
        return None;
    }
    Some(Fault::new(layer, how_it_differs(layer), layer.sqnr()))
}

/// The most error that feeding the right values can leave.
fn error_of_quantizing(layer: Layer<'_>) -> f64 {
    let (Some(grid), Some(floor)) = (layer.grid, layer.floor()) else {
        return limits::FLOAT_SLACK * layer.sums.reference_squared;
    };
    let slack = limits::SLACK_SQUARED_STEPS * layer.sums.count as f64 * f64::from(grid.step).powi(2);
    limits::TIMES_FLOOR * (floor.clipping + floor.rounding) + slack
}

fn how_it_differs(layer: Layer<'_>) -> Sign {
    let shift = layer.shift();
    let fit = layer.fit();
    let left_by_shift = (1.0 - shift.error_share) * layer.noise();
    if fit.residue < limits::SCALED_RESIDUE_SHARE * layer.noise() && fit.residue < left_by_shift {
        return Sign::InputScaled { gain: fit.gain };
    }
    match layer.pair.encoding {
        Some(encoding) if shift.error_share > limits::SHIFT_ERROR_SHARE => {
            Sign::InputShifted { steps: shift.bias / f64::from(encoding.scale), encoding }
        }
        _ => Sign::InputDiffers,
    }
}

/// Whether the fed values match the reference in an order other than the one that the graph needs.
fn is_out_of_order(input: Layer<'_>) -> bool {
    input.sums.correlation() > limits::SAME_VALUES && (is_still_in_source_order(input) || is_permuted_in_vain(input))
}

/// Whether the graph has it permuted, yet its values are in the source's order.
fn is_still_in_source_order(layer: Layer<'_>) -> bool {
    let is_unmoved = !layer.pair.order.moves_elements() && layer.sums.correlation() > limits::IN_ORDER;
    // A reference from QNN's CPU backend is permuted too, and then the two agree to the end.
    let ends_wrong = layer.records.last().is_some_and(|last| last.sums.correlation() < limits::AGREES_TO_THE_END);
    is_unmoved && ends_wrong && layer.pair.is_stated_as_moved()
}

/// Where no file states the graph's order, a permuted input is right unless the next layer is wrong.
fn is_permuted_in_vain(input: Layer<'_>) -> bool {
    if !input.pair.order.moves_elements() || input.pair.is_stated_as_moved() {
        return false;
    }
    let next = Layer::all(input.records).find(|next| next.link.parents.contains(&input.id) && !next.link.is_copy);
    next.is_some_and(|next| next.sums.correlation() < limits::SCRAMBLED)
}

/// Where the converter moved the input's channels last and the source model's order is fed, the first
/// layer is garbage of the right size; or still in the source's order, if it works element by element.
fn shows_unsaved_input_out_of_order(layer: Layer<'_>) -> bool {
    if !layer.link.after_transposed_input || !layer.link.parents.is_empty() {
        return false;
    }
    let is_scrambled = layer.sqnr() < limits::SCRAMBLED_DB
        && layer.sums.correlation() < limits::SCRAMBLED
        && limits::SCRAMBLED_ENERGY.contains(&layer.relative(layer.sums.device_squared));
    is_scrambled || is_still_in_source_order(layer)
}
