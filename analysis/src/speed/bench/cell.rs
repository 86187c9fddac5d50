//! One model in one variant on one device: its bursts, and the latency that they give.

use qnnscope_core::capture::key;

use super::steadiness;
use crate::error::Error;
use crate::finding::{Evidence, Finding, Place};
use crate::speed::robust::{Estimate, median};

/// The timed runs of one model, in one variant, on one device.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct BenchCell {
    /// The model's name.
    pub model: String,
    /// The name of the settings that it ran with.
    pub variant: String,
    /// The values of the variant's swept options, such as `vtcm_mb=4`. It is empty where nothing is swept.
    pub options: String,
    /// The device's name.
    pub device: String,
    /// What ran it, as its captures say: `device` or `emulator`.
    pub source: Option<String>,
    /// For each round in turn, the latencies of its burst of runs, without the warm-up.
    pub bursts_us: Vec<Vec<f64>>,
    /// Why it has fewer bursts than there were rounds.
    pub failure: Option<Error>,
}

impl BenchCell {
    /// A cell that has no bursts yet.
    pub fn new(model: impl Into<String>, variant: impl Into<String>, device: impl Into<String>) -> Self {
        Self { model: model.into(), variant: variant.into(), device: device.into(), ..Self::default() }
    }

    /// Tells it from the other cells of its benchmark.
    pub(crate) fn label(&self) -> String {
        let settings = format!("{} {}", self.variant, self.options);
        format!("{}, {}, on {}", self.model, settings.trim_end(), self.device)
    }

    pub(crate) fn is_emulated(&self) -> bool {
        self.source.as_deref() == Some(key::EMULATOR_SOURCE)
    }

    pub(crate) fn runs(&self) -> usize {
        self.bursts_us.iter().map(Vec::len).sum()
    }
}

/// A cell with its figures.
pub(crate) struct Measured {
    pub cell: BenchCell,
    /// Runs of one burst share its clocks and its heat, so the bursts' medians are the independent values.
    pub burst_medians_us: Vec<f64>,
    /// The median of those. `None` without a burst.
    pub latency_us: Option<Estimate>,
    pub findings: Vec<Finding>,
}

impl Measured {
    pub(super) fn new(cell: &BenchCell) -> Self {
        let burst_medians_us: Vec<f64> = cell.bursts_us.iter().map(|burst| median(burst).value).collect();
        let mut findings = Vec::new();
        for evidence in steadiness::faults(&cell.bursts_us, &burst_medians_us) {
            let place = Place { cell: Some(cell.label()), ..Place::default() };
            findings.push(Finding::new(Evidence::Bench(evidence), place));
        }
        let latency_us = (!burst_medians_us.is_empty()).then(|| median(&burst_medians_us));
        Self { cell: cell.clone(), burst_medians_us, latency_us, findings }
    }

    /// Whether the two differ only in their swept options.
    pub(super) fn is_in_one_sweep_with(&self, other: &Self) -> bool {
        self.cell.device == other.cell.device
            && self.cell.model == other.cell.model
            && self.cell.variant == other.cell.variant
    }
}
