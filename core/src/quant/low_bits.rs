//! Weights of under 8 bits: their bytes, and their scales per block.

use super::{check_scale, fits};
use crate::{Error, Result};

fn spare_bits(bits: u32) -> u32 {
    8 - bits.clamp(1, 8)
}

/// Clears all but the low `bits` of each code, as `BW_*` encodings store them: −1 becomes `0x0F`.
pub fn mask_codes(codes: &mut [u8], bits: u32) {
    let mask = u8::MAX >> spare_bits(bits);
    for code in codes {
        *code &= mask;
    }
}

/// Undoes [`mask_codes`] for signed codes. Codes that were never masked stay as they are.
pub fn extend_signs(codes: &mut [u8], bits: u32) {
    let spare = spare_bits(bits);
    for code in codes {
        let at_the_top = (*code << spare).cast_signed();
        *code = (at_the_top >> spare).cast_unsigned();
    }
}

/// Turns the scales of one channel's blocks into LPBQ: returns the channel's scale, and writes for
/// each block the multiple of it, from 1 to 16, that the NPU will use.
///
/// Weights are not quantized again, so a block whose scale is under 1/16 of the largest is inflated.
///
/// ```
/// let mut multipliers = [0; 3];
/// assert_eq!(qnnscope_core::quant::lpbq(&[0.5, 2.0, 0.01], &mut multipliers)?, 0.125);
/// assert_eq!(multipliers, [4, 16, 1]);
/// # Ok::<(), qnnscope_core::Error>(())
/// ```
pub fn lpbq(block_scales: &[f32], multipliers: &mut [u8]) -> Result<f32> {
    const LARGEST: u8 = 16;
    fits(block_scales.len(), multipliers.len())?;
    for &scale in block_scales {
        check_scale(scale)?;
    }
    let largest =
        block_scales.iter().copied().reduce(f32::max).ok_or(Error::Invalid { what: "a channel has no blocks" })?;
    let channel_scale = largest / f32::from(LARGEST);
    check_scale(channel_scale)?;
    for (multiplier, scale) in multipliers.iter_mut().zip(block_scales) {
        *multiplier = (libm::rintf(scale / channel_scale) as u8).clamp(1, LARGEST);
    }
    Ok(channel_scale)
}
