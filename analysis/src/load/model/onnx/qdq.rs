//! QuantizeLinear and DequantizeLinear nodes, read as the encodings that QNN makes of them.

use qnnscope_core::format::model::onnx::{self, Node};
use qnnscope_core::model::{DataType, Role};

use super::constants::Constants;
use crate::error::{Error, InFile, Result};
use crate::load::model::scales;
use crate::model::graph::{Class, Encoding, Granularity, Graph, Op, Tensor, TensorId};

const QUANTIZE: &str = "QuantizeLinear";
const DEQUANTIZE: &str = "DequantizeLinear";

/// The real and the coded side of a QuantizeLinear or DequantizeLinear.
fn sides(op: &Op) -> Option<(TensorId, TensorId)> {
    match (op.kind.as_str(), &op.inputs[..], &op.outputs[..]) {
        (QUANTIZE, &[real, _, ..], &[coded]) | (DEQUANTIZE, &[coded, _, ..], &[real]) => Some((real, coded)),
        _ => None,
    }
}

/// Gives the coded side of `op` its type and encoding.
pub(super) fn note_encoding(graph: &mut Graph, op: &Op, node: &Node<'_>, constants: &mut Constants<'_>) -> Result<()> {
    let path = &constants.input.path;
    let Some((real, coded)) = sides(op).filter(|&(_, coded)| graph.tensors[coded].encoding == Encoding::None) else {
        return Ok(());
    };
    let int = |name| node.attribute(name).and_then(|attribute| attribute.int()).in_file(path);
    let (scale, zero_point) = (op.inputs[1], op.inputs.get(2).copied());
    let stated = int("output_dtype")?.filter(|_| op.kind == QUANTIZE).and_then(|code| onnx::data_type(code as u64));
    let of_zero_point = zero_point.and_then(|id| graph.tensors[id].data_type);
    let data_type = of_zero_point.or(stated).or(graph.tensors[coded].data_type).unwrap_or(DataType::U8);
    let shape = graph.tensors[coded].shape.or(graph.tensors[real].shape);
    let axis = int("axis")?.unwrap_or(1);
    let axis = usize::try_from(axis).ok().or_else(|| shape?.len().checked_add_signed(axis as isize));
    let in_blocks = int("block_size")?.is_some_and(|size| size > 0);

    let zero_points = zero_point.map_or(Ok(Some(scales::Array::default())), |id| constants.array(graph, id))?;
    // In LPBQ the scales are themselves dequantized, from small integers with a scale per channel.
    let scaler = graph.tensors[scale]
        .producer
        .map(|id| &graph.ops[id])
        .filter(|op| op.kind == DEQUANTIZE && sides(op).is_some());
    let encoding = match (constants.array(graph, scale)?.zip(zero_points), scaler) {
        (Some((scales, zero_points)), _) => {
            scales::encoding(&scales, &zero_points.values, axis, in_blocks, data_type.bits())
        }
        (None, Some(scaler)) => {
            match (constants.array(graph, scaler.inputs[1])?, constants.array(graph, scaler.inputs[0])?) {
                (Some(channels), Some(multipliers)) => {
                    scales::lpbq(&channels.values, &multipliers, axis, data_type.bits())
                }
                _ => Ok(Encoding::Unknown(Granularity::Block)),
            }
        }
        (None, None) => Ok(Encoding::Unknown(Granularity::Tensor)),
    };
    let tensor = &mut graph.tensors[coded];
    tensor.encoding = encoding.map_err(|why| {
        Error::file(path, format_args!("the node {}: {why}", op.name)).next("Quantize the model again.")
    })?;
    (tensor.data_type, tensor.shape) = (Some(scales::fixed_point(data_type)), shape);
    Ok(())
}

/// The graph as QNN sees it: a tensor, its quantized form and that dequantized again are one
/// tensor. Where a tensor is quantized a second time, the node stays as a `Convert`.
pub(super) fn folded(mut written: Graph) -> Graph {
    if !written.ops.iter().any(|op| sides(op).is_some()) {
        return written;
    }
    let mut tensors = std::mem::take(&mut written.tensors);
    let mut home: Vec<TensorId> = (0..tensors.len()).collect();
    let mut kept = Vec::new();
    for mut op in written.ops {
        if sides(&op).is_some() {
            let (from, to) = (home[op.inputs[0]], op.outputs[0]);
            let is_requantized = op.kind == QUANTIZE
                && tensors[from].encoding != Encoding::None
                && tensors[from].encoding != tensors[to].encoding;
            let are_both_ports = tensors[to].role == Role::Output && tensors[from].role != Role::Intermediate;
            if !is_requantized && !are_both_ports {
                home[to] = from;
                let result = std::mem::take(&mut tensors[to]);
                unite(&mut tensors[from], result, op);
                continue;
            }
            op.inputs.truncate(1);
            if is_requantized {
                op.kind = "Convert".into();
                op.class = Class::Convert;
            }
        }
        kept.push(op);
    }
    let mut graph = Graph::new(written.name);
    graph.level = written.level;
    let mut moved = vec![None; tensors.len()];
    let ports: Vec<TensorId> =
        (0..tensors.len()).filter(|&id| matches!(tensors[id].role, Role::Input | Role::Output)).collect();
    let mut place = |graph: &mut Graph, id: TensorId| {
        *moved[home[id]].get_or_insert_with(|| {
            let tensor = std::mem::take(&mut tensors[home[id]]);
            let id = graph.tensor_named(&tensor.name);
            graph.tensors[id] = Tensor { producer: None, ..tensor };
            id
        })
    };
    for port in ports {
        place(&mut graph, port);
    }
    for mut op in kept {
        op.inputs.iter_mut().chain(&mut op.outputs).for_each(|id| *id = place(&mut graph, *id));
        graph.add_op(op);
    }
    graph
}

/// Folds `op` and its `result` into the tensor that it reads.
fn unite(tensor: &mut Tensor, mut result: Tensor, op: Op) {
    if op.kind == QUANTIZE && tensor.encoding == Encoding::None {
        // A constant's stored values are no longer of its type.
        (tensor.data_type, tensor.encoding, tensor.data) = (result.data_type, result.encoding, None);
    }
    if result.role == Role::Output {
        tensor.role = Role::Output;
        std::mem::swap(&mut tensor.name, &mut result.name);
    }
    tensor.shape = tensor.shape.or(result.shape);
    tensor.aliases.push(result.name);
    // After its layout pass, ONNX Runtime names a tensor for the node that quantizes it.
    tensor.aliases.extend((op.kind == QUANTIZE).then_some(op.name));
}
