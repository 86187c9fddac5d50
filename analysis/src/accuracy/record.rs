//! All that is kept of a compared tensor. The verdict reads nothing else.

use qnnscope_core::compare::{Details, Metric, Sums};
use qnnscope_core::evidence::{Evidence, Floor, Grid, Outliers};
use qnnscope_core::model::Shape;

use super::lineage::Link;
use super::{Pair, layout};
use crate::model::samples::Order;

#[derive(Debug)]
pub struct Record {
    pub pair: Pair,
    pub link: Link,
    pub samples: usize,
    pub sums: Sums,
    /// From the encoding, or else as the device's values show it.
    pub grid: Option<Grid>,
    /// Gathered for the tensors that may be at fault, or for all on request.
    pub evidence: Option<Box<Evidence>>,
    /// The floor of a part of it, which is enough to tell whether the reference lies on the grid.
    pub(super) glimpse: Option<Floor>,
    pub outliers: Option<Outliers>,
    pub details: Option<Box<Details>>,
}

/// A ratio of noise to signal, as an SQNR.
pub(super) fn decibels(noise_ratio: f64) -> f64 {
    -10.0 * noise_ratio.log10()
}

/// Pearson's, which a shared mean does not flatter; 0 where either side is constant.
pub(super) fn correlation(sums: &Sums) -> f64 {
    let (reference, device, both) = centred(sums);
    let varies = reference > 1e-6 * sums.reference_squared && device > 1e-6 * sums.device_squared;
    if varies { both / (reference * device).sqrt() } else { 0.0 }
}

/// Σr², Σt² and Σrt about the means.
fn centred(sums: &Sums) -> (f64, f64, f64) {
    let n = sums.count as f64;
    (
        sums.reference_squared - sums.reference.powi(2) / n,
        sums.device_squared - sums.device.powi(2) / n,
        sums.product - sums.reference * sums.device / n,
    )
}

impl Record {
    pub(super) fn new(pair: Pair, samples: usize, sums: Sums) -> Self {
        let grid = pair.encoding.and_then(|encoding| Grid::new(pair.data_type, encoding));
        Self {
            pair,
            link: Link::default(),
            samples,
            sums,
            grid,
            evidence: None,
            glimpse: None,
            outliers: None,
            details: None,
        }
    }

    pub fn name(&self) -> &str {
        &self.pair.name
    }

    pub fn layout(&self) -> String {
        layout::name(&self.pair.order)
    }

    pub(super) fn is_permuted(&self) -> bool {
        layout::moves_elements(&self.pair.order)
    }

    /// Whether the graph has it permuted, yet its values are in the source's order.
    pub(super) fn defies_its_order(&self) -> bool {
        layout::is_stated_as_moved(&self.pair) && !self.is_permuted() && correlation(&self.sums) > 0.5
    }

    /// In the reference's order.
    pub fn shape(&self) -> Option<Shape> {
        match &self.pair.order {
            Order::Same => self.pair.reference_shape.or(self.pair.device_shape),
            Order::Permuted { shape, permutation } => Shape::new(permutation.iter().map(|&axis| shape[axis])).ok(),
        }
    }

    /// NaN for a metric that was not gathered. Those of the encoding hold for float files too.
    pub fn metric(&self, metric: Metric) -> f64 {
        match (metric, self.grid, self.floor(), &self.details) {
            (Metric::MaxSteps, Some(grid), ..) => self.sums.metric(Metric::MaxAbs) / f64::from(grid.step),
            (Metric::MeanSteps, Some(grid), ..) => self.sums.metric(Metric::Mae) / f64::from(grid.step),
            (Metric::Clipped, _, Some(floor), _) => (floor.below + floor.above) as f64 / self.sums.count as f64,
            (Metric::Clipped, Some(grid), ..)
                if self.overshoot() <= f64::from(0.5 * grid.step / (grid.high - grid.low)) =>
            {
                0.0
            }
            (.., Some(details)) => details.metric(metric),
            _ => self.sums.metric(metric),
        }
    }

    pub fn sqnr(&self) -> f64 {
        self.sums.metric(Metric::SqnrDb)
    }

    /// An energy as a fraction of the reference's.
    pub(super) fn relative(&self, energy: f64) -> f64 {
        if energy == 0.0 { 0.0 } else { energy / self.sums.reference_squared }
    }

    pub(super) fn noise(&self) -> f64 {
        self.relative(self.sums.error_squared)
    }

    pub(super) fn floor(&self) -> Option<Floor> {
        self.evidence.as_ref().filter(|evidence| evidence.grid.is_some()).map(|evidence| evidence.floor)
    }

    /// The best SQNR that its encoding allows.
    pub fn floor_db(&self) -> Option<f64> {
        self.floor().map(|floor| decibels(self.relative(floor.clipping + floor.rounding)))
    }

    /// The reference's range, widened to hold 0 as every encoding's does.
    pub(super) fn reach(&self) -> (f64, f64) {
        (self.sums.reference_min.min(0.0), self.sums.reference_max.max(0.0))
    }

    /// How far the reference goes beyond the grid, in widths of the grid.
    pub(super) fn overshoot(&self) -> f64 {
        let beyond = |grid: Grid| {
            (self.sums.reference_max - f64::from(grid.high)).max(f64::from(grid.low) - self.sums.reference_min)
        };
        self.grid.map_or(0.0, |grid| beyond(grid).max(0.0) / f64::from(grid.high - grid.low))
    }

    /// The share of the grid that the reference needs.
    pub(super) fn usage(&self) -> f64 {
        let (low, high) = self.reach();
        self.grid.map_or(1.0, |grid| (high - low) / f64::from(grid.high - grid.low))
    }

    /// The `g` that best fits `device = g · reference`, and the relative noise that it leaves.
    pub(super) fn gain(&self) -> (f64, f64) {
        let gain =
            if self.sums.reference_squared > 0.0 { self.sums.product / self.sums.reference_squared } else { 1.0 };
        (gain, (self.noise() - (gain - 1.0).powi(2)).max(0.0))
    }

    /// The mean of device − reference, and the share of the error that it accounts for.
    pub(super) fn bias(&self) -> (f64, f64) {
        let n = self.sums.count as f64;
        let bias = (self.sums.device - self.sums.reference) / n;
        (bias, n * bias * bias / self.sums.error_squared)
    }

    /// Whether the device's values are spread as the reference's are, yet in other places.
    pub(super) fn looks_shuffled(&self) -> bool {
        let (reference, device, _) = centred(&self.sums);
        correlation(&self.sums) < 0.5 && (0.5..2.0).contains(&(device / reference))
    }
}
