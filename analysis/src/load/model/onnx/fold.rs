//! A QDQ model as QNN sees it: a tensor, its quantized form and that dequantized again are one tensor.

use qnnscope_core::model::Role;

use super::qdq::sides;
use crate::model::graph::{Class, Encoding, Graph, Op, Tensor, TensorId};

/// Where a tensor is quantized a second time, the node stays as a `Convert`.
pub(super) fn folded(mut written: Graph) -> Graph {
    if !written.ops.iter().any(|op| sides(op).is_some()) {
        return written;
    }
    let mut folding = Folding::new(std::mem::take(&mut written.tensors));
    let kept: Vec<Op> = written.ops.into_iter().filter_map(|op| folding.fold(op)).collect();

    let mut graph = Graph::new(written.name);
    graph.level = written.level;
    for port in folding.ports() {
        folding.move_into(&mut graph, port);
    }
    for mut op in kept {
        for id in op.inputs.iter_mut().chain(&mut op.outputs) {
            *id = folding.move_into(&mut graph, *id);
        }
        graph.add_op(op);
    }
    graph
}

/// Each list has an entry for every tensor of the model as it was written.
struct Folding {
    tensors: Vec<Tensor>,
    /// The tensor that it was folded into, or else itself.
    folded_into: Vec<TensorId>,
    /// Its id in the new graph, once it is there.
    moved_to: Vec<Option<TensorId>>,
}

impl Folding {
    fn new(tensors: Vec<Tensor>) -> Self {
        Self { folded_into: (0..tensors.len()).collect(), moved_to: vec![None; tensors.len()], tensors }
    }

    /// Gives the operator back if it stays in the graph.
    fn fold(&mut self, mut op: Op) -> Option<Op> {
        if sides(&op).is_none() {
            return Some(op);
        }
        let from = self.folded_into[op.inputs[0]];
        let to = op.outputs[0];
        let source = &self.tensors[from];
        let result = &self.tensors[to];
        let is_requantized =
            op.class == Class::Quantize && source.encoding != Encoding::None && source.encoding != result.encoding;
        let are_both_ports = result.role == Role::Output && source.role != Role::Intermediate;
        if is_requantized {
            op.kind = "Convert".into();
            op.class = Class::Convert;
        }
        if is_requantized || are_both_ports {
            op.inputs.truncate(1);
            return Some(op);
        }
        self.folded_into[to] = from;
        let result = std::mem::take(&mut self.tensors[to]);
        unite(&mut self.tensors[from], result, op);
        None
    }

    fn ports(&self) -> Vec<TensorId> {
        (0..self.tensors.len()).filter(|&id| matches!(self.tensors[id].role, Role::Input | Role::Output)).collect()
    }

    /// Returns the id that a tensor of the written model has in `graph`.
    fn move_into(&mut self, graph: &mut Graph, written: TensorId) -> TensorId {
        let home = self.folded_into[written];
        if let Some(id) = self.moved_to[home] {
            return id;
        }
        let tensor = std::mem::take(&mut self.tensors[home]);
        let id = graph.tensor_named(&tensor.name);
        graph.tensors[id] = Tensor { producer: None, ..tensor };
        self.moved_to[home] = Some(id);
        id
    }
}

/// Folds `op` and its `result` into the tensor that it reads.
fn unite(tensor: &mut Tensor, mut result: Tensor, op: Op) {
    let quantizes = op.class == Class::Quantize;
    if quantizes && tensor.encoding == Encoding::None {
        tensor.data_type = result.data_type;
        tensor.encoding = result.encoding;
        // A constant's stored values are no longer of its type.
        tensor.data = None;
    }
    if result.role == Role::Output {
        tensor.role = Role::Output;
        std::mem::swap(&mut tensor.name, &mut result.name);
    }
    tensor.shape = tensor.shape.or(result.shape);
    tensor.aliases.push(result.name);
    // After its layout pass, ONNX Runtime names a tensor for the node that quantizes it.
    if quantizes {
        tensor.aliases.push(op.name);
    }
}
