//! A node as an operator, with the attributes that its class depends on.

use foldhash::HashSet;
use indexmap::IndexSet;
use qnnscope_core::format::model::onnx::{Node, data_type};
use qnnscope_core::limits::{MAX_NESTING, MAX_OPERATORS, MAX_RANK, at_most};
use qnnscope_core::model::Permutation;

use super::constants::Constants;
use super::origin;
use crate::error::{InFile, Result};
use crate::load::model::dlc::tensor_ids;
use crate::model::graph::{Attributes, Bounds, Class, Graph, Op, TensorId};

/// The positions of Clip's optional inputs. Before opset 11 they were attributes.
const MIN_INPUT: usize = 1;
const MAX_INPUT: usize = 2;
/// The same of the value that a Pad adds.
const PAD_VALUE_INPUT: usize = 2;

/// Adds the node's tensors to the graph, but not the operator itself.
pub(super) fn read(graph: &mut Graph, node: &Node<'_>, constants: &mut Constants<'_>) -> Result<Op> {
    let path = &constants.input.path;
    at_most(graph.ops.len(), MAX_OPERATORS, "the number of operators").in_file(path)?;
    let mut attributes = Attributes::default();
    let mut permutation = None;
    match Class::of_type(node.op_type) {
        Class::Transpose => permutation = read_permutation(node).in_file(path)?,
        Class::UnknownClamp => attributes.bounds = bounds(graph, node, constants)?,
        Class::FullyConnected | Class::MatMul => attributes.transposed = Some(is_transposed(node).in_file(path)?),
        _ => {}
    }
    let mut inputs = tensor_ids(graph, node.inputs()).in_file(path)?;
    let captured = read_by_subgraphs(node, 0).in_file(path)?;
    inputs.extend(captured.into_iter().map(|name| graph.tensor_named(name)));
    let outputs = tensor_ids(graph, node.outputs()).in_file(path)?;
    // Few files state the types of their inner tensors, and a Cast is where those change.
    if let ("Cast", &[output]) = (node.op_type, &outputs[..])
        && let Some(code) = node.attribute("to").and_then(|to| to.int()).in_file(path)?
    {
        graph.tensors[output].data_type = data_type(code as u64);
    }
    let pads_within_range = node.op_type == "Pad" && pads_within_range(graph, node, constants)?;
    Ok(Op {
        inputs,
        outputs,
        pads_within_range,
        permutation,
        origin: origin::stated(node).in_file(path)?.map(Into::into),
        ..Op::new(name(node).in_file(path)?, node.op_type, &attributes)
    })
}

/// The tensors from around a node that its subgraphs use. ONNX does not list them among its inputs.
fn read_by_subgraphs<'a>(node: &Node<'a>, depth: usize) -> qnnscope_core::Result<IndexSet<&'a str>> {
    let mut outer = IndexSet::new();
    for body in node.subgraphs() {
        let body = body?;
        at_most(depth + 1, MAX_NESTING, "the nesting of subgraphs")?;
        let mut used = Vec::new();
        // An empty name stands for an optional tensor that is left out.
        let mut defined = HashSet::from_iter([""]);
        for input in body.inputs() {
            defined.insert(input?.name);
        }
        for constant in body.initializers() {
            defined.insert(constant?.name);
        }
        for inner in body.nodes() {
            let inner = inner?;
            for name in inner.inputs() {
                used.push(name?);
            }
            used.extend(read_by_subgraphs(&inner, depth + 1)?);
            for name in inner.outputs() {
                defined.insert(name?);
            }
        }
        for output in body.outputs() {
            used.push(output?.name);
        }
        outer.extend(used.into_iter().filter(|name| !defined.contains(name)));
    }
    Ok(outer)
}

/// A node need not have a name. Then it goes by its result's.
fn name<'a>(node: &Node<'a>) -> qnnscope_core::Result<&'a str> {
    if node.name.is_empty() { node.outputs().next().unwrap_or(Ok(node.op_type)) } else { Ok(node.name) }
}

fn read_permutation(node: &Node<'_>) -> qnnscope_core::Result<Option<Permutation>> {
    let mut axes = Vec::new();
    // One axis too many is enough to have it refused.
    for axis in node.attribute("perm")?.ints().take(MAX_RANK + 1) {
        axes.push(axis? as usize);
    }
    Ok(if axes.is_empty() { None } else { Permutation::new(axes).ok() })
}

fn is_transposed(node: &Node<'_>) -> qnnscope_core::Result<bool> {
    Ok(node.attribute("transB")?.int()?.is_some_and(|flag| flag != 0))
}

/// `None` where a bound is only known at run time.
fn bounds(graph: &Graph, node: &Node<'_>, constants: &mut Constants<'_>) -> Result<Option<Bounds>> {
    let path = &constants.input.path;
    let mut bounds = Bounds::OPEN;
    for (bound, attribute, position) in [(&mut bounds.min, "min", MIN_INPUT), (&mut bounds.max, "max", MAX_INPUT)] {
        let input = node.inputs().nth(position).transpose().in_file(path)?.unwrap_or_default();
        if input.is_empty() {
            let stated = node.attribute(attribute).and_then(|attribute| attribute.float()).in_file(path)?;
            *bound = stated.unwrap_or(*bound);
            continue;
        }
        let Some(tensor) = graph.tensor_id(input) else { return Ok(None) };
        let Some(value) = real_scalar(graph, tensor, constants)? else { return Ok(None) };
        *bound = value;
    }
    Ok(Some(bounds))
}

/// Every quantized range holds zero.
fn pads_within_range(graph: &Graph, node: &Node<'_>, constants: &mut Constants<'_>) -> Result<bool> {
    let path = &constants.input.path;
    let mode = node.attribute("mode").and_then(|mode| mode.text()).in_file(path)?;
    if !matches!(mode, "" | "constant") {
        return Ok(true);
    }
    let input = node.inputs().nth(PAD_VALUE_INPUT).transpose().in_file(path)?.unwrap_or_default();
    if input.is_empty() {
        let stated = node.attribute("value").and_then(|value| value.float()).in_file(path)?;
        return Ok(stated.is_none_or(|value| value == 0.0));
    }
    let Some(tensor) = graph.tensor_id(input) else { return Ok(false) };
    Ok(real_scalar(graph, tensor, constants)? == Some(0.0))
}

/// The value of a constant that has one element, also where a DequantizeLinear gives it.
fn real_scalar(graph: &Graph, tensor: TensorId, constants: &mut Constants<'_>) -> Result<Option<f32>> {
    let Some(producer) = graph.producer(tensor) else { return stored_scalar(graph, tensor, constants) };
    let Some(&source) = producer.inputs.first() else { return Ok(None) };
    let Some(stored) = stored_scalar(graph, source, constants)? else { return Ok(None) };
    Ok(match (producer.class, graph.tensors[source].encoding.per_tensor()) {
        (Class::Dequantize, Some(affine)) => Some(affine.scale * (stored + affine.offset as f32)),
        (Class::Reshape, _) => Some(stored),
        _ => None,
    })
}

fn stored_scalar(graph: &Graph, tensor: TensorId, constants: &mut Constants<'_>) -> Result<Option<f32>> {
    if graph.tensors[tensor].shape.and_then(|shape| shape.elements()) != Some(1) {
        return Ok(None);
    }
    Ok(constants.array(graph, tensor)?.and_then(|array| array.values.first().copied()))
}
