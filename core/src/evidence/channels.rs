use super::Grid;

/// One channel of the reference, measured in steps of the tensor's grid.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Channel {
    /// The largest magnitude.
    pub reach: f32,
    /// Σr².
    pub signal: f64,
    /// Σe² from rounding to the nearest code.
    pub rounding: f64,
}

impl Channel {
    /// Adds another record of the same channel.
    pub fn merge(&mut self, other: &Self) {
        self.reach = self.reach.max(other.reach);
        self.signal += other.signal;
        self.rounding += other.rounding;
    }

    #[inline]
    fn add(&mut self, grid: &Grid, value: f32) {
        if value.is_finite() {
            let steps = value / grid.step;
            let (_, between) = grid.losses(value);
            self.merge(&Self {
                reach: steps.abs(),
                signal: (steps * steps).into(),
                rounding: (between * between).into(),
            });
        }
    }
}

pub(super) fn add(channels: &mut [Channel], run: usize, first: usize, grid: &Grid, values: &[f32]) {
    if run == 0 || channels.is_empty() {
        return;
    }
    let mut index = first / run % channels.len();
    let mut left = run - first % run;
    for &value in values {
        if let Some(channel) = channels.get_mut(index) {
            channel.add(grid, value);
        }
        left -= 1;
        if left == 0 {
            index = if index + 1 == channels.len() { 0 } else { index + 1 };
            left = run;
        }
    }
}

/// A few channels that take most of the grid, and what that leaves the others.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Outliers {
    /// The widest channel.
    pub channel: usize,
    /// How many channels are outliers.
    pub count: usize,
    /// The widest channel's reach, in steps.
    pub reach: f32,
    /// The median channel's reach, in steps.
    pub typical_reach: f32,
    /// The rounding noise of the other channels, as a fraction of their signal.
    pub noise_of_the_rest: f64,
}

impl Outliers {
    /// A channel this many times wider than the median one is an outlier: it costs the others over two and
    /// a half bits.
    const RATIO: f32 = 6.0;

    /// `None` where no channel stands out. Channels that are all zero have no say.
    pub fn find(channels: &[Channel]) -> Option<Self> {
        let typical_reach = median_reach(channels);
        let is_outlier = |channel: &&Channel| channel.reach > Self::RATIO * typical_reach;
        let (channel, widest) = channels.iter().enumerate().max_by(|(_, a), (_, b)| a.reach.total_cmp(&b.reach))?;
        if !is_outlier(&widest) {
            return None;
        }
        let mut rest = Channel::default();
        for channel in channels {
            if !is_outlier(&channel) {
                rest.merge(channel);
            }
        }
        Some(Self {
            channel,
            count: channels.iter().filter(is_outlier).count(),
            reach: widest.reach,
            typical_reach,
            noise_of_the_rest: rest.rounding / rest.signal,
        })
    }
}

/// The lower median, by bisecting the bits: positive floats order as their bits do, and this
/// needs no room to sort in.
fn median_reach(channels: &[Channel]) -> f32 {
    let up_to =
        |bits: u32| channels.iter().filter(|channel| channel.reach > 0.0 && channel.reach.to_bits() <= bits).count();
    let mut low = 0;
    let mut high = f32::INFINITY.to_bits();
    let half = up_to(high).div_ceil(2);
    while low < high {
        let middle = low.midpoint(high);
        if up_to(middle) >= half { high = middle } else { low = middle + 1 }
    }
    f32::from_bits(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GRID: Grid = Grid { low: -128.0, high: 127.0, step: 1.0 };

    #[test]
    fn chunks_land_in_the_right_channels() {
        let values = [1.0, -2.0, 100.0, 3.0, 0.25, 0.25, 0.0, 0.0, 0.5, 0.0, -120.0, 0.0];
        let mut channels = [Channel::default(); 4];
        add(&mut channels, 2, 0, &GRID, &values[..5]);
        add(&mut channels, 2, 5, &GRID, &values[5..]);
        assert_eq!(channels.map(|channel| channel.reach), [2.0, 120.0, 0.25, 0.0]);

        let outliers = Outliers::find(&channels).unwrap();
        assert_eq!((outliers.channel, outliers.count, outliers.reach, outliers.typical_reach), (1, 1, 120.0, 2.0));
        assert_eq!(outliers.noise_of_the_rest, (0.125 + 0.25) / (5.0 + 0.125 + 0.25));
    }

    #[test]
    fn even_channels_have_no_outlier() {
        let channels = [1.0, 3.0, 5.0].map(|reach| Channel { reach, ..Channel::default() });
        assert_eq!([Outliers::find(&channels), Outliers::find(&[]), Outliers::find(&[Channel::default()])], [None; 3]);
    }
}
