//! Notices when runs fall into a fast and a slow group, as they do when a clock changes.

use serde::Serialize;

use super::stats::sorted;

/// Fewer runs than this, or than this share of them, are outliers and no regime.
const FEWEST_RUNS: usize = 4;
const SMALLEST_SHARE: f64 = 0.15;
/// The slow group's median is at least this many times the fast one's.
const SMALLEST_RATIO: f64 = 1.2;
/// The empty gap between the groups is at least this many times the wider one's interquartile range.
const SMALLEST_GAP: f64 = 3.0;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Regimes {
    /// The median of the fast runs.
    pub fast: f64,
    pub slow: f64,
    pub fast_runs: usize,
    pub slow_runs: usize,
}

impl Regimes {
    pub fn find(values: &[f64]) -> Option<Self> {
        let values = sorted(values);
        let fewest = FEWEST_RUNS.max((SMALLEST_SHARE * values.len() as f64).ceil() as usize);
        // A run that the change fell into lies between the groups, so a few may stand in the gap.
        let strays = values.len() / 20;
        let gap = |split: usize| values[split + strays] / values[split - 1 - strays];
        let splits = (fewest..=values.len().checked_sub(fewest)?).filter(|&split| values[split - 1 - strays] > 0.0);
        let split = splits.max_by(|&a, &b| {
            let step = |split: usize| gap(split) * values[split] / values[split - 1];
            step(a).total_cmp(&step(b))
        })?;
        let (fast, slow) = values.split_at(split);
        let spread = |group: &[f64]| (group[group.len() * 3 / 4] / group[group.len() / 4]).ln();
        let median = |group: &[f64]| group[group.len() / 2].midpoint(group[(group.len() - 1) / 2]);
        let found = Self { fast: median(fast), slow: median(slow), fast_runs: fast.len(), slow_runs: slow.len() };
        let stand_apart = gap(split).ln() >= SMALLEST_GAP * spread(fast).max(spread(slow));
        (stand_apart && found.slow >= SMALLEST_RATIO * found.fast).then_some(found)
    }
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
