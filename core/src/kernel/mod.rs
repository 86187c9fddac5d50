//! The inner loops.

pub(crate) mod scalar;

pub(crate) use scalar::{add_pairs, dequantize, quantize, transpose};

use crate::model::Affine;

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

/// A matrix to transpose. Strides are the distances between rows, in elements.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Matrix {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) source_stride: usize,
    pub(crate) target_stride: usize,
    pub(crate) element_size: usize,
}

/// The encoding of integers that stand for themselves.
const IDENTITY: Affine = Affine { scale: 1.0, offset: 0 };
