//! Quantization, both ways, bit for bit as ONNX Runtime, PyTorch and ExecuTorch do it.
//!
//! Every function takes a chunk of any size, so a tensor can be streamed.
//!
//! ```
//! use qnnscope_core::model::{Affine, DataType, Samples};
//! use qnnscope_core::quant::{Rounding, dequantize, quantize};
//!
//! let encoding = Some(Affine { scale: 0.5, offset: -128 });
//! let (mut codes, mut values) = ([0; 3], [0.0; 3]);
//! quantize(&[-1.1, 0.0, 99.0], DataType::UFIXED8, encoding, Rounding::default(), &mut codes)?;
//! assert_eq!(codes, [126, 128, 255]);
//! dequantize(Samples::new(&codes, DataType::UFIXED8, encoding)?, &mut values)?;
//! assert_eq!(values, [-1.0, 0.0, 63.5]);
//! # Ok::<(), qnnscope_core::Error>(())
//! ```

mod channels;
mod low_bits;
mod quantizer;
pub mod torch;
mod transpose;

pub use channels::Channels;
pub use low_bits::{extend_signs, lpbq, mask_codes};
pub use quantizer::{Quantizer, Rounding};
pub use transpose::{Tile, Tiles, Transpose};

use crate::kernel::{self, Spread};
use crate::model::{Affine, DataType, Samples};
use crate::{Error, Result};

/// Stores `values` as `data_type` in `out`, which must be exactly large enough. See [`Quantizer`].
pub fn quantize(
    values: &[f32],
    data_type: DataType,
    encoding: Option<Affine>,
    rounding: Rounding,
    out: &mut [u8],
) -> Result<()> {
    Quantizer::new(data_type, rounding)?.quantize(values, encoding, out)
}

/// Writes the real values of `samples`, of any type, to `out`, which must be just as long.
pub fn dequantize(samples: Samples<'_>, out: &mut [f32]) -> Result<()> {
    fits(samples.len(), out.len())?;
    dequantizer_for(out)(samples, Spread::Same(samples.encoding()), out);
    Ok(())
}

/// As [`dequantize`], with an encoding for each channel in place of the samples' own.
pub fn dequantize_channels(codes: Samples<'_>, channels: Channels<'_>, out: &mut [f32]) -> Result<()> {
    fits(codes.len(), out.len())?;
    let dequantize_run = dequantizer_for(out);
    channels.for_each_run(out.len(), &mut |run, spread| {
        dequantize_run(codes.slice(run.start, run.len()), spread, out.get_mut(run).unwrap_or_default());
    });
    Ok(())
}

fn dequantizer_for(out: &[f32]) -> fn(Samples<'_>, Spread<'_>, &mut [f32]) {
    /// The start of an output this large has left the cache before its end is written.
    const UNCACHED_BYTES: u64 = 64 << 20;
    if size_of_val(out) as u64 >= UNCACHED_BYTES { kernel::dequantize_past_cache } else { kernel::dequantize }
}

fn fits(expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::LengthMismatch { expected, found }) }
}

fn check_scale(scale: f32) -> Result<()> {
    let is_usable = scale > 0.0 && scale.is_finite();
    if is_usable { Ok(()) } else { Err(Error::Invalid { what: "a scale must be finite and above zero" }) }
}
