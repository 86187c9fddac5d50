use std::sync::Arc;

use crate::model::graph::{OpPlace, Origin};

/// A record's place in the flow of values.
#[derive(Debug, Clone, Default)]
pub struct Link {
    /// The operator that does its arithmetic. `None` where no edges are known.
    pub op: Option<OpPlace>,
    pub origin: Option<Arc<Origin>>,
    /// The nearest earlier records that it is computed from.
    pub(super) parents: Vec<usize>,
    /// Where no edges are known: the record whose score is next above its own.
    pub(super) next_better: Option<usize>,
    /// It is the model's input, or a copy of it.
    pub is_input: bool,
    /// The CPU or another partition computed it, from its parents.
    pub(super) is_from_outside: bool,
    /// It is read by the application, under the name that the reference has.
    pub(super) is_output: bool,
    /// It is one of the model's own outputs, or nothing rules that out.
    pub(super) is_final: bool,
    /// It holds its parent's values, or a choice among them.
    pub(super) is_copy: bool,
    /// Its operator's results lie in a fixed range, as a softmax's do.
    pub(super) is_bounded: bool,
    /// An operator with weights lies between it and its parents.
    pub(super) after_weights: bool,
    /// Operators that were not compared lie between it and its parents.
    pub(super) after_gap: bool,
    /// It comes straight from an input that the converter transposed.
    pub(super) after_transposed_input: bool,
    /// Only a Relu reads it, so what its range cuts off below 0 is never missed.
    pub(super) feeds_relu: bool,
}

impl Link {
    /// Whether a graph says what it is computed from.
    pub(super) fn is_traced(&self) -> bool {
        self.op.is_some() || self.is_input || self.is_from_outside
    }
}
