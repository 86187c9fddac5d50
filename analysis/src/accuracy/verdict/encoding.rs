//! A range that is too narrow or too wide. Both show in the reference alone, whatever came before.

use super::super::overrides::Fix;
use super::super::record::decibels;
use super::{Cause, Finding, Found, Layer, Record, db, range};
use crate::text::{percent, significant};

/// Fresh inputs go a little beyond any calibrated range: in healthy models by up to 0.4 of its
/// width, but then only in a value or two.
const NOTABLE_OVERSHOOT: f64 = 0.1;
/// Healthy tensors need a third of their range or more.
const LOW_USAGE: f64 = 0.18;
/// The floor of an 8-bit tensor that uses its range well. A grid that beats it is not coarse.
const EIGHT_BIT_FLOOR_DB: f64 = 45.0;
/// Room for inputs that reach further than the ones compared.
const HEADROOM: f64 = 1.25;

pub(super) fn is_suspect(record: &Record) -> bool {
    record.overshoot() >= NOTABLE_OVERSHOOT || record.usage() < LOW_USAGE
}

/// Whether it has the range of the Relu that follows, so that only its negative half is lost.
pub(super) fn is_rectified(record: &Record) -> bool {
    let cut_at_zero =
        record.grid.is_some_and(|grid| grid.low == 0.0 && record.sums.reference_min < -f64::from(grid.step));
    cut_at_zero
        && (record.link.feeds_relu
            || !record.link.is_traced() && record.floor().is_some_and(|floor| 10 * floor.below > record.sums.count))
}

/// Quantizers give these their whole output range by design, which is a fault only in the extreme.
pub(super) fn has_fixed_range(record: &Record) -> bool {
    let is_unit = record.grid.is_some_and(|grid| grid.low == 0.0 && (0.99..=1.0001).contains(&grid.high));
    is_unit || record.link.is_kind(&["softmax", "sigmoid", "tanh"])
}

pub(super) fn find(layer: Layer<'_>, found: &Found<'_>) -> Option<Finding> {
    let finding = clipping(layer).or_else(|| coarse_step(layer))?;
    // A copy has its source's range, and with it its source's fault.
    let same_grid = |other: &Record| other.grid == layer.grid;
    let is_echo =
        found.has(finding.cause, same_grid) || (layer.link.is_copy && layer.parents().any(|parent| same_grid(&parent)));
    (!is_echo).then_some(finding)
}

fn clipping(layer: Layer<'_>) -> Option<Finding> {
    let (grid, floor) = (layer.grid?, layer.floor()?);
    let (count, overshoot) = (floor.below + floor.above, layer.overshoot());
    let share = count as f64 / layer.sums.count as f64;
    let (harm_db, of_error) = (decibels(layer.relative(floor.clipping)), floor.clipping / layer.sums.error_squared);
    let beyond_chance = match count {
        0..=2 => overshoot >= 0.75,
        3..=5 => overshoot >= if share >= 0.01 { 0.3 } else { 0.5 },
        _ => overshoot >= NOTABLE_OVERSHOOT && (share >= 0.0005 || of_error >= 0.3),
    };
    let matters = harm_db < 25.0 || (harm_db < 40.0 && of_error >= 0.1);
    if !beyond_chance || !matters || is_rectified(&layer) {
        return None;
    }
    let (least, most) = layer.reach();
    let (low, high) = (outward(least.min(grid.low.into())), outward(most.max(grid.high.into())));
    let reaches = match (floor.below > 0, floor.above > 0) {
        (true, true) => format!("spans {}", range(least, most)),
        (true, false) => format!("reaches {}", significant(least, 3)),
        _ => format!("reaches {}", significant(most, 3)),
    };
    let evidence =
        format!("Its range {} clips {} of the reference, which {reaches}.", range(grid.low, grid.high), percent(share));
    let advice = format!("Widen it to {}, or recalibrate on more data.", range(low, high));
    Some(Finding {
        fixes: vec![Fix::activation(&layer, low, high, None)],
        ..layer.finding(Cause::Clipping, harm_db, evidence, advice)
    })
}

fn coarse_step(layer: Layer<'_>) -> Option<Finding> {
    let (grid, floor, usage) = (layer.grid?, layer.floor()?, layer.usage());
    let (harm_db, of_error) = (decibels(layer.relative(floor.rounding)), floor.rounding / layer.sums.error_squared);
    let is_fixed = has_fixed_range(&layer);
    let matters = if is_fixed {
        harm_db < 12.0
    } else {
        of_error >= 0.03 || (usage < LOW_USAGE / 3.0 && harm_db < EIGHT_BIT_FLOOR_DB)
    };
    if usage >= LOW_USAGE || usage == 0.0 || !matters {
        return None;
    }
    let (least, most) = layer.reach();
    let (low, high) = (outward(HEADROOM * least), outward(HEADROOM * most));
    let codes = ((most - least) / f64::from(grid.step)).ceil() + 1.0;
    let evidence = format!(
        "Its range {} is {} times what the reference needs, {}: {codes} codes are in use, which alone limits it to {}.",
        range(grid.low, grid.high),
        significant(1.0 / usage, 2),
        range(least, most),
        db(harm_db)
    );
    let step = (high - low) / f64::from((grid.high - grid.low) / grid.step);
    let lifted_db = decibels(layer.relative(floor.non_zero as f64 * step * step / 12.0));
    let (advice, fix) = match is_fixed {
        true => (
            format!("Give it 16 bits: its operator keeps the range {}.", range(grid.low, grid.high)),
            Fix::activation(&layer, grid.low.into(), grid.high.into(), Some(16)),
        ),
        false => (
            format!(
                "Narrow it to {}, which lifts that limit to {lifted_db:.0} dB, and look for an outlier in the calibration data.",
                range(low, high)
            ),
            Fix::activation(&layer, low, high, None),
        ),
    };
    Some(Finding { fixes: vec![fix], ..layer.finding(Cause::CoarseStep, harm_db, evidence, advice) })
}

/// Three significant digits, rounded away from 0, so that the printed range still holds the value.
fn outward(value: f64) -> f64 {
    let nearest: f64 = significant(value, 3).parse().unwrap_or(value);
    if nearest.abs() >= value.abs() * (1.0 - 1e-7) {
        return nearest;
    }
    let last_digit = 10f64.powi(value.abs().log10().floor() as i32 - 2);
    significant(nearest + last_digit.copysign(value), 3).parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_suggested_bound_is_never_inside_the_value() {
        assert_eq!([6.4812, -30.149, 0.0, 0.25, 999.1].map(super::outward), [6.49, -30.2, 0.0, 0.25, 1000.0]);
    }
}
