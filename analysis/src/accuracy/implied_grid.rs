//! Dequantized values still lie on their grid, which gives its step. Its ends show only where values
//! reach them, so it is otherwise placed where it clips least.

use qnnscope_core::evidence::Grid;
use qnnscope_core::quant::dequantize;

use super::record::Record;
use crate::error::Result;

const VALUES_READ: usize = 4096;
/// Fewer could lie on a grid by chance.
const FEWEST_VALUES: usize = 64;
/// Only an 8-bit grid is dense enough to be read from a few thousand values.
const GRID_STEPS: f32 = 255.0;
/// Any two values lie on a grid of one step.
const FEWEST_STEPS: f32 = 2.0;
/// How far the rounding of an f32 may leave a value from its code, in steps.
const OFF_GRID_STEPS: f32 = 0.01;

/// `None` unless the device's floats are 8-bit codes, dequantized.
pub(super) fn of(record: &Record) -> Result<Option<Grid>> {
    if !record.pair.samples[0].device.data_type.is_float() || record.sums.error_squared == 0.0 {
        return Ok(None);
    }
    let mut values = some_device_values(record)?;
    if values.len() < FEWEST_VALUES {
        return Ok(None);
    }
    values.sort_unstable_by(f32::total_cmp);
    values.dedup();
    let least = values[0];
    let most = values[values.len() - 1];
    let narrowest_gap = values.windows(2).map(|pair| pair[1] - pair[0]).fold(f32::INFINITY, f32::min);
    let steps = ((most - least) / narrowest_gap).round();
    let step = (most - least) / steps;
    let is_on_grid = |value: &f32| (value / step - (value / step).round()).abs() < OFF_GRID_STEPS;
    if !(FEWEST_STEPS..=GRID_STEPS).contains(&steps) || !values.iter().all(is_on_grid) {
        return Ok(None);
    }
    // The codes that no value took are shared between the ends, as the reference goes beyond each.
    let reference = record.reference_span();
    let below = (f64::from(least) - reference.low).max(0.0);
    let above = (reference.high - f64::from(most)).max(0.0);
    let share_below = if below > 0.0 { below / (below + above) } else { 0.0 };
    let low = least - ((GRID_STEPS - steps) * share_below as f32).round() * step;
    Ok(Some(Grid { low, high: low + GRID_STEPS * step, step }))
}

/// With a zero, which every grid holds.
fn some_device_values(record: &Record) -> Result<Vec<f32>> {
    let walk = record.pair.samples[0].walk(&record.pair.order)?;
    let mut values = vec![0.0];
    walk.visit(walk.sample(1), |_, _, device| {
        let mut more = vec![0.0; device.len().min(VALUES_READ - values.len())];
        if dequantize(device.slice(0, more.len()), &mut more).is_ok() {
            values.extend(more);
        }
    })?;
    Ok(values)
}
