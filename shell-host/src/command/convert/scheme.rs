//! How one tensor's codes stand for real values, whatever the kind of its encoding.

use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::model::graph::Encoding;
use qnnscope_core::model::{Affine, DataType, Samples, Shape, Storage};
use qnnscope_core::quant::{self, Quantizer, Rounding};

use super::turns::{Bands, ChannelAxis, Turns};

pub(super) struct Scheme {
    pub(super) data_type: DataType,
    pub(super) storage: Storage,
    pub(super) shape: Option<Shape>,
    pub(super) encoding: Encoding,
    /// Fewer than the type's, for weights that use a part of each byte.
    bits: u32,
    /// `None` for floats and plain integers.
    turns: Option<Turns>,
}

impl Scheme {
    /// `axis` overrides the encoding's own.
    pub(super) fn new(
        data_type: DataType,
        shape: Option<Shape>,
        encoding: Encoding,
        axis: Option<isize>,
    ) -> Result<Self> {
        let storage =
            data_type.storage().ok_or_else(|| Error::usage(format_args!("data type {data_type} is not supported")))?;
        let locate = |own: &Option<usize>, count| ChannelAxis::new(shape, axis.or(own.map(|own| own as isize)), count);
        let (turns, bits) = match &encoding {
            _ if data_type.is_float() => (None, 0),
            Encoding::None if !data_type.is_fixed_point() => (None, 0),
            Encoding::None | Encoding::Unknown(_) => {
                return Err(Error::usage(format_args!("the scale of these {data_type} codes is not known")).next(
                    "Give --scale and --offset, or a --graph that holds the scales of --tensor, such as its DLC.",
                ));
            }
            Encoding::PerTensor { affine, bits } => (Some(Turns::same(*affine)), *bits),
            Encoding::PerChannel { axis, channels, bits } => {
                (Some(locate(axis, channels.len())?.channels(channels)), *bits)
            }
            Encoding::PerBlock { axis, blocks_per_channel, blocks, bits } => {
                (Some(locate(axis, blocks.len() / blocks_per_channel.max(&1))?.blocks(blocks)?), *bits)
            }
            Encoding::Lpbq { axis, channels, multipliers, bits } => {
                (Some(locate(axis, channels.len())?.blocks(&expand(channels, multipliers))?), *bits)
            }
        };
        let bits = if (1..data_type.bits()).contains(&bits) { bits } else { data_type.bits() };
        Ok(Self { data_type, storage, shape, encoding, bits, turns })
    }

    /// Whether the codes are floats or plain integers.
    pub(super) fn is_cast(&self) -> bool {
        self.turns.is_none()
    }

    /// The lowest and the highest code.
    pub(super) fn code_range(&self) -> Option<(i64, i64)> {
        let spare = self.data_type.bits() - self.bits;
        self.data_type.code_range().map(|(low, high)| (low >> spare, high >> spare))
    }

    pub(super) fn codec(&self, rounding: Rounding) -> Result<Codec<'_>> {
        let whole = Quantizer::new(self.data_type, rounding);
        let quantizer = self.code_range().map_or(whole, |(low, high)| whole?.within(low, high));
        let bands = self.turns.as_ref().map(Turns::bands).transpose()?;
        Ok(Codec { scheme: self, quantizer: quantizer.map_err(Error::usage)?, bands })
    }
}

impl std::fmt::Display for Scheme {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.is_cast() {
            true => write!(f, "{}", self.data_type),
            false => write!(f, "{} ({})", self.data_type, self.encoding),
        }
    }
}

/// Converts the chunk that starts at element `first`. Buffers must fit the chunk.
pub(super) struct Codec<'a> {
    scheme: &'a Scheme,
    quantizer: Quantizer,
    bands: Option<Bands<'a>>,
}

impl Codec<'_> {
    pub(super) fn quantize(&self, first: u64, values: &[f32], codes: &mut [u8]) -> Result<()> {
        let size = self.scheme.storage.size();
        match &self.bands {
            Some(bands) => bands.parts(first, values.len()).try_for_each(|(part, channels)| {
                self.quantizer.quantize_channels(
                    &values[part.clone()],
                    channels,
                    &mut codes[part.start * size..part.end * size],
                )
            }),
            None => self.quantizer.quantize(values, None, codes),
        }
        .map_err(Error::usage)
    }

    pub(super) fn dequantize(&self, first: u64, codes: &[u8], values: &mut [f32]) -> Result<()> {
        let Scheme { data_type, storage, bits, .. } = *self.scheme;
        let mut codes = std::borrow::Cow::from(codes);
        if storage == Storage::I8 && bits < 8 {
            quant::extend_signs(codes.to_mut(), bits);
        }
        let codes = Samples::new(&codes, data_type, None).map_err(Error::usage)?;
        match &self.bands {
            Some(bands) => bands.parts(first, values.len()).try_for_each(|(part, channels)| {
                quant::dequantize_channels(codes.slice(part.start, part.len()), channels, &mut values[part])
            }),
            None => quant::dequantize(codes, values),
        }
        .map_err(Error::usage)
    }
}

/// The scale that the NPU uses for each block.
fn expand(channels: &[Affine], multipliers: &[u8]) -> Vec<Affine> {
    let rows = channels.iter().zip(multipliers.chunks((multipliers.len() / channels.len().max(1)).max(1)));
    rows.flat_map(|(channel, row)| {
        row.iter().map(|&times| Affine { scale: channel.scale * f32::from(times), ..*channel })
    })
    .collect()
}
