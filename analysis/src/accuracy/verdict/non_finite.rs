//! A NaN or an infinity, blamed where it first appears on its side.

use super::fault::{Fault, Found, RUINOUS_DB};
use super::layer::Layer;
use crate::finding::accuracy::Sign;
use crate::model::results::Side;

pub(super) fn find(layer: Layer<'_>, found: &Found<'_>) -> Option<Fault> {
    for side in [Side::Reference, Side::Device] {
        let values = count(layer, side);
        if values == 0 {
            continue;
        }
        let sign = Sign::NonFinite { side, values };
        let is_inherited = if layer.link.is_traced() {
            layer.parents().into_iter().any(|parent| count(parent, side) > 0)
        } else {
            found.recent_like(&sign).next().is_some()
        };
        if !is_inherited {
            return Some(Fault::new(layer, sign, RUINOUS_DB));
        }
    }
    None
}

fn count(layer: Layer<'_>, side: Side) -> u64 {
    match side {
        Side::Reference => layer.sums.non_finite_reference,
        Side::Device => layer.sums.non_finite_device,
    }
}
