//! The inner loops.
//!
//! [`scalar`] defines each. Where the processor has vectors, [`vector`] takes the common types and
//! leaves the rest to the definition; elsewhere none of it is compiled.

pub(crate) mod scalar;
#[cfg(test)]
mod tests;

cfg_select! {
    any(
        all(target_arch = "x86_64", target_feature = "sse2"),
        all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"),
    ) => {
        mod vector;
        pub(crate) use vector::{SHORTEST_FAST_RUN, add_floor, add_logits, add_pairs, name, quantize, transpose};
        pub(crate) use vector::{dequantize, dequantize_past_cache};
    }
    _ => {
        pub(crate) use scalar::{SHORTEST_FAST_RUN, add_floor, add_logits, add_pairs, name, quantize, transpose};
        pub(crate) use scalar::{dequantize, dequantize as dequantize_past_cache};
    }
}

use crate::model::Affine;

/// The encoding of integers that stand for themselves.
pub(crate) const IDENTITY: Affine = Affine { scale: 1.0, offset: 0 };

/// The encodings of a run of elements.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Spread<'a> {
    /// One for all of them. With `None`, numbers stand for themselves.
    Same(Option<Affine>),
    /// One for each.
    Each(&'a [Affine]),
}

impl Spread<'_> {
    fn at(self, index: usize) -> Option<Affine> {
        match self {
            Self::Same(encoding) => encoding,
            Self::Each(encodings) => encodings.get(index).copied(),
        }
    }
}

/// Which of the [`Sums`](crate::compare::Sums) a caller will read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    All,
    /// A kernel may leave out `Σr`, `Σt` and the reference's extremes, and work out `Σrt` from the squares.
    Scores,
}

/// A matrix to transpose. Strides are the distances between rows, in elements.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Matrix {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) source_stride: usize,
    pub(crate) target_stride: usize,
    pub(crate) element_size: usize,
}
