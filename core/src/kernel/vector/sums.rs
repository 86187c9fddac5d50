//! The sums, in f32 lanes that are emptied often enough to stay within 1e-6.
//!
//! A lane takes 16 terms and is then added to a second lane, which takes 16 of those and is then
//! added up in f64. So no f32 sum has more than 16 roundings in it, whatever the tensor's size.

use super::{Encodings, Group, LANES, Native, Simd, dequantize, groups, prefetch_after, scalar, simd_for};
use crate::compare::Sums;
use crate::kernel::Spread;
use crate::model::{Affine, Samples, Storage};

const TERMS: usize = 16;
const BLOCK: usize = TERMS * TERMS * LANES;

/// A sum of squares above this has lost nothing that matters to underflow.
const SMALLEST_TRUSTED: f64 = 1e-30;

pub(crate) fn add_pairs(sums: &mut Sums, reference: Samples<'_>, device: Samples<'_>) {
    match simd_for(&reference).and(simd_for(&device)) {
        None => scalar::add_pairs(sums, reference, device),
        Some(simd) if reference.storage() == Storage::F32 => add_to_floats(simd, sums, reference, device),
        Some(simd) => add_to_narrow(simd, sums, reference, device),
    }
}

/// References are nearly always f32. Widening the others a block at a time saves a loop for each
/// pair of types.
#[inline(never)]
fn add_to_narrow(simd: Native, sums: &mut Sums, reference: Samples<'_>, device: Samples<'_>) {
    let mut floats = [0.0; BLOCK];
    for start in (0..reference.len().div_ceil(BLOCK)).map(|block| block * BLOCK) {
        let block = reference.slice(start, BLOCK);
        let floats = floats.get_mut(..block.len()).unwrap_or_default();
        dequantize(block, Spread::Same(block.encoding()), floats);
        add_to_floats(simd, sums, Samples::from_f32(floats), device.slice(start, BLOCK));
    }
}

fn add_to_floats(simd: Native, sums: &mut Sums, reference: Samples<'_>, device: Samples<'_>) {
    let whole = reference.len() / LANES * LANES;
    for start in (0..whole.div_ceil(BLOCK)).map(|block| block * BLOCK) {
        let len = BLOCK.min(whole - start);
        let (reference, device) = (reference.slice(start, len), device.slice(start, len));
        let block = block_sums(simd, reference, device);
        match is_trusted(simd, &block, device) {
            true => sums.merge(&block),
            false => scalar::add_pairs(sums, reference, device),
        }
    }
    if whole < reference.len() {
        scalar::add_pairs(sums, reference.slice(whole, LANES), device.slice(whole, LANES));
    }
}

/// A NaN, an infinity and an overflow all leave a sum that is not finite, so the loop need not look
/// for them. A tiny sum of squares is right only if all its terms are zero.
fn is_trusted(simd: Native, block: &Sums, device: Samples<'_>) -> bool {
    let device_is_zero = || {
        static ZEROS: [f32; BLOCK] = [0.0; BLOCK];
        block_sums(simd, Samples::from_f32(&ZEROS).slice(0, device.len()), device).error_max == 0.0
    };
    (block.reference_squared + block.device_squared + block.error_squared + block.product).is_finite()
        && (block.reference_squared > SMALLEST_TRUSTED || block.reference_min == 0.0 && block.reference_max == 0.0)
        && (block.error_squared > SMALLEST_TRUSTED || block.error_max == 0.0)
        && (block.device_squared > SMALLEST_TRUSTED || device_is_zero())
}

fn block_sums(simd: Native, reference: Samples<'_>, device: Samples<'_>) -> Sums {
    let (reference, bytes, encoding) = (groups(reference.bytes()), device.bytes(), device.encoding());
    for_storage!(
        device.storage(),
        [U8 I8 U16 I16 F16 BF16 F32],
        |SIZE, STORAGE| simd.run(#[inline(always)] || sum_groups::<_, SIZE>(simd, reference, STORAGE, groups(bytes), encoding)),
        Sums { product: f64::NAN, ..Sums::default() }
    )
}

#[inline(always)]
fn sum_groups<S: Simd, const SIZE: usize>(
    simd: S,
    reference: &[Group<4>],
    storage: Storage,
    device: &[Group<SIZE>],
    encoding: Option<Affine>,
) -> Sums {
    let (zero, encodings) = (simd.splat(0.0), Encodings::same(simd, encoding));
    let (mut min, mut max, mut error_max) = (simd.splat(f32::INFINITY), simd.splat(f32::NEG_INFINITY), zero);
    let mut outer = [zero; 7];
    for (reference, device) in reference.chunks(TERMS).zip(device.chunks(TERMS)) {
        let [mut sum_r, mut sum_t, mut sum_e, mut sum_rr, mut sum_tt, mut sum_rt, mut sum_ee] = [zero; 7];
        for (reference, device) in reference.iter().zip(device) {
            prefetch_after(simd, reference);
            prefetch_after(simd, device);
            let (r, t) = (simd.load(Storage::F32, reference), encodings.real(simd, storage, device));
            let e = simd.distance(r, t);
            (sum_r, sum_t, sum_e) = (simd.add(sum_r, r), simd.add(sum_t, t), simd.add(sum_e, e));
            (sum_rr, sum_tt) = (simd.mul_add(r, r, sum_rr), simd.mul_add(t, t, sum_tt));
            (sum_rt, sum_ee) = (simd.mul_add(r, t, sum_rt), simd.mul_add(e, e, sum_ee));
            (min, max, error_max) = (simd.min(min, r), simd.max(max, r), simd.max(error_max, e));
        }
        for (outer, inner) in outer.iter_mut().zip([sum_r, sum_t, sum_e, sum_rr, sum_tt, sum_rt, sum_ee]) {
            *outer = simd.add(*outer, inner);
        }
    }
    let [sum_r, sum_t, sum_e, sum_rr, sum_tt, sum_rt, sum_ee] = outer;
    Sums {
        count: (reference.len() * LANES) as u64,
        reference: simd.total(sum_r),
        device: simd.total(sum_t),
        error_abs: simd.total(sum_e),
        reference_squared: simd.total(sum_rr),
        device_squared: simd.total(sum_tt),
        product: simd.total(sum_rt),
        error_squared: simd.total(sum_ee),
        reference_min: (0.0 - simd.greatest(simd.sub(zero, min))).into(),
        reference_max: simd.greatest(max).into(),
        error_max: simd.greatest(error_max).into(),
        ..Sums::default()
    }
}
