use super::{Channels, check_scale, fits};
use crate::kernel::{self, Spread};
use crate::model::{Affine, DataType, Storage};
use crate::{Error, Result};

/// The order of operations from a value to its code. All round half to even, and up to 16 bits
/// they differ by at most one step, at or beside a tie.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Rounding {
    /// `round(x / scale) + zero_point`, as `QuantizeLinear`.
    #[default]
    Onnx,
    /// `round(x * (1 / scale)) + zero_point`, as PyTorch's `quantize_per_tensor`.
    Torch,
    /// `round(x / scale + zero_point)`, as ExecuTorch's QNN backend stores constants. That wraps
    /// around outside the range; this saturates.
    ExecuTorch,
}

/// Turns floats into one data type.
///
/// Integers saturate, and NaN becomes the lowest code. Without an encoding they are only rounded,
/// and a bool is true unless its value is zero. Float types ignore the encoding. Codes of under
/// 8 bits take a byte each, with the sign extended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Quantizer {
    pub(crate) data_type: DataType,
    pub(crate) storage: Storage,
    pub(crate) rounding: Rounding,
    pub(crate) lowest: i64,
    pub(crate) highest: i64,
}

impl Quantizer {
    /// Uses the type's whole range.
    pub fn new(data_type: DataType, rounding: Rounding) -> Result<Self> {
        let storage = data_type.storage().ok_or(Error::Unsupported { what: "data type", found: data_type.0.into() })?;
        let (lowest, highest) = data_type.code_range().unwrap_or((i64::MIN, i64::MAX));
        Ok(Self { data_type, storage, rounding, lowest, highest })
    }

    /// Saturates at these codes instead, such as −127 and 127 for symmetric weights.
    pub fn within(self, lowest: i64, highest: i64) -> Result<Self> {
        match self.data_type.code_range() {
            Some((low, high)) if low <= lowest && lowest <= highest && highest <= high => {
                Ok(Self { lowest, highest, ..self })
            }
            _ => Err(Error::Invalid { what: "the range of codes does not fit the data type" }),
        }
    }

    /// Stores `values` in `out`, which must be exactly large enough.
    pub fn quantize(&self, values: &[f32], encoding: Option<Affine>, out: &mut [u8]) -> Result<()> {
        fits(values.len().saturating_mul(self.storage.size()), out.len())?;
        if let Some(encoding) = encoding
            && !self.data_type.is_float()
        {
            check_scale(encoding.scale)?;
        }
        kernel::quantize(self, values, Spread::Same(encoding), out);
        Ok(())
    }

    /// The same, with an encoding for each channel.
    pub fn quantize_channels(&self, values: &[f32], channels: Channels<'_>, out: &mut [u8]) -> Result<()> {
        let size = self.storage.size();
        fits(values.len().saturating_mul(size), out.len())?;
        channels.for_each_run(values.len(), &mut |run, spread| {
            let out = out.get_mut(run.start * size..run.end * size).unwrap_or_default();
            kernel::quantize(self, values.get(run).unwrap_or_default(), spread, out);
        });
        Ok(())
    }
}
