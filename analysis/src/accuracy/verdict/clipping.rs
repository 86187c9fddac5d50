//! A range that is too narrow. It shows in the reference alone, whatever came before.

use super::fault::Fault;
use super::layer::Layer;
use super::range;
use super::thresholds::{ACCURATE_DB, clipping as limits, gain};
use crate::accuracy::record::decibels;
use crate::finding::accuracy::{Clipping, Sign};

/// Whether the sums leave room for it: the reference goes far beyond the range, or a little with
/// so many values that the whole tensor shrinks.
pub(super) fn is_suspect(layer: Layer<'_>) -> bool {
    let overshoot = layer.overshoot();
    overshoot >= limits::NOTABLE_OVERSHOOT || (overshoot > 0.0 && has_shrunk(layer))
}

fn has_shrunk(layer: Layer<'_>) -> bool {
    let fit = layer.fit();
    let shrinkage = 1.0 - fit.gain;
    shrinkage >= gain::LEAST_DEVIATION && fit.residue < shrinkage.powi(2)
}

pub(super) fn find(layer: Layer<'_>) -> Option<Fault> {
    if !is_suspect(layer) || layer.is_rectified() {
        return None;
    }
    let grid = layer.grid?;
    let floor = layer.floor()?;
    let count = floor.below + floor.above;
    let clipped = Clipped {
        count,
        share: count as f64 / layer.sums.count as f64,
        error_share: floor.clipping / layer.sums.error_squared,
        overshoot: layer.overshoot(),
        limit_db: decibels(layer.relative(floor.clipping)),
    };
    if !clipped.is_beyond_chance() || !clipped.matters() {
        return None;
    }
    let reference = layer.reference_span();
    let own = range::span_of(grid);
    let advised = range::holding(reference.low.min(own.low), reference.high.max(own.high));
    let sign = Sign::Clipping(Clipping {
        range: own,
        reference,
        advised,
        clips_below: floor.below > 0,
        clips_above: floor.above > 0,
        clipped_share: clipped.share,
        limit_db: clipped.limit_db,
    });
    Some(Fault::new(layer, sign, clipped.limit_db).with_fix(range::set_range(layer, grid, advised)))
}

/// The reference's values outside the range.
struct Clipped {
    count: u64,
    share: f64,
    error_share: f64,
    overshoot: f64,
    limit_db: f64,
}

impl Clipped {
    /// Whether it is more than fresh inputs do to a calibrated range.
    fn is_beyond_chance(&self) -> bool {
        if self.count <= limits::LONE_VALUES {
            return self.overshoot >= limits::LONE_OVERSHOOT;
        }
        if self.count <= limits::FEW_VALUES {
            let is_notable = self.share >= limits::FEW_NOTABLE_SHARE;
            return self.overshoot >= if is_notable { limits::FEW_NOTABLE_OVERSHOOT } else { limits::FEW_OVERSHOOT };
        }
        if self.overshoot < limits::NOTABLE_OVERSHOOT {
            return self.share >= limits::BULK_SHARE;
        }
        self.share >= limits::NOTABLE_SHARE || self.error_share >= limits::NOTABLE_ERROR_SHARE
    }

    fn matters(&self) -> bool {
        self.limit_db < ACCURATE_DB
            || (self.limit_db < limits::HARMLESS_DB && self.error_share >= limits::LEAST_ERROR_SHARE)
    }
}
