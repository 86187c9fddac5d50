//! Whether the device held steady while a cell was measured.

use crate::finding::bench::Evidence;
use crate::speed::regimes::Regimes;
use crate::speed::robust::{Change, median};
use crate::speed::thresholds::{ALPHA, OUTLIER_RATIO, SMALLEST_DRIFT, TOLERATED_OUTLIER_SHARE};

/// `medians` has one for each burst.
pub(super) fn faults(bursts: &[Vec<f64>], medians: &[f64]) -> Vec<Evidence> {
    let mut faults = Vec::new();
    let (early_rounds, late_rounds) = medians.split_at(medians.len() / 2);
    if let Some(change) = drift(early_rounds, late_rounds) {
        faults.push(Evidence::DriftAcrossRounds { change });
    }
    if let Some(change) = drift_within(bursts) {
        faults.push(Evidence::DriftWithinBursts { change });
    }
    let drifts = !faults.is_empty();

    let share = outlier_share(bursts, medians);
    if share > TOLERATED_OUTLIER_SHARE {
        faults.push(Evidence::Outliers { share, ratio: OUTLIER_RATIO });
    }
    // A drift by a step makes two groups too, and says more about the cause.
    if !drifts && let Some(regimes) = Regimes::find(&bursts.concat()) {
        faults.push(Evidence::Regimes { fast_us: regimes.fast, slow_us: regimes.slow });
    }
    faults
}

/// The relative change, where it is both sure and large enough to matter.
fn drift(before: &[f64], after: &[f64]) -> Option<f64> {
    if before.is_empty() {
        return None;
    }
    let change = Change::between(before, after, ALPHA);
    let relative = change.ratio - 1.0;
    (change.significant && relative.abs() >= SMALLEST_DRIFT).then_some(relative)
}

/// The middle run of an odd count belongs to both halves, so that a burst of one run has two.
fn drift_within(bursts: &[Vec<f64>]) -> Option<f64> {
    let mut first_halves = Vec::new();
    let mut second_halves = Vec::new();
    for runs in bursts {
        first_halves.push(median(&runs[..runs.len().div_ceil(2)]).value);
        second_halves.push(median(&runs[runs.len() / 2..]).value);
    }
    drift(&first_halves, &second_halves)
}

fn outlier_share(bursts: &[Vec<f64>], medians: &[f64]) -> f64 {
    let mut outliers = 0;
    let mut all = 0;
    for (runs, median) in bursts.iter().zip(medians) {
        outliers += runs.iter().filter(|&&run| run > OUTLIER_RATIO * median).count();
        all += runs.len();
    }
    outliers as f64 / all.max(1) as f64
}
