use qnnscope_core::model::Role;

use crate::finding::{Evidence, Finding, Place, audit};
use crate::model::graph::{Graph, Level, OpId, Tensor, TensorId};
use crate::text::clipped;

/// A graph, with its edges in both directions.
pub(super) struct Linked<'a> {
    pub(super) graph: &'a Graph,
    consumers: Vec<Vec<OpId>>,
}

impl<'a> Linked<'a> {
    pub(super) fn new(graph: &'a Graph) -> Self {
        Self { graph, consumers: graph.consumers() }
    }

    pub(super) fn has_edges(&self) -> bool {
        self.graph.ops.iter().any(|op| !op.outputs.is_empty())
    }

    /// Whether it is a source model with the encodings that a converter is to apply.
    pub(super) fn is_before_conversion(&self) -> bool {
        self.graph.level == Level::Source && self.graph.tensors.iter().any(|tensor| tensor.is_overridden)
    }

    pub(super) fn tensor(&self, id: TensorId) -> &'a Tensor {
        &self.graph.tensors[id]
    }

    /// Inputs and constants, and then the rest as they are computed. The first of several faults is their likely cause.
    pub(super) fn tensors_in_order(&self) -> Vec<(TensorId, &'a Tensor)> {
        let mut tensors: Vec<_> = self.graph.tensors.iter().enumerate().collect();
        tensors.sort_by_key(|(_, tensor)| tensor.producer);
        tensors
    }

    pub(super) fn readers(&self, tensor: TensorId) -> &[OpId] {
        &self.consumers[tensor]
    }

    /// The operator that reads a tensor, where just one does.
    pub(super) fn only_reader(&self, tensor: TensorId) -> Option<OpId> {
        match self.readers(tensor) {
            [reader] => Some(*reader),
            _ => None,
        }
    }

    pub(super) fn at_tensor(&self, tensor: &Tensor, evidence: audit::Evidence) -> Finding {
        // A weight belongs to the layer that reads it.
        let reader = || self.readers(self.graph.tensor_id(&tensor.name)?).first().copied();
        let owner = if tensor.role == Role::Constant { reader() } else { tensor.producer };
        let origin = owner.and_then(|op| self.graph.ops[op].origin.as_deref().cloned());
        Finding::new(Evidence::Audit(evidence), Place { tensor: Some(tensor.name.clone()), origin, ..self.place() })
    }

    pub(super) fn at_op(&self, op: OpId, evidence: audit::Evidence) -> Finding {
        let op = &self.graph.ops[op];
        let place = Place { operator: Some(op.name.clone()), origin: op.origin.as_deref().cloned(), ..self.place() };
        Finding::new(Evidence::Audit(evidence), place)
    }

    fn place(&self) -> Place {
        Place { graph: Some(clipped(&self.graph.name)), ..Place::default() }
    }
}
