//! Where an operator or a tensor is among the loaded graphs.

use super::id::{GraphId, OpId, TensorId};
use super::op::Op;
use super::structure::Graph;
use super::tensor::Tensor;

/// Places sort by graph, and then in the order that the operators run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpPlace {
    pub graph: GraphId,
    pub op: OpId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TensorPlace {
    pub graph: GraphId,
    pub tensor: TensorId,
}

impl OpPlace {
    /// The operator, given the graphs that this place was found in.
    pub fn get(self, graphs: &[Graph]) -> &Op {
        &graphs[self.graph].ops[self.op]
    }
}

impl TensorPlace {
    /// The tensor, given the graphs that this place was found in.
    pub fn get(self, graphs: &[Graph]) -> &Tensor {
        &graphs[self.graph].tensors[self.tensor]
    }

    /// The operator that writes the tensor.
    pub fn producer(self, graphs: &[Graph]) -> Option<OpPlace> {
        let op = self.get(graphs).producer?;
        Some(OpPlace { graph: self.graph, op })
    }
}
