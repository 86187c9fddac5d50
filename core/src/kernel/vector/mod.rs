//! The kernels over vectors, written once for every processor that implements [`Simd`].
//!
//! Everything between [`Simd::run`] and an intrinsic is `#[inline(always)]`: a function that is not
//! inlined there is compiled without the processor's features, and is many times slower.

/// Evaluates `$vector` with `$size` and `$known` as constants, so that each type gets its own loop.
macro_rules! for_storage {
    ($storage:expr, [$($variant:ident)*], |$size:ident, $known:ident| $vector:expr, $otherwise:expr) => {
        match $storage {
            $(Storage::$variant => {
                const $known: Storage = Storage::$variant;
                const $size: usize = $known.size();
                $vector
            })*
            _ => $otherwise,
        }
    };
}

/// Evaluates `$body` for each kind of vector that this processor has, the widest first. So a narrower one can take
/// the elements that a wider one has left.
macro_rules! for_each_width {
    (|$simd:ident| $body:expr) => {
        #[cfg(test)]
        if let Some($simd) = $crate::kernel::vector::portable::Portable::detect() {
            $body
        }
        #[cfg(all(target_arch = "x86_64", feature = "avx512"))]
        if let Some($simd) = $crate::kernel::vector::avx512::Avx512::detect() {
            $body
        }
        if let Some($simd) = $crate::kernel::vector::Baseline::detect() {
            $body
        }
    };
}

/// Methods that touch registers only.
macro_rules! in_registers {
    ($(fn $name:ident($self:ident $(, $argument:ident: $type:ty)*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name($self $(, $argument: $type)*) -> $result {
            // SAFETY: `self` proves that the processor has the instructions.
            unsafe { $body }
        }
    )*};
}

cfg_select! {
    target_arch = "x86_64" => {
        mod avx2;
        #[cfg(feature = "avx512")]
        mod avx512;
        mod cpuid;
        mod streamed;
        use avx2::Avx2 as Baseline;
        pub(crate) use streamed::dequantize_past_cache;
    }
    _ => {
        mod neon;
        use neon::Neon as Baseline;
        pub(crate) use convert::dequantize as dequantize_past_cache;
    }
}
mod convert;
mod exact_sums;
mod floor;
#[cfg(test)]
pub(super) mod portable;
mod softmax;
mod sums;
mod transpose;

pub(crate) use convert::{dequantize, quantize};
pub(crate) use floor::add_floor;
pub(crate) use softmax::add_logits;
pub(crate) use sums::add_pairs;
pub(crate) use transpose::transpose;

use super::{IDENTITY, Spread, scalar};
use crate::model::{Affine, DataType, Samples, Storage};

/// Below this many elements, starting a kernel costs more than running it.
pub(crate) const SHORTEST_FAST_RUN: usize = 128;

/// The stored bytes of one vector's elements.
type Group<const SIZE: usize, const LANES: usize> = [[u8; SIZE]; LANES];

pub(crate) fn name() -> &'static str {
    for_each_width!(|simd| return simd.name());
    scalar::name()
}

/// A processor's vector instructions. Holding a value proves that this processor has them.
trait Simd<const LANES: usize>: Copy {
    type Floats: Copy;
    /// Half as many lanes, of f64.
    type Doubles: Copy;

    fn detect() -> Option<Self>;
    fn name(self) -> &'static str;
    /// Compiles `kernel` with these instructions.
    fn run<T>(self, kernel: impl FnOnce() -> T) -> T;
    /// Asks for memory that will be used soon. Any address will do.
    fn prefetch(self, address: *const u8);

    fn splat(self, value: f32) -> Self::Floats;
    /// Splits the bits of (f32, i32) pairs into their firsts and their seconds, both as floats.
    fn unzip(self, pairs: &[[u32; 2]; LANES]) -> (Self::Floats, Self::Floats);
    /// The numbers as stored, for types of up to 16 bits and f32.
    fn load<const SIZE: usize>(self, storage: Storage, group: &Group<SIZE, LANES>) -> Self::Floats;
    /// For f16, f32 and integers of up to 16 bits, whose values must be whole and in range.
    fn store<const SIZE: usize>(self, storage: Storage, values: Self::Floats, group: &mut Group<SIZE, LANES>);

    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn sub(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn div(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `b` where `a` is a quiet NaN.
    fn min(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `b` where `a` is a quiet NaN.
    fn max(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// As [`Self::max`] for numbers that are not negative, where that is cheaper.
    #[inline(always)]
    fn max_magnitude(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        self.max(a, b)
    }
    /// `|a − b|`.
    fn distance(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a·b + sum`, rounded once.
    fn mul_add(self, a: Self::Floats, b: Self::Floats, sum: Self::Floats) -> Self::Floats;
    /// Half to even.
    fn round(self, values: Self::Floats) -> Self::Floats;
    /// `then` where `a < b`, which no NaN is.
    fn if_less(self, a: Self::Floats, b: Self::Floats, then: Self::Floats, otherwise: Self::Floats) -> Self::Floats;
    /// `2ⁿ`, for a whole `n` from −126 to 127.
    fn power_of_two(self, n: Self::Floats) -> Self::Floats;
    fn greatest(self, values: Self::Floats) -> f32;

    /// The first half of the lanes, and the second.
    fn widen(self, values: Self::Floats) -> [Self::Doubles; 2];
    fn splat_f64(self, value: f64) -> Self::Doubles;
    fn add_f64(self, a: Self::Doubles, b: Self::Doubles) -> Self::Doubles;
    fn sub_f64(self, a: Self::Doubles, b: Self::Doubles) -> Self::Doubles;
    fn mul_f64(self, a: Self::Doubles, b: Self::Doubles) -> Self::Doubles;
    fn mul_add_f64(self, a: Self::Doubles, b: Self::Doubles, sum: Self::Doubles) -> Self::Doubles;
    /// For numbers only.
    fn max_f64(self, a: Self::Doubles, b: Self::Doubles) -> Self::Doubles;
    fn total_f64(self, values: Self::Doubles) -> f64;
    fn greatest_f64(self, values: Self::Doubles) -> f64;

    /// Adds the lanes up in f64.
    #[inline(always)]
    fn total(self, values: Self::Floats) -> f64 {
        let [low, high] = self.widen(values);
        self.total_f64(self.add_f64(low, high))
    }

    #[inline(always)]
    fn least(self, values: Self::Floats) -> f32 {
        -self.greatest(self.sub(self.splat(-0.0), values))
    }

    /// `then` where `value` is finite.
    #[inline(always)]
    fn if_finite(self, value: Self::Floats, then: Self::Floats, otherwise: Self::Floats) -> Self::Floats {
        self.if_less(self.sub(value, value), self.splat(1.0), then, otherwise)
    }

    /// `then` where both are finite.
    #[inline(always)]
    fn if_both_finite(self, [a, b]: [Self::Floats; 2], then: Self::Floats, otherwise: Self::Floats) -> Self::Floats {
        self.if_less(self.add(self.sub(a, a), self.sub(b, b)), self.splat(1.0), then, otherwise)
    }
}

/// The instructions that a transpose needs.
trait Shuffles: Copy {
    /// Two rows of 16 bytes.
    type Rows: Copy;

    fn load_rows(self, first: &[u8; 16], second: &[u8; 16]) -> Self::Rows;
    fn store_rows(self, rows: Self::Rows, bytes: &mut [u8; 32]);
    /// Within each row, interleaves the elements of `a` and `b`: their first halves, then their second.
    fn zip<const SIZE: usize>(self, a: Self::Rows, b: Self::Rows) -> [Self::Rows; 2];
}

/// The whole groups in `bytes`.
fn groups<const SIZE: usize, const LANES: usize>(bytes: &[u8]) -> &[Group<SIZE, LANES>] {
    bytes.as_chunks().0.as_chunks().0
}

/// The whole vectors in two runs of floats, side by side.
#[inline(always)]
fn float_groups<'a, const LANES: usize>(
    reference: &'a [f32],
    device: &'a [f32],
) -> impl Iterator<Item = (&'a Group<4, LANES>, &'a Group<4, LANES>)> {
    groups(bytemuck::cast_slice(reference)).iter().zip(groups(bytemuck::cast_slice(device)))
}

/// Whether the vector kernels can read these samples.
fn is_readable(samples: &Samples<'_>) -> bool {
    let is_exact_in_f32 = samples.storage().size() <= 2 || samples.storage() == Storage::F32;
    is_exact_in_f32 && samples.data_type() != DataType::SFIXED4
}

/// Takes a part's place in two runs, and its values in each.
type TakePart<'a> = dyn FnMut(usize, &[f32], &[f32]) + 'a;

/// Hands out two [readable](is_readable) runs as floats, a part at a time, each with its place in the runs. That saves
/// a loop for each pair of types.
#[inline(never)]
fn in_floats(reference: Samples<'_>, device: Samples<'_>, take: &mut TakePart<'_>) {
    const PART: usize = 1024;
    let mut references = [0.0; PART];
    let mut devices = [0.0; PART];
    for start in (0..reference.len().div_ceil(PART)).map(|part| part * PART) {
        let reference = widened(reference.slice(start, PART), &mut references);
        take(start, reference, widened(device.slice(start, PART), &mut devices));
    }
}

fn widened<'a>(part: Samples<'_>, floats: &'a mut [f32]) -> &'a [f32] {
    let floats = floats.get_mut(..part.len()).unwrap_or_default();
    dequantize(part, Spread::Same(part.encoding()), floats);
    floats
}

/// Asks for as much memory as `item` takes, far enough past it to hide the latency.
#[inline(always)]
fn prefetch_after<const LANES: usize, S: Simd<LANES>, T>(simd: S, item: &T) {
    const AHEAD: usize = 2048;
    const CACHE_LINE: usize = 64;
    for line in 0..size_of::<T>().div_ceil(CACHE_LINE) {
        simd.prefetch(core::ptr::from_ref(item).cast::<u8>().wrapping_add(AHEAD + line * CACHE_LINE));
    }
}

/// The encodings of one vector's elements.
#[derive(Clone, Copy)]
struct Encodings<const LANES: usize, S: Simd<LANES>> {
    scale: S::Floats,
    offset: S::Floats,
}

impl<const LANES: usize, S: Simd<LANES>> Encodings<LANES, S> {
    #[inline(always)]
    fn same(simd: S, encoding: Option<Affine>) -> Self {
        let Affine { scale, offset } = encoding.unwrap_or(IDENTITY);
        Self { scale: simd.splat(scale), offset: simd.splat(offset as f32) }
    }

    #[inline(always)]
    fn each(simd: S, encodings: &[Affine; LANES]) -> Self {
        let (scale, offset) = simd.unzip(&encodings.map(|Affine { scale, offset }| [scale.to_bits(), offset as u32]));
        Self { scale, offset }
    }

    #[inline(always)]
    fn real<const SIZE: usize>(self, simd: S, storage: Storage, group: &Group<SIZE, LANES>) -> S::Floats {
        let stored = simd.load(storage, group);
        match storage {
            Storage::F16 | Storage::BF16 | Storage::F32 => stored,
            _ => simd.mul(simd.add(stored, self.offset), self.scale),
        }
    }
}
