//! The core's kernels behind a C interface, so that one process times them beside their peers, on
//! the very same buffers. `suite/library.py` is the other half.

use std::slice;

use qnnscope_core::compare::{Metric, Scores, Sums, Token, Tokens};
use qnnscope_core::evidence::{Evidence, Grid};
use qnnscope_core::model::{Affine, DataType, Samples};
use qnnscope_core::quant::{self, Channels, Quantizer, Rounding};

/// Floats, and as many codes with their encodings.
#[repr(C)]
pub struct Work {
    values: *mut f32,
    codes: *mut u8,
    len: usize,
    data_type: u32,
    encodings: &'static Vec<Affine>,
    /// Elements in a row that share a channel.
    run: u64,
}

impl Work {
    /// # Safety
    /// The pointers must be those of live, separate arrays of the stated lengths.
    unsafe fn parts<'a>(&self) -> (&'a mut [f32], &'a mut [u8], DataType, &'a [Affine]) {
        let data_type = DataType(self.data_type);
        let bytes = self.len * data_type.storage().expect("a known type").size();
        // SAFETY: the caller's promise.
        unsafe {
            let (values, codes) =
                (slice::from_raw_parts_mut(self.values, self.len), slice::from_raw_parts_mut(self.codes, bytes));
            (values, codes, data_type, self.encodings)
        }
    }

    /// The floats as a reference, and the codes as a device's tensor with the first encoding.
    ///
    /// # Safety
    /// As for [`Self::parts`].
    unsafe fn sides<'a>(&self) -> (Samples<'a>, Samples<'a>) {
        // SAFETY: the caller's promise.
        let (values, codes, data_type, encodings) = unsafe { self.parts() };
        (Samples::from_f32(values), Samples::new(codes, data_type, Some(encodings[0])).expect("whole elements"))
    }
}

/// Copies encodings for [`Work`]. They are kept until the process ends.
///
/// # Safety
/// Both arrays must hold `len` elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn encodings(scales: *const f32, offsets: *const i32, len: usize) -> &'static Vec<Affine> {
    // SAFETY: the caller's promise.
    let (scales, offsets) = unsafe { (slice::from_raw_parts(scales, len), slice::from_raw_parts(offsets, len)) };
    Box::leak(Box::new(scales.iter().zip(offsets).map(|(&scale, &offset)| Affine { scale, offset }).collect()))
}

/// Writes the default metrics to `scores`, from all the sums that a verdict needs.
///
/// # Safety
/// `work` must point at live, separate arrays of the stated lengths.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn compare(work: &Work, scores: &mut [f64; 6]) {
    // SAFETY: the caller's promise.
    let (reference, device) = unsafe { work.sides() };
    let mut sums = Sums::default();
    sums.add(reference, device).expect("equal lengths");
    scores.iter_mut().zip(Metric::DEFAULT).for_each(|(score, &metric)| *score = sums.metric(metric));
}

/// As [`compare`], without the verdict's sums.
///
/// # Safety
/// As for [`compare`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn score(work: &Work, scores: &mut [f64; 6]) {
    // SAFETY: the caller's promise.
    let (reference, device) = unsafe { work.sides() };
    let mut sums = Scores::default();
    sums.add(reference, device).expect("equal lengths");
    scores.iter_mut().zip(Metric::DEFAULT).for_each(|(score, &metric)| *score = sums.metric(metric));
}

/// The share of the floats that lie beyond the codes' range, from the pass that measures what a range costs.
///
/// # Safety
/// As for [`compare`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clipped_share(work: &Work) -> f64 {
    // SAFETY: the caller's promise.
    let (reference, device) = unsafe { work.sides() };
    let mut evidence = Evidence::new(Grid::new(device.data_type(), work.encodings[0]), None);
    evidence.add(reference, device, &mut [], 1, 0).expect("equal lengths");
    (evidence.floor.below + evidence.floor.above) as f64 / work.len as f64
}

/// The divergence between the softmaxes of the floats and the codes, as one token's logits.
///
/// # Safety
/// As for [`compare`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn token_kl(work: &Work) -> f64 {
    // SAFETY: the caller's promise.
    let (reference, device) = unsafe { work.sides() };
    let mut token = Token::default();
    token.add(0, reference, device).expect("equal lengths");
    let mut tokens = Tokens::default();
    tokens.add(&token);
    tokens.metric(Metric::TokenKl)
}

/// # Safety
/// As for [`compare`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quantize(work: &Work) {
    // SAFETY: the caller's promise.
    let (values, codes, data_type, encodings) = unsafe { work.parts() };
    let done = Quantizer::new(data_type, Rounding::Onnx).and_then(|quantizer| match encodings {
        [only] => quantizer.quantize(values, Some(*only), codes),
        _ => quantizer.quantize_channels(values, Channels::new(encodings, work.run)?, codes),
    });
    done.expect("usable encodings");
}

/// # Safety
/// As for [`compare`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dequantize(work: &Work) {
    // SAFETY: the caller's promise.
    let (values, codes, data_type, encodings) = unsafe { work.parts() };
    let done = Samples::new(codes, data_type, Some(encodings[0])).and_then(|codes| match encodings {
        [_] => quant::dequantize(codes, values),
        _ => quant::dequantize_channels(codes, Channels::new(encodings, work.run)?, values),
    });
    done.expect("usable encodings");
}
