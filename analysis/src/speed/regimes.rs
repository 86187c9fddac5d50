//! Notices when runs fall into a fast and a slow group, as they do when a clock changes.

use super::stats::{median_of_sorted, sorted};
use super::thresholds::{
    REGIME_FEWEST_RUNS, REGIME_RUNS_PER_STRAY, REGIME_SMALLEST_GAP, REGIME_SMALLEST_RATIO, REGIME_SMALLEST_SHARE,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Regimes {
    /// The median of the fast runs.
    pub fast: f64,
    pub slow: f64,
    pub fast_runs: usize,
    pub slow_runs: usize,
}

/// A place to cut sorted values in two.
struct Split {
    fast_runs: usize,
    /// The ratio of the values on its two sides, strays aside.
    gap: f64,
    /// The gap times the ratio of the two nearest values, which picks among the cuts that strays make alike.
    sharpness: f64,
}

impl Regimes {
    pub fn find(values: &[f64]) -> Option<Self> {
        let values = sorted(values);
        let split = sharpest_split(&values)?;
        let (fast, slow) = values.split_at(split.fast_runs);
        let found = Self {
            fast: median_of_sorted(fast),
            slow: median_of_sorted(slow),
            fast_runs: fast.len(),
            slow_runs: slow.len(),
        };
        let stand_apart = split.gap.ln() >= REGIME_SMALLEST_GAP * log_spread(fast).max(log_spread(slow));
        (stand_apart && found.slow >= REGIME_SMALLEST_RATIO * found.fast).then_some(found)
    }
}

/// Of those that leave enough runs on each side.
fn sharpest_split(sorted: &[f64]) -> Option<Split> {
    let fewest = REGIME_FEWEST_RUNS.max((REGIME_SMALLEST_SHARE * sorted.len() as f64).ceil() as usize);
    let most = sorted.len().checked_sub(fewest)?;
    let strays = sorted.len() / REGIME_RUNS_PER_STRAY;
    let mut best: Option<Split> = None;
    for fast_runs in fewest..=most {
        let below_the_gap = sorted[fast_runs - 1 - strays];
        if below_the_gap == 0.0 {
            continue;
        }
        let gap = sorted[fast_runs + strays] / below_the_gap;
        let sharpness = gap * sorted[fast_runs] / sorted[fast_runs - 1];
        if best.as_ref().is_none_or(|best| sharpness >= best.sharpness) {
            best = Some(Split { fast_runs, gap, sharpness });
        }
    }
    best
}

/// The interquartile range of the values' logarithms.
fn log_spread(sorted: &[f64]) -> f64 {
    (sorted[sorted.len() * 3 / 4] / sorted[sorted.len() / 4]).ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noisy(level: f64, runs: usize, random: &mut fastrand::Rng) -> Vec<f64> {
        (0..runs).map(|_| level * (1.0 + 0.05 * random.f64())).collect()
    }

    #[test]
    fn two_levels_are_regimes_but_outliers_and_wide_noise_are_not() {
        let random = &mut fastrand::Rng::with_seed(1);
        let two = Regimes::find(&[noisy(156.0, 9, random), noisy(400.0, 20, random)].concat()).unwrap();
        assert_eq!((two.fast_runs, two.slow_runs), (9, 20));
        assert_eq!(Regimes::find(&[noisy(156.0, 27, random), noisy(400.0, 2, random)].concat()), None);
        assert_eq!(Regimes::find(&[0.0; 30]), None);
        for runs in 30..300 {
            let wide: Vec<f64> = (0..runs).map(|_| 100.0 + 300.0 * random.f64()).collect();
            assert_eq!(Regimes::find(&wide), None);
        }
    }
}
