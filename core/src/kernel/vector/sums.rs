//! The sums, in f32 lanes that are emptied often enough to stay within 1e-6.
//!
//! A lane takes 16 terms, a second lane takes 8 of those, and a third takes 8 of those before it is
//! added up in f64. So a term passes through a few short sums, whatever the tensor's size.

use super::{Encodings, Group, LANES, Native, Simd, dequantize, groups, prefetch_after, scalar, simd_for};
use crate::compare::Sums;
use crate::kernel::Spread;
use crate::model::{Affine, Samples, Storage};

/// The terms that a first lane takes.
const TERMS: usize = 16;
/// The sums that a second or a third lane takes.
const PARTS: usize = 8;
const BLOCK: usize = LANES * TERMS * PARTS * PARTS;

/// Σr, Σt, Σ|e|, Σr², Σt², Σrt and Σe², in that order.
const SUMS: usize = 7;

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
    const WIDENED: usize = 2048;
    let mut floats = [0.0; WIDENED];
    for start in (0..reference.len().div_ceil(WIDENED)).map(|part| part * WIDENED) {
        let part = reference.slice(start, WIDENED);
        let floats = floats.get_mut(..part.len()).unwrap_or_default();
        dequantize(part, Spread::Same(part.encoding()), floats);
        add_to_floats(simd, sums, Samples::from_f32(floats), device.slice(start, WIDENED));
    }
}

fn add_to_floats(simd: Native, sums: &mut Sums, reference: Samples<'_>, device: Samples<'_>) {
    let whole = reference.len() / LANES * LANES;
    for start in (0..whole.div_ceil(BLOCK)).map(|block| block * BLOCK) {
        let len = BLOCK.min(whole - start);
        let reference = reference.slice(start, len);
        let device = device.slice(start, len);
        let block = block_sums(simd, reference, device);
        if is_trusted(simd, &block, device) {
            sums.merge(&block);
        } else {
            scalar::add_pairs(sums, reference, device);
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
    let is_finite = (block.reference_squared + block.device_squared + block.error_squared + block.product).is_finite();
    let reference_is_zero = block.reference_min == 0.0 && block.reference_max == 0.0;
    is_finite
        && (block.reference_squared > SMALLEST_TRUSTED || reference_is_zero)
        && (block.error_squared > SMALLEST_TRUSTED || block.error_max == 0.0)
        && (block.device_squared > SMALLEST_TRUSTED || device_is_zero())
}

fn block_sums(simd: Native, reference: Samples<'_>, device: Samples<'_>) -> Sums {
    let reference = groups(reference.bytes());
    let bytes = device.bytes();
    let encoding = device.encoding();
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
    let mut lanes = Lanes::new(simd);
    let encodings = Encodings::same(simd, encoding);
    let (reference_runs, reference_rest) = reference.as_chunks::<TERMS>();
    let (device_runs, device_rest) = device.as_chunks::<TERMS>();
    let mut block = lanes.sums;
    for (reference, device) in reference_runs.chunks(PARTS).zip(device_runs.chunks(PARTS)) {
        for (reference, device) in reference.iter().zip(device) {
            prefetch_after(simd, reference);
            prefetch_after(simd, device);
            lanes.add(reference, storage, device, encodings);
        }
        add_each(simd, &mut block, lanes.sums);
        lanes.sums = [simd.splat(0.0); SUMS];
    }
    lanes.add(reference_rest, storage, device_rest, encodings);
    add_each(simd, &mut lanes.sums, block);
    Sums { count: (reference.len() * LANES) as u64, ..lanes.totals() }
}

#[inline(always)]
fn add_each<S: Simd>(simd: S, sums: &mut [S::Floats; SUMS], terms: [S::Floats; SUMS]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum = simd.add(*sum, term);
    }
}

struct Lanes<S: Simd> {
    simd: S,
    sums: [S::Floats; SUMS],
    min: S::Floats,
    max: S::Floats,
    error_max: S::Floats,
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zero = simd.splat(0.0);
        Self {
            simd,
            sums: [zero; SUMS],
            min: simd.splat(f32::INFINITY),
            max: simd.splat(f32::NEG_INFINITY),
            error_max: zero,
        }
    }

    /// Takes at most [`TERMS`] groups.
    #[inline(always)]
    fn add<const SIZE: usize>(
        &mut self,
        reference: &[Group<4>],
        storage: Storage,
        device: &[Group<SIZE>],
        encodings: Encodings<S>,
    ) {
        let simd = self.simd;
        let [mut sum_r, mut sum_t, mut sum_e, mut sum_rr, mut sum_tt, mut sum_rt, mut sum_ee] =
            [simd.splat(-0.0); SUMS];
        for (reference, device) in reference.iter().zip(device) {
            let r = simd.load(Storage::F32, reference);
            let t = encodings.real(simd, storage, device);
            let e = simd.distance(r, t);
            sum_r = simd.add(sum_r, r);
            sum_t = simd.add(sum_t, t);
            sum_e = simd.add(sum_e, e);
            sum_rr = simd.mul_add(r, r, sum_rr);
            sum_tt = simd.mul_add(t, t, sum_tt);
            sum_rt = simd.mul_add(r, t, sum_rt);
            sum_ee = simd.mul_add(e, e, sum_ee);
            self.min = simd.min(self.min, r);
            self.max = simd.max(self.max, r);
            self.error_max = simd.max_magnitude(self.error_max, e);
        }
        add_each(simd, &mut self.sums, [sum_r, sum_t, sum_e, sum_rr, sum_tt, sum_rt, sum_ee]);
    }

    #[inline(always)]
    fn totals(self) -> Sums {
        let Self { simd, sums: [sum_r, sum_t, sum_e, sum_rr, sum_tt, sum_rt, sum_ee], min, max, error_max } = self;
        Sums {
            reference: simd.total(sum_r),
            device: simd.total(sum_t),
            error_abs: simd.total(sum_e),
            reference_squared: simd.total(sum_rr),
            device_squared: simd.total(sum_tt),
            product: simd.total(sum_rt),
            error_squared: simd.total(sum_ee),
            reference_min: (-simd.greatest(simd.sub(simd.splat(-0.0), min))).into(),
            reference_max: simd.greatest(max).into(),
            error_max: simd.greatest(error_max).into(),
            ..Sums::default()
        }
    }
}
