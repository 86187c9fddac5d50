//! The one place where an offset from a file meets a slice.

use crate::limits::{MAX_NAME_BYTES, at_most};
use crate::{Error, Result};

pub(crate) fn take<'a>(file: &'a [u8], at: usize, len: usize, what: &'static str) -> Result<&'a [u8]> {
    file.get(at..).and_then(|rest| rest.get(..len)).ok_or(Error::Truncated { at, what })
}

/// An offset or length from a file. One too large for the address space fails the next [`take`].
pub(crate) fn offset(value: impl TryInto<usize>) -> usize {
    value.try_into().unwrap_or(usize::MAX)
}

/// A name that starts at byte `at` of its file.
pub(crate) fn name(bytes: &[u8], at: usize) -> Result<&str> {
    at_most(bytes.len(), MAX_NAME_BYTES, "the length of a name")?;
    str::from_utf8(bytes).map_err(|_| Error::Malformed { at, what: "a name is not UTF-8" })
}

/// A little-endian number, at any alignment.
pub(crate) trait Scalar: Copy + Default {
    fn from_prefix(bytes: &[u8]) -> Option<Self>;
}

macro_rules! scalars {
    ($($number:ty),*) => {$(
        impl Scalar for $number {
            #[inline]
            fn from_prefix(bytes: &[u8]) -> Option<Self> {
                bytes.first_chunk().copied().map(Self::from_le_bytes)
            }
        }
    )*};
}
scalars!(u8, i8, u16, i16, u32, i32, u64, i64, f32, f64);

#[inline]
pub(crate) fn read<T: Scalar>(file: &[u8], at: usize, what: &'static str) -> Result<T> {
    file.get(at..).and_then(T::from_prefix).ok_or(Error::Truncated { at, what })
}
