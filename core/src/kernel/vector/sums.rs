//! The sums, in f32 lanes that are emptied often enough to stay within 1e-6.
//!
//! A lane takes 16 terms, a second lane takes 8 of those, and a third takes 8 of those before it is
//! added up in f64. So a term passes through a few short sums, whatever the tensor's size.

use super::{Encodings, Group, Simd, exact_sums, groups, in_floats, is_readable, prefetch_after, scalar};
use crate::compare::Sums;
use crate::kernel::Wanted;
use crate::model::{Affine, Samples, Storage};

/// The terms that a first lane takes.
const TERMS: usize = 16;
/// The sums that a second or a third lane takes.
const PARTS: usize = 8;
/// The vectors of a block, which is added up in f64.
const BLOCK_VECTORS: usize = TERMS * PARTS * PARTS;

/// Σr, Σt, Σ|e|, Σr², Σt², Σrt and Σe², in that order.
const SUMS: usize = 7;

/// A sum of squares above this has lost nothing that matters to underflow.
const SMALLEST_TRUSTED: f64 = 1e-30;

// Inlined, so that a program holds only the loops for the sums that it wants.
#[inline(always)]
pub(crate) fn add_pairs(sums: &mut Sums, wanted: Wanted, reference: Samples<'_>, device: Samples<'_>) {
    match wanted {
        Wanted::All => add_any::<true>(sums, reference, device),
        Wanted::Scores => add_any::<false>(sums, reference, device),
    }
}

fn add_any<const ALL: bool>(sums: &mut Sums, reference: Samples<'_>, device: Samples<'_>) {
    if !is_readable(&reference) || !is_readable(&device) {
        scalar::add_pairs(sums, Wanted::All, reference, device);
    } else if reference.storage() == Storage::F32 {
        add_to_floats::<ALL>(sums, reference, device);
    } else {
        // References are nearly always f32, so the others have no loops of their own.
        in_floats(reference, device, &mut |_, reference, device| {
            add_to_floats::<ALL>(sums, Samples::from_f32(reference), Samples::from_f32(device));
        });
    }
}

fn add_to_floats<const ALL: bool>(sums: &mut Sums, reference: Samples<'_>, device: Samples<'_>) {
    let len = reference.len();
    let mut done = 0;
    for_each_width!(|simd| {
        done += add_groups::<_, _, ALL>(simd, sums, reference.slice(done, len), device.slice(done, len));
    });
    if done < len {
        scalar::add_pairs(sums, Wanted::All, reference.slice(done, len), device.slice(done, len));
    }
}

/// Returns how many elements it took.
fn add_groups<const LANES: usize, S: Simd<LANES>, const ALL: bool>(
    simd: S,
    sums: &mut Sums,
    reference: Samples<'_>,
    device: Samples<'_>,
) -> usize {
    let whole = reference.len() / LANES * LANES;
    let block_len = BLOCK_VECTORS * LANES;
    for start in (0..whole.div_ceil(block_len)).map(|block| block * block_len) {
        let len = block_len.min(whole - start);
        let reference = reference.slice(start, len);
        let device = device.slice(start, len);
        let block = block_sums::<LANES, S, ALL>(simd, reference, device);
        if is_trusted(&block) {
            sums.merge(&block);
        } else {
            exact_sums::add_pairs(simd, sums, reference, device);
        }
    }
    whole
}

/// A NaN, an infinity and an overflow all leave a sum that is not finite, so the loop need not look for them. A tiny
/// sum of squares is right only if all its terms are zero, which the loop knows only of the error.
fn is_trusted(block: &Sums) -> bool {
    let is_finite = (block.reference_squared + block.device_squared + block.error_squared + block.product).is_finite();
    is_finite
        && block.reference_squared > SMALLEST_TRUSTED
        && block.device_squared > SMALLEST_TRUSTED
        && (block.error_squared > SMALLEST_TRUSTED || block.error_max == 0.0)
}

fn block_sums<const LANES: usize, S: Simd<LANES>, const ALL: bool>(
    simd: S,
    reference: Samples<'_>,
    device: Samples<'_>,
) -> Sums {
    let reference = groups(reference.bytes());
    let bytes = device.bytes();
    let encoding = device.encoding();
    for_storage!(
        device.storage(),
        [U8 I8 U16 I16 F16 BF16 F32],
        |SIZE, STORAGE| simd.run(#[inline(always)] || {
            sum_groups::<LANES, S, SIZE, ALL>(simd, reference, STORAGE, groups(bytes), encoding)
        }),
        Sums { product: f64::NAN, ..Sums::default() }
    )
}

#[inline(always)]
fn sum_groups<const LANES: usize, S: Simd<LANES>, const SIZE: usize, const ALL: bool>(
    simd: S,
    reference: &[Group<4, LANES>],
    storage: Storage,
    device: &[Group<SIZE, LANES>],
    encoding: Option<Affine>,
) -> Sums {
    let mut lanes = Lanes::<LANES, S, ALL>::new(simd);
    let encodings = Encodings::same(simd, encoding);
    let (reference_runs, reference_rest) = reference.as_chunks::<TERMS>();
    let (device_runs, device_rest) = device.as_chunks::<TERMS>();
    let mut block = lanes.sums;
    // The device is dequantized one run ahead. Sums that wait for their own run's values fill the processor's
    // scheduler, which costs up to a tenth of the speed.
    let mut ready = [simd.splat(0.0); TERMS];
    for (value, group) in ready.iter_mut().zip(device) {
        *value = encodings.real(simd, storage, group);
    }
    for (run, (reference, device)) in reference_runs.iter().zip(device_runs).enumerate() {
        prefetch_after(simd, reference);
        prefetch_after(simd, device);
        // After the last run, any will do.
        let next = device_runs.get(run + 1).unwrap_or(device);
        let mut terms = [simd.splat(-0.0); SUMS];
        for ((reference, value), next) in reference.iter().zip(&mut ready).zip(next) {
            let t = core::mem::replace(value, encodings.real(simd, storage, next));
            lanes.add(&mut terms, simd.load(Storage::F32, reference), t);
        }
        add_each(simd, &mut lanes.sums, terms);
        if (run + 1) % PARTS == 0 {
            add_each(simd, &mut block, lanes.sums);
            lanes.sums = [simd.splat(0.0); SUMS];
        }
    }
    let mut terms = [simd.splat(-0.0); SUMS];
    for (reference, device) in reference_rest.iter().zip(device_rest) {
        lanes.add(&mut terms, simd.load(Storage::F32, reference), encodings.real(simd, storage, device));
    }
    add_each(simd, &mut block, lanes.sums);
    lanes.sums = terms;
    add_each(simd, &mut lanes.sums, block);
    Sums { count: (reference.len() * LANES) as u64, ..lanes.totals() }
}

#[inline(always)]
fn add_each<const LANES: usize, S: Simd<LANES>>(simd: S, sums: &mut [S::Floats; SUMS], terms: [S::Floats; SUMS]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum = simd.add(*sum, term);
    }
}

/// Without `ALL`, it keeps only what [`Wanted::Scores`] names.
struct Lanes<const LANES: usize, S: Simd<LANES>, const ALL: bool> {
    simd: S,
    sums: [S::Floats; SUMS],
    min: S::Floats,
    max: S::Floats,
    error_max: S::Floats,
}

impl<const LANES: usize, S: Simd<LANES>, const ALL: bool> Lanes<LANES, S, ALL> {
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

    /// Adds one vector of pairs to `terms`, which may take [`TERMS`] of them.
    #[inline(always)]
    fn add(&mut self, terms: &mut [S::Floats; SUMS], r: S::Floats, t: S::Floats) {
        let simd = self.simd;
        let [sum_r, sum_t, sum_e, sum_rr, sum_tt, sum_rt, sum_ee] = terms;
        let e = simd.distance(r, t);
        *sum_e = simd.add(*sum_e, e);
        *sum_rr = simd.mul_add(r, r, *sum_rr);
        *sum_tt = simd.mul_add(t, t, *sum_tt);
        *sum_ee = simd.mul_add(e, e, *sum_ee);
        self.error_max = simd.max_magnitude(self.error_max, e);
        if ALL {
            *sum_rt = simd.mul_add(r, t, *sum_rt);
            *sum_r = simd.add(*sum_r, r);
            *sum_t = simd.add(*sum_t, t);
            self.min = simd.min(self.min, r);
            self.max = simd.max(self.max, r);
        }
    }

    #[inline(always)]
    fn totals(self) -> Sums {
        let Self { simd, sums: [sum_r, sum_t, sum_e, sum_rr, sum_tt, sum_rt, sum_ee], min, max, error_max } = self;
        let mut sums = Sums {
            reference: simd.total(sum_r),
            device: simd.total(sum_t),
            error_abs: simd.total(sum_e),
            reference_squared: simd.total(sum_rr),
            device_squared: simd.total(sum_tt),
            product: simd.total(sum_rt),
            error_squared: simd.total(sum_ee),
            reference_min: simd.least(min).into(),
            reference_max: simd.greatest(max).into(),
            error_max: simd.greatest(error_max).into(),
            ..Sums::default()
        };
        if !ALL {
            sums.product = product_from_squares(&sums);
        }
        sums
    }
}

/// `Σrt` by the law of cosines. Where one side is far the larger, its rounding would drown the result; that gives NaN,
/// so the block is not trusted.
#[inline(always)]
fn product_from_squares(sums: &Sums) -> f64 {
    const WIDEST_RATIO: f64 = 4.0;
    let &Sums { reference_squared, device_squared, error_squared, .. } = sums;
    if reference_squared > WIDEST_RATIO * device_squared || device_squared > WIDEST_RATIO * reference_squared {
        return f64::NAN;
    }
    (reference_squared + device_squared - error_squared) / 2.0
}
