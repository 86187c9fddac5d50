//! A finished histogram, as a record keeps it.

use std::fmt::Write;

use qnnscope_core::evidence::Histogram;

/// A [`Histogram`] that counts no more, in about a quarter of its room.
#[derive(Debug)]
pub struct Distribution {
    pub low: f32,
    pub high: f32,
    pub reference: Counts,
    pub device: Counts,
}

/// One side's counts.
#[derive(Debug)]
pub struct Counts {
    /// Those of the bins, such as `,,3,1,`, with nothing for 0.
    pub text: Box<str>,
    pub total: u64,
}

impl Distribution {
    pub(super) fn new(histogram: &Histogram) -> Self {
        let Histogram { low, high, reference, device, .. } = histogram;
        Self { low: *low, high: *high, reference: Counts::new(reference), device: Counts::new(device) }
    }
}

impl Counts {
    fn new(counts: &[u64]) -> Self {
        let mut text = String::new();
        for &count in counts {
            if count > 0 {
                write!(text, "{count}").expect("it is memory");
            }
            text.push(',');
        }
        text.pop();
        Self { text: text.as_str().into(), total: counts.iter().copied().fold(0, u64::saturating_add) }
    }
}
