const BINS: usize = 64;

/// How many values of each side fall in each of 64 equal bins. The end bins also hold whatever lies
/// beyond them; NaN is left out.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Histogram {
    /// Where the first bin starts.
    pub low: f32,
    /// Where the last bin ends.
    pub high: f32,
    /// The reference's counts.
    pub reference: [u64; BINS],
    /// The device's counts.
    pub device: [u64; BINS],
}

impl Histogram {
    /// Empty bins from `low` to `high`.
    pub const fn new(low: f32, high: f32) -> Self {
        Self { low, high, reference: [0; BINS], device: [0; BINS] }
    }

    pub(super) fn add_reference(&mut self, values: &[f32]) {
        count(&mut self.reference, self.low, self.high, values);
    }

    pub(super) fn add_device(&mut self, values: &[f32]) {
        count(&mut self.device, self.low, self.high, values);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        let ours = self.reference.iter_mut().chain(&mut self.device);
        let theirs = other.reference.iter().chain(&other.device);
        for (ours, theirs) in ours.zip(theirs) {
            *ours = ours.saturating_add(*theirs);
        }
    }
}

fn count(bins: &mut [u64; BINS], low: f32, high: f32, values: &[f32]) {
    let per_unit = BINS as f32 / (high - low);
    for value in values.iter().filter(|value| !value.is_nan()) {
        // The cast saturates at 0.
        let index = ((value - low) * per_unit) as usize;
        if let Some(bin) = bins.get_mut(index.min(BINS - 1)) {
            *bin += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_bins_take_what_lies_beyond() {
        let mut histogram = Histogram::new(0.0, 64.0);
        histogram.add_reference(&[-5.0, 0.5, 1.5, 64.0, f32::INFINITY, f32::NAN]);
        let bins = histogram.reference;
        assert_eq!((bins[0], bins[1], bins[63], bins.iter().sum::<u64>()), (2, 1, 2, 5));
    }
}
