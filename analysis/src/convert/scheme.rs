//! How one tensor's codes stand for real values, whatever the kind of its encoding.

use qnnscope_core::model::{DataType, Samples, Shape, Storage};
use qnnscope_core::quant::{self, Quantizer, Rounding};

use super::turns::{Bands, ChannelAxis, Turns};
use crate::error::{Error, Result};
use crate::model::graph::Encoding;

pub(crate) struct Scheme {
    pub data_type: DataType,
    pub storage: Storage,
    pub shape: Option<Shape>,
    pub encoding: Encoding,
    /// Fewer than the type's, for weights that use a part of each byte.
    bits: u32,
    /// `None` for floats and plain integers.
    turns: Option<Turns>,
}

impl Scheme {
    /// `axis` overrides the encoding's own.
    pub(crate) fn new(
        data_type: DataType,
        shape: Option<Shape>,
        encoding: Encoding,
        axis: Option<isize>,
    ) -> Result<Self> {
        let Some(storage) = data_type.storage() else {
            return Err(Error::usage(format_args!("data type {data_type} is not supported")));
        };
        let is_cast = data_type.is_float() || (encoding == Encoding::None && !data_type.is_fixed_point());
        let mut scheme = Self { data_type, storage, shape, encoding, bits: data_type.bits(), turns: None };
        if !is_cast {
            scheme.turns = Some(scheme.turns_along(axis)?);
            if let Some(bits) = scheme.encoding.bits()
                && (1..data_type.bits()).contains(&bits)
            {
                scheme.bits = bits;
            }
        }
        Ok(scheme)
    }

    fn turns_along(&self, stated_axis: Option<isize>) -> Result<Turns> {
        let locate = |own_axis: &Option<usize>, channels: usize| {
            let axis = stated_axis.or(own_axis.map(|axis| axis as isize));
            ChannelAxis::new(self.shape, axis, channels)
        };
        match &self.encoding {
            Encoding::None | Encoding::Unknown(_) => {
                Err(Error::usage(format_args!("the scale of these {} codes is not known", self.data_type)).next(
                    "Give --scale and --offset, or a --graph that holds the scales of --tensor, such as its DLC.",
                ))
            }
            Encoding::PerTensor { affine, .. } => Ok(Turns::same(*affine)),
            Encoding::PerChannel { axis, channels, .. } => Ok(locate(axis, channels.len())?.channels(channels)),
            Encoding::PerBlock { axis, blocks_per_channel, blocks, .. } => {
                locate(axis, blocks.len() / blocks_per_channel.max(&1))?.blocks(blocks)
            }
            Encoding::Lpbq { axis, channels, .. } => {
                locate(axis, channels.len())?.blocks(&self.encoding.applied_affines())
            }
        }
    }

    /// Whether the codes are floats or plain integers.
    pub(crate) fn is_cast(&self) -> bool {
        self.turns.is_none()
    }

    /// The lowest and the highest code.
    pub(crate) fn code_range(&self) -> Option<(i64, i64)> {
        let spare = self.data_type.bits() - self.bits;
        self.data_type.code_range().map(|(low, high)| (low >> spare, high >> spare))
    }

    pub(crate) fn codec(&self, rounding: Rounding) -> Result<Codec<'_>> {
        let bands = self.turns.as_ref().map(Turns::bands).transpose()?;
        let mut quantizer = Quantizer::new(self.data_type, rounding).map_err(Error::usage)?;
        if let Some((lowest, highest)) = self.code_range() {
            quantizer = quantizer.within(lowest, highest).map_err(Error::usage)?;
        }
        Ok(Codec { scheme: self, quantizer, bands })
    }
}

/// Converts the chunk that starts at element `first`. Buffers must fit the chunk.
pub(crate) struct Codec<'a> {
    scheme: &'a Scheme,
    quantizer: Quantizer,
    bands: Option<Bands<'a>>,
}

impl Codec<'_> {
    pub(crate) fn quantize(&self, first: u64, values: &[f32], codes: &mut [u8]) -> Result<()> {
        let Some(bands) = &self.bands else {
            return self.quantizer.quantize(values, None, codes).map_err(Error::usage);
        };
        let size = self.scheme.storage.size();
        for (part, channels) in bands.parts(first, values.len()) {
            let codes = &mut codes[part.start * size..part.end * size];
            self.quantizer.quantize_channels(&values[part], channels, codes).map_err(Error::usage)?;
        }
        Ok(())
    }

    pub(crate) fn dequantize(&self, first: u64, codes: &[u8], values: &mut [f32]) -> Result<()> {
        let Scheme { data_type, storage, bits, .. } = *self.scheme;
        let mut codes = std::borrow::Cow::from(codes);
        if storage == Storage::I8 && bits < 8 {
            quant::extend_signs(codes.to_mut(), bits);
        }
        let codes = Samples::new(&codes, data_type, None).map_err(Error::usage)?;
        let Some(bands) = &self.bands else {
            return quant::dequantize(codes, values).map_err(Error::usage);
        };
        for (part, channels) in bands.parts(first, values.len()) {
            quant::dequantize_channels(codes.slice(part.start, part.len()), channels, &mut values[part])
                .map_err(Error::usage)?;
        }
        Ok(())
    }
}
