/// The figures of one series of values.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Summary {
    /// How many values there are.
    pub count: u64,
    /// Their total.
    pub sum: f64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
    /// `sum / count`.
    pub mean: f64,
    /// The sample standard deviation, which divides by `count - 1`; 0 for one value.
    pub stddev: f64,
    /// Percentiles interpolate linearly between neighbouring values, as NumPy's do.
    pub median: f64,
    /// The 90th percentile.
    pub p90: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The most by which a percentile can be off, in the values' unit; 0 where they are exact.
    /// The other figures always are.
    pub percentile_error: f64,
}

impl Summary {
    /// The exact figures of values in rising order. Without values, all are 0.
    ///
    /// ```
    /// let summary = qnnscope_core::profile::Summary::of_sorted(&[10.0, 20.0, 30.0, 60.0]);
    /// assert_eq!((summary.mean, summary.median), (30.0, 25.0));
    /// ```
    pub fn of_sorted(values: &[f64]) -> Self {
        let mut moments = Moments::EMPTY;
        for &value in values {
            moments.push(value);
        }
        moments.summary(|rank| {
            let value = values.get(rank as usize).copied().unwrap_or_default();
            (value, value)
        })
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Moments {
    count: u64,
    /// Sums are taken around the first value, so that a small spread on a large mean is not lost.
    origin: f64,
    sum: f64,
    sum_of_squares: f64,
    min: f64,
    max: f64,
}

impl Moments {
    pub(super) const EMPTY: Self = Self { count: 0, origin: 0.0, sum: 0.0, sum_of_squares: 0.0, min: 0.0, max: 0.0 };

    #[inline]
    pub(super) fn push(&mut self, value: f64) {
        if self.count == 0 {
            self.origin = value;
            self.min = value;
            self.max = value;
        }
        let distance = value - self.origin;
        self.count += 1;
        self.sum += distance;
        self.sum_of_squares += distance * distance;
        self.min = self.min.min(value);
        self.max = self.max.max(value);
    }

    /// `bounds` gives the least and the most that the value of a rank, counted from 0, can be.
    pub(super) fn summary(&self, bounds: impl Fn(u64) -> (f64, f64)) -> Summary {
        let Some(last) = self.count.checked_sub(1) else { return Summary::default() };
        let mut percentile_error = 0.0f64;
        let mut ranked = |rank: u64| {
            let (low, high) = bounds(rank.min(last));
            let low = low.max(self.min);
            let high = high.min(self.max);
            percentile_error = percentile_error.max((high - low) / 2.0);
            low + (high - low) / 2.0
        };
        let mut percentile = |fraction: f64| {
            let position = fraction * last as f64;
            let rank = position as u64;
            let below = ranked(rank);
            below + (ranked(rank + 1) - below) * (position - rank as f64)
        };
        let median = percentile(0.5);
        let p90 = percentile(0.9);
        let p99 = percentile(0.99);
        let Self { min, max, .. } = *self;
        let count = self.count as f64;
        let sum = self.sum + self.origin * count;
        let variance = (self.sum_of_squares - self.sum * self.sum / count).max(0.0) / (count - 1.0).max(1.0);
        let stddev = libm::sqrt(variance);
        Summary { count: self.count, sum, min, max, mean: sum / count, stddev, median, p90, p99, percentile_error }
    }
}
