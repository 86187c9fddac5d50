//! The kernels over eight lanes, written once for every processor that implements [`Simd`].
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

#[cfg_attr(target_arch = "x86_64", path = "avx2.rs")]
#[cfg_attr(target_arch = "aarch64", path = "neon.rs")]
mod arch;
mod convert;
mod sums;
mod transpose;

pub(crate) use convert::{dequantize, quantize};
pub(crate) use sums::add_pairs;
pub(crate) use transpose::transpose;

use super::{IDENTITY, scalar};
use crate::model::{Affine, DataType, Samples, Storage};
use arch::Native;

const LANES: usize = 8;

/// Below this many elements, starting a kernel costs more than running it.
pub(crate) const SHORTEST_FAST_RUN: usize = 128;

/// The stored bytes of one vector's elements.
type Group<const SIZE: usize> = [[u8; SIZE]; LANES];

pub(crate) fn name() -> &'static str {
    if Native::detect().is_some() { Native::NAME } else { scalar::name() }
}

/// A processor's vector instructions. Holding a value proves that this processor has them.
trait Simd: Copy {
    const NAME: &str;
    /// Eight floats.
    type Floats: Copy;
    /// Two rows of 16 bytes.
    type Rows: Copy;

    fn detect() -> Option<Self>;
    /// Compiles `kernel` with these instructions.
    fn run<T>(self, kernel: impl FnOnce() -> T) -> T;
    /// Asks for memory that will be used soon. Any address will do.
    fn prefetch(self, address: *const u8);

    fn splat(self, value: f32) -> Self::Floats;
    /// Splits the bits of (f32, i32) pairs into their firsts and their seconds, both as floats.
    fn unzip(self, pairs: &[[u32; 2]; LANES]) -> (Self::Floats, Self::Floats);
    /// The numbers as stored, for types of up to 16 bits and f32.
    fn load<const SIZE: usize>(self, storage: Storage, group: &Group<SIZE>) -> Self::Floats;
    /// For f16, f32 and integers of up to 16 bits, whose values must be whole and in range.
    fn store<const SIZE: usize>(self, storage: Storage, values: Self::Floats, group: &mut Group<SIZE>);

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
    /// Adds the lanes up in f64.
    fn total(self, values: Self::Floats) -> f64;
    fn greatest(self, values: Self::Floats) -> f32;

    fn load_rows(self, first: &[u8; 16], second: &[u8; 16]) -> Self::Rows;
    fn store_rows(self, rows: Self::Rows, bytes: &mut [u8; 32]);
    /// Within each row, interleaves the elements of `a` and `b`: their first halves, then their second.
    fn zip<const SIZE: usize>(self, a: Self::Rows, b: Self::Rows) -> [Self::Rows; 2];
}

/// The whole groups in `bytes`.
fn groups<const SIZE: usize>(bytes: &[u8]) -> &[Group<SIZE>] {
    bytes.as_chunks().0.as_chunks().0
}

/// `None` where the vector kernels cannot read these samples.
fn simd_for(samples: &Samples<'_>) -> Option<Native> {
    let is_exact_in_f32 = samples.storage().size() <= 2 || samples.storage() == Storage::F32;
    if is_exact_in_f32 && samples.data_type() != DataType::SFIXED4 { Native::detect() } else { None }
}

/// Asks for as much memory as `item` takes, far enough past it to hide the latency.
#[inline(always)]
fn prefetch_after<S: Simd, T>(simd: S, item: &T) {
    const AHEAD: usize = 2048;
    const CACHE_LINE: usize = 64;
    for line in 0..size_of::<T>().div_ceil(CACHE_LINE) {
        simd.prefetch(core::ptr::from_ref(item).cast::<u8>().wrapping_add(AHEAD + line * CACHE_LINE));
    }
}

/// The encodings of one vector's elements.
#[derive(Clone, Copy)]
struct Encodings<S: Simd> {
    scale: S::Floats,
    offset: S::Floats,
}

impl<S: Simd> Encodings<S> {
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
    fn real<const SIZE: usize>(self, simd: S, storage: Storage, group: &Group<SIZE>) -> S::Floats {
        let stored = simd.load(storage, group);
        match storage {
            Storage::F16 | Storage::BF16 | Storage::F32 => stored,
            _ => simd.mul(simd.add(stored, self.offset), self.scale),
        }
    }
}
