//! Which encoding each element of a tensor has.

use std::ops::Range;

use qnnscope_core::model::{Affine, Shape};
use qnnscope_core::quant::Channels;

use crate::error::{Error, Result};
use crate::text::{counted, grouped};

/// Encodings that take turns, each for `run` elements.
pub(super) struct Turns {
    encodings: Vec<Affine>,
    run: u64,
    band: Option<Band>,
}

/// Where channels come last, blocks lie across the rows: each band of rows has its own encodings.
#[derive(Clone, Copy)]
struct Band {
    encodings: usize,
    elements: u64,
}

impl Turns {
    pub(super) fn same(encoding: Affine) -> Self {
        Self { encodings: vec![encoding], run: u64::MAX, band: None }
    }

    pub(super) fn bands(&self) -> Result<Bands<'_>> {
        let band = self.band.unwrap_or(Band { encodings: self.encodings.len(), elements: u64::MAX });
        let channels = self.encodings.chunks(band.encodings.max(1)).map(|encodings| Channels::new(encodings, self.run));
        let channels = channels.collect::<qnnscope_core::Result<_>>().map_err(Error::usage)?;
        Ok(Bands { channels, elements: band.elements.max(1) })
    }
}

/// [`Turns`] whose scales were found usable.
pub(super) struct Bands<'a> {
    channels: Vec<Channels<'a>>,
    elements: u64,
}

impl<'a> Bands<'a> {
    /// Cuts the `len` elements from `first` on where the bands meet.
    pub(super) fn parts(&self, first: u64, len: usize) -> impl Iterator<Item = (Range<usize>, Channels<'a>)> {
        let end = first + len as u64;
        (first / self.elements..end.div_ceil(self.elements)).map(move |band| {
            let from = first.max(band * self.elements);
            let to = end.min((band + 1).saturating_mul(self.elements));
            ((from - first) as usize..(to - first) as usize, self.channels[band as usize].starting_at(from))
        })
    }
}

/// A tensor seen as `outer × channels × inner`.
pub(super) struct ChannelAxis {
    outer: u64,
    channels: usize,
    inner: u64,
    is_matrix: bool,
}

impl ChannelAxis {
    pub(super) fn new(shape: Option<Shape>, axis: Option<isize>, channels: usize) -> Result<Self> {
        let scales = counted(channels, "scale");
        let (Some(shape), Some(axis)) = (shape, axis) else {
            return Err(Error::usage(format_args!(
                "there are {scales}, but the dimension that they run along is not known"
            ))
            .next("Give --axis, and --shape for a .raw file. A scale is written with a decimal point."));
        };
        let index = usize::try_from(if axis < 0 { axis + shape.len() as isize } else { axis }).ok();
        let Some(index) = index.filter(|&index| index < shape.len()) else {
            return Err(Error::usage(format_args!("the shape {shape} has no axis {axis}")).next("Axes count from 0."));
        };
        if shape[index] as usize != channels {
            return Err(Error::usage(format_args!(
                "axis {axis} of {shape} takes {} scales, not {channels}",
                grouped(shape[index])
            ))
            .next("Check --axis and the number of scales."));
        }
        let product = |dims: &[u32]| dims.iter().fold(1u64, |product, &dim| product.saturating_mul(dim.into()));
        let is_matrix = shape.iter().filter(|&&dim| dim > 1).count() <= 2;
        Ok(Self { outer: product(&shape[..index]), channels, inner: product(&shape[index + 1..]), is_matrix })
    }

    pub(super) fn channels(&self, channels: &[Affine]) -> Turns {
        Turns { encodings: channels.to_vec(), run: self.inner.max(1), band: None }
    }

    /// Takes the blocks of a weight matrix, given channel after channel.
    pub(super) fn blocks(&self, blocks: &[Affine]) -> Result<Turns> {
        let per_channel = blocks.len().checked_div(self.channels).unwrap_or(0);
        let weights = self.outer.saturating_mul(self.inner);
        if !self.is_matrix || per_channel == 0 || !weights.is_multiple_of(per_channel as u64) {
            return Err(Error::usage(
                "scales per block are applied only to a matrix, or a 1×1 convolution, that they divide",
            )
            .next("Check --shape against the tensor's own."));
        }
        let block = weights / per_channel as u64;
        if self.outer == 1 {
            return Ok(Turns { encodings: blocks.to_vec(), run: block, band: None });
        }
        let by_band =
            (0..per_channel).flat_map(|band| blocks.iter().skip(band).step_by(per_channel).take(self.channels));
        let band = Band { encodings: self.channels, elements: block.saturating_mul(self.channels as u64) };
        Ok(Turns { encodings: by_band.copied().collect(), run: 1, band: Some(band) })
    }
}
