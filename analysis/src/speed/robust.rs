//! Estimates that outliers do not move, with intervals that assume no shape of distribution.

use serde::Serialize;

use super::critical;
use super::stats::sorted;
use crate::report::Real;

/// A value with its 95 % interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// The interval runs between two of the values. Below six values it is their whole range, which
/// covers less than 95 %. Without values, all is 0.
pub fn median(values: &[f64]) -> Estimate {
    let values = sorted(values);
    let Some(last) = values.len().checked_sub(1) else { return Estimate { value: 0.0, low: 0.0, high: 0.0 } };
    // The chance that exactly `below` values lie under the true median, kept as a logarithm.
    let (mut below, mut chance, mut tail) = (0, -(values.len() as f64) * std::f64::consts::LN_2, 0.0);
    while tail + chance.exp() <= 0.025 {
        tail += chance.exp();
        chance += ((values.len() - below) as f64 / (below + 1) as f64).ln();
        below += 1;
    }
    let outside = below.saturating_sub(1);
    Estimate { value: middle(&values), low: values[outside], high: values[last - outside] }
}

fn middle(sorted: &[f64]) -> f64 {
    sorted.get(sorted.len() / 2).map_or(0.0, |upper| upper.midpoint(sorted[(sorted.len() - 1) / 2]))
}

/// How one series of times compares with another.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Change {
    /// The medians.
    pub base: f64,
    pub new: f64,
    /// The median of new ÷ base over all pairs of runs (Hodges and Lehmann's estimate).
    pub ratio: Real,
    /// The ratio's interval: from 0 to infinity where the runs are too few for any.
    pub low: Real,
    pub high: Real,
    /// Whether the interval leaves out 1.
    pub significant: bool,
}

/// Stands for the logarithm of 0, so that 0 against 0 is no change.
const LOG_OF_ZERO: f64 = -1e4;

impl Change {
    /// The interval misses the true ratio with a chance of at most `alpha`.
    pub fn between(base: &[f64], new: &[f64], alpha: f64) -> Self {
        let (base, new) = (sorted(base), sorted(new));
        let logs = |values: &[f64]| values.iter().map(|value| value.ln().max(LOG_OF_ZERO)).collect();
        let pairs = Pairs { base: logs(&base), new: logs(&new) };
        let count = base.len() * new.len();
        let shift = if count == 0 { 0.0 } else { pairs.ranked((count - 1) / 2).midpoint(pairs.ranked(count / 2)) };
        let (low, high) = match critical::pairs_outside(base.len(), new.len(), alpha) {
            Some(outside) => (pairs.ranked(outside), pairs.ranked(count - 1 - outside)),
            None => pairs.normal_interval(shift, alpha),
        };
        let [ratio, low, high] = [shift, low, high].map(|log| Real(log.exp()));
        Self { base: middle(&base), new: middle(&new), ratio, low, high, significant: low.0 > 1.0 || high.0 < 1.0 }
    }

    /// The smallest slowdown, as a fraction, that runs as noisy as these would show.
    pub fn smallest_visible(&self) -> f64 {
        if self.low.0 > 0.0 && self.ratio.0.is_finite() { self.ratio.0 / self.low.0 - 1.0 } else { f64::INFINITY }
    }
}

/// Logarithms, in rising order.
struct Pairs {
    base: Vec<f64>,
    new: Vec<f64>,
}

impl Pairs {
    /// The difference of this rank among all of new − base, found without listing them.
    fn ranked(&self, rank: usize) -> f64 {
        let (mut low, mut high) =
            (self.new[0] - self.base[self.base.len() - 1], self.new[self.new.len() - 1] - self.base[0]);
        while low < high {
            let probe = Some(low.midpoint(high)).filter(|&probe| probe < high).unwrap_or(low);
            let (count, below, above) = self.around(probe);
            if count > rank { high = below } else { low = above }
        }
        low
    }

    /// How many differences are at most `probe`, the largest of those, and the smallest of the rest.
    fn around(&self, probe: f64) -> (usize, f64, f64) {
        let (mut count, mut below, mut above, mut taken) = (0, f64::MIN, f64::MAX, 0);
        for base in &self.base {
            while self.new.get(taken).is_some_and(|new| new - base <= probe) {
                taken += 1;
            }
            count += taken;
            below = self.new[..taken].last().map_or(below, |new| below.max(new - base));
            above = self.new.get(taken).map_or(above, |new| above.min(new - base));
        }
        (count, below, above)
    }

    /// For runs so few that even all of one side above all of the other could be chance. Student's
    /// interval then still shows a change that dwarfs the noise; it takes the cautious degrees of
    /// freedom, and is widened to hold every pair.
    fn normal_interval(&self, shift: f64, alpha: f64) -> (f64, f64) {
        let Some(freedom) = self.base.len().min(self.new.len()).checked_sub(1).filter(|&freedom| freedom > 0) else {
            return (f64::NEG_INFINITY, f64::INFINITY);
        };
        let variance_of_mean = |logs: &[f64]| {
            let (count, mean) = (logs.len() as f64, logs.iter().sum::<f64>() / logs.len() as f64);
            logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / (count * (count - 1.0))
        };
        let reach = critical::student_quantile(freedom, alpha)
            * (variance_of_mean(&self.base) + variance_of_mean(&self.new)).sqrt();
        ((shift - reach).min(self.ranked(0)), (shift + reach).max(self.ranked(self.base.len() * self.new.len() - 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_equal_the_printed_tables() {
        let ranks = [
            (3, 3, None),
            (4, 4, Some(0)),
            (5, 5, Some(2)),
            (10, 10, Some(23)),
            (8, 15, Some(29)),
            (20, 20, Some(127)),
        ];
        for (base, new, outside) in ranks {
            assert_eq!(critical::pairs_outside(base, new, 0.05), outside, "{base} and {new}");
        }
        for (freedom, size) in [(1, 12.706), (2, 4.303), (3, 3.182), (4, 2.776), (9, 2.262)] {
            assert!((critical::student_quantile(freedom, 0.05) - size).abs() < 1e-3, "{freedom}");
        }
        let hundred: Vec<f64> = (1..=100).map(f64::from).collect();
        assert_eq!(median(&hundred), Estimate { value: 50.5, low: 40.0, high: 61.0 });
    }

    #[test]
    fn a_ranked_difference_equals_the_one_in_the_full_list() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..100 {
            let mut side =
                || sorted(&(0..random.usize(1..9)).map(|_| f64::from(random.u8(..12)) / 7.0).collect::<Vec<_>>());
            let pairs = Pairs { base: side(), new: side() };
            let mut all: Vec<f64> =
                pairs.base.iter().flat_map(|base| pairs.new.iter().map(move |new| new - base)).collect();
            all.sort_by(f64::total_cmp);
            assert_eq!((0..all.len()).map(|rank| pairs.ranked(rank)).collect::<Vec<_>>(), all);
        }
    }

    #[test]
    fn intervals_cover_the_true_ratio_despite_outliers() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut runs = |level: f64| -> Vec<f64> {
            (0..15).map(|_| level * (1.0 + 0.1 * random.f64()) * if random.u8(..10) == 0 { 4.0 } else { 1.0 }).collect()
        };
        let changes: Vec<Change> = (0..400).map(|_| Change::between(&runs(100.0), &runs(130.0), 0.05)).collect();
        assert!(changes.iter().filter(|change| (change.low.0..=change.high.0).contains(&1.3)).count() >= 370);
        assert!(changes.iter().filter(|change| change.significant).count() >= 340);
    }

    #[test]
    fn zeros_and_single_runs_claim_no_more_than_they_show() {
        let unchanged = Change::between(&[0.0; 9], &[0.0; 9], 0.05);
        assert_eq!((unchanged.ratio, unchanged.significant), (Real(1.0), false));
        assert_eq!(Change::between(&[0.0; 9], &[5.0; 9], 0.05).ratio, Real(f64::INFINITY));
        let single = Change::between(&[100.0], &[900.0], 0.05);
        assert_eq!((single.significant, single.smallest_visible()), (false, f64::INFINITY));
    }
}
