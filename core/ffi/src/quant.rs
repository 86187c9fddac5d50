//! Quantizing and dequantizing.

use core::ffi::c_void;
use core::mem::offset_of;

use qnnscope_core::Error::{Invalid, Unsupported};
use qnnscope_core::Result;
use qnnscope_core::model::{Affine, DataType, Samples};
use qnnscope_core::quant::{self, Channels, Quantizer};

use crate::error::{Error, Status, report};
use crate::memory::{Growing, items, items_mut};

/// `real = (stored + offset) * scale`, laid out as `Qnn_ScaleOffset_t`. The offset is **minus** the zero point of
/// ONNX and PyTorch.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Encoding {
    pub scale: f32,
    pub offset: i32,
}

// A caller's array of these is read in place as the core's type.
const _: () = assert!(size_of::<Encoding>() == size_of::<Affine>());
const _: () = assert!(offset_of!(Encoding, offset) == offset_of!(Affine, offset));

/// The order of operations from a value to its code. All round half to even.
#[repr(u32)]
pub enum Rounding {
    /// As ONNX's `QuantizeLinear`.
    Onnx = 0,
    /// As PyTorch's `quantize_per_tensor`.
    Torch = 1,
    /// As ExecuTorch's QNN backend stores constants.
    Executorch = 2,
}

/// How a tensor's elements are stored.
#[repr(C)]
pub struct Format {
    pub size: u32,
    /// A `Qnn_DataType_t`, such as 0x408 for `UFIXED_POINT_8`. Types of under 8 bits take a byte an element.
    pub data_type: u32,
    /// None for floats and plain integers, one for the whole tensor, or one for each channel or block.
    pub encodings: *const Encoding,
    pub encoding_count: usize,
    /// With several encodings, each covers this many elements in a row, and after the last comes the first again.
    /// For channels, that is the product of the dimensions after their axis.
    pub run: u64,
}

// SAFETY: it holds only numbers and raw pointers.
unsafe impl Growing for Format {}

/// A [`Format`] that has been checked.
#[derive(Clone, Copy)]
pub(crate) struct Stored {
    pub(crate) data_type: DataType,
    pub(crate) encoding: Option<Affine>,
    element_size: usize,
}

impl Stored {
    /// Also gives the encodings where there are several.
    ///
    /// # Safety
    /// `format` follows the header's rules, and its encodings outlive `'a`.
    pub(crate) unsafe fn read<'a>(format: *const Format) -> Result<(Self, Option<Channels<'a>>)> {
        // SAFETY: the caller's promise.
        let format = unsafe { Format::read(format)? };
        // SAFETY: the caller's promise, and the two types have one layout.
        let encodings = unsafe { items(format.encodings.cast::<Affine>(), format.encoding_count)? };
        let data_type = DataType(format.data_type);
        let storage = data_type.storage().ok_or(Unsupported { what: "data type", found: data_type.0.into() })?;
        let (encoding, channels) = match encodings {
            _ if data_type.is_float() => (None, None),
            [] if data_type.is_fixed_point() => return Err(Invalid { what: "a fixed-point type needs an encoding" }),
            [] => (None, None),
            &[one] => {
                // Making channels of it checks the scale.
                Channels::new(encodings, 1)?;
                (Some(one), None)
            }
            _ => (None, Some(Channels::new(encodings, format.run)?)),
        };
        Ok((Self { data_type, encoding, element_size: storage.size() }, channels))
    }

    /// # Safety
    /// `elements` is null, or points at `count` elements that stay unchanged for `'a`.
    pub(crate) unsafe fn samples<'a>(&self, elements: *const c_void, count: usize) -> Result<Samples<'a>> {
        // SAFETY: the caller's promise.
        Samples::new(unsafe { items(elements.cast(), self.bytes(count))? }, self.data_type, self.encoding)
    }

    fn bytes(&self, count: usize) -> usize {
        count.saturating_mul(self.element_size)
    }
}

/// Stores `count` values as elements of `format`. Integers saturate, and NaN becomes the lowest code.
///
/// `rounding` is a `QnnscopeRounding`. `first` is the chunk's place in its tensor, which matters only with several
/// encodings. The two arrays must not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_quantize(
    format: *const Format,
    rounding: u32,
    first: u64,
    values: *const f32,
    elements: *mut c_void,
    count: usize,
    error: Option<&mut Error>,
) -> Status {
    const ROUNDINGS: [(Rounding, quant::Rounding); 3] = [
        (Rounding::Onnx, quant::Rounding::Onnx),
        (Rounding::Torch, quant::Rounding::Torch),
        (Rounding::Executorch, quant::Rounding::ExecuTorch),
    ];
    report(error, || {
        let known = ROUNDINGS.into_iter().find_map(|(code, known)| (code as u32 == rounding).then_some(known));
        let rounding = known.ok_or(Unsupported { what: "rounding", found: rounding.into() })?;
        // SAFETY: the header's rules.
        let (stored, channels) = unsafe { Stored::read(format)? };
        // SAFETY: the header's rules, and the arrays do not overlap.
        let values = unsafe { items(values, count)? };
        // SAFETY: likewise.
        let out = unsafe { items_mut(elements.cast(), stored.bytes(count))? };
        let quantizer = Quantizer::new(stored.data_type, rounding)?;
        match channels {
            Some(channels) => quantizer.quantize_channels(values, channels.starting_at(first), out),
            None => quantizer.quantize(values, stored.encoding, out),
        }
    })
}

/// Writes the real values of `count` elements of `format`. `first` is as for `qnnscope_quantize`, and the two arrays
/// must not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_dequantize(
    format: *const Format,
    first: u64,
    elements: *const c_void,
    values: *mut f32,
    count: usize,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        // SAFETY: the header's rules.
        let (stored, channels) = unsafe { Stored::read(format)? };
        // SAFETY: the header's rules, and the arrays do not overlap.
        let samples = unsafe { stored.samples(elements, count)? };
        // SAFETY: likewise.
        let out = unsafe { items_mut(values, count)? };
        match channels {
            Some(channels) => quant::dequantize_channels(samples, channels.starting_at(first), out),
            None => quant::dequantize(samples, out),
        }
    })
}
