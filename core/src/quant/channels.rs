use core::num::NonZeroU64;
use core::ops::Range;

use super::check_scale;
use crate::kernel::{IDENTITY, SHORTEST_FAST_RUN, Spread};
use crate::model::Affine;
use crate::{Error, Result};

/// Encodings that take turns along a tensor: one for each channel, or for each block.
///
/// ```
/// use qnnscope_core::model::{Affine, DataType};
/// use qnnscope_core::quant::{Channels, Quantizer, Rounding};
///
/// let rows = [Affine { scale: 1.0, offset: 0 }, Affine { scale: 0.1, offset: 0 }];
/// let mut codes = [0; 4];
/// let quantizer = Quantizer::new(DataType::UFIXED8, Rounding::Onnx)?;
/// quantizer.quantize_channels(&[1.0, 2.0, 1.0, 2.0], Channels::along(&rows, &[2, 2], 0)?, &mut codes)?;
/// assert_eq!(codes, [1, 2, 10, 20]);
/// # Ok::<(), qnnscope_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Channels<'a> {
    encodings: &'a [Affine],
    run: NonZeroU64,
    first: u64,
}

impl<'a> Channels<'a> {
    /// Each encoding covers `run` elements in a row, and after the last comes the first again.
    pub fn new(encodings: &'a [Affine], run: u64) -> Result<Self> {
        let empty = Error::Invalid { what: "there are no channels, or they are empty" };
        let run = NonZeroU64::new(run).ok_or(empty)?;
        if encodings.is_empty() {
            return Err(empty);
        }
        for encoding in encodings {
            check_scale(encoding.scale)?;
        }
        Ok(Self { encodings, run, first: 0 })
    }

    /// One encoding for each index of `axis`.
    pub fn along(encodings: &'a [Affine], shape: &[u32], axis: usize) -> Result<Self> {
        let Some(&[count, ref inner @ ..]) = shape.get(axis..) else {
            return Err(Error::Invalid { what: "the shape has no such axis" });
        };
        super::fits(count as usize, encodings.len())?;
        Self::new(encodings, inner.iter().fold(1u64, |run, &dim| run.saturating_mul(dim.into())))
    }

    /// For the chunk that starts at element `first` of the tensor.
    pub fn starting_at(self, first: u64) -> Self {
        Self { first, ..self }
    }

    /// Cuts `len` elements into runs that a kernel can take at once.
    pub(super) fn for_each_run(self, len: usize, visit: &mut dyn FnMut(Range<usize>, Spread<'_>)) {
        let period = self.run.get().saturating_mul(self.encodings.len() as u64);
        if !(0..SHORTEST_FAST_RUN as u64).contains(&period) {
            return self.for_each_channel(len, visit);
        }
        // A few channels, such as an image's three, are written out several times over. As many
        // periods as a vector has lanes fill whole vectors.
        const LANES: usize = 8;
        let mut pattern = [IDENTITY; LANES * SHORTEST_FAST_RUN];
        let whole = pattern.len() - pattern.len().checked_rem(LANES * period as usize).unwrap_or(0);
        let pattern = pattern.get_mut(..whole.min(len)).unwrap_or_default();
        let each = self.encodings.iter().flat_map(|&encoding| core::iter::repeat_n(encoding, self.run.get() as usize));
        let phase = self.first.checked_rem(period).unwrap_or(0) as usize;
        for (slot, encoding) in pattern.iter_mut().zip(each.cycle().skip(phase)) {
            *slot = encoding;
        }
        Channels { encodings: pattern, run: NonZeroU64::MIN, first: 0 }.for_each_channel(len, visit);
    }

    fn for_each_channel(self, len: usize, visit: &mut dyn FnMut(Range<usize>, Spread<'_>)) {
        let mut channel = (self.first / self.run).checked_rem(self.encodings.len() as u64).unwrap_or(0) as usize;
        let mut start = 0;
        let mut left_in_run = self.run.get() - self.first % self.run;
        while start < len {
            let rest = self.encodings.get(channel..).unwrap_or_default();
            let (count, spread) = match self.run.get() {
                1 => (rest.len() as u64, Spread::Each(rest)),
                _ => (left_in_run, Spread::Same(rest.first().copied())),
            };
            let end = start + count.min((len - start) as u64) as usize;
            visit(start..end, spread);
            channel = if self.run.get() > 1 && rest.len() > 1 { channel + 1 } else { 0 };
            start = end;
            left_in_run = self.run.get();
        }
    }
}
