//! What the rules on a tensor's range share.

use qnnscope_core::evidence::Grid;

use super::fault::{Fault, Found};
use super::layer::Layer;
use crate::finding::Fix;
use crate::finding::accuracy::Span;
use crate::text::significant;

/// A copy has its source's range, and with it its source's fault.
pub(super) fn repeats_earlier_fault(layer: Layer<'_>, fault: &Fault, found: &Found<'_>) -> bool {
    found.recent_like(&fault.sign).any(|culprit| culprit.grid == layer.grid)
        || (layer.link.is_copy && layer.parents().iter().any(|parent| parent.grid == layer.grid))
}

pub(super) fn span_of(grid: Grid) -> Span {
    Span { low: grid.low.into(), high: grid.high.into() }
}

/// The steps from its lowest code to its highest: 255 at 8 bits.
pub(super) fn steps_in(grid: Grid) -> f32 {
    (grid.high - grid.low) / grid.step
}

pub(super) fn set_range(layer: Layer<'_>, grid: Grid, Span { low, high }: Span) -> Fix {
    Fix::SetRange { tensor: layer.name().to_owned(), low, high, bits: steps_in(grid).log2().ceil() as u32 }
}

pub(super) fn widen_to_16_bits(layer: Layer<'_>, grid: Grid) -> Fix {
    let Span { low, high } = span_of(grid);
    Fix::Widen { tensor: layer.name().to_owned(), low, high, bits: 16 }
}

/// The range to advise for these values: one that still holds them when it is printed.
pub(super) fn holding(low: f64, high: f64) -> Span {
    Span { low: outward(low), high: outward(high) }
}

/// Three significant digits, rounded away from 0.
fn outward(value: f64) -> f64 {
    let nearest = three_digits(value);
    // The value came from an f32, whose own rounding must not push it a digit further.
    if nearest.abs() >= value.abs() * (1.0 - 1e-7) {
        return nearest;
    }
    let last_digit = 10f64.powi(value.abs().log10().floor() as i32 - 2);
    three_digits(nearest + last_digit.copysign(value))
}

fn three_digits(value: f64) -> f64 {
    significant(value, 3).parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_suggested_bound_is_never_inside_the_value() {
        assert_eq!([6.4812, -30.149, 0.0, 0.25, 999.1].map(super::outward), [6.49, -30.2, 0.0, 0.25, 1000.0]);
    }
}
