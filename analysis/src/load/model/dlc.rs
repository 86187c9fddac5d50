//! A DLC's graphs.

use qnnscope_core::Result;
use qnnscope_core::format::model::archive::Archive;
use qnnscope_core::format::model::dlc::{self, Dlc, Quantization, Scales};
use qnnscope_core::model::{Affine, Permutation};

use crate::bytes::Bytes;
use crate::model::graph::{Attributes, Bounds, Encoding, Granularity, Graph, Op, Tensor, TensorId};

pub(super) fn graphs(dlc: &Dlc<'_>, file: &Bytes) -> Result<Vec<Graph>> {
    dlc.graphs().map(|stored| graph(&stored?, file)).collect()
}

/// The tool and the SDK build that wrote it, where its metadata says.
pub(super) fn converter(archive: &Archive<'_>) -> Option<String> {
    archive.members().filter(|(name, _)| name.starts_with("dlc.metadata")).find_map(|(_, json)| {
        let metadata: serde_json::Value = serde_json::from_slice(json).ok()?;
        let command = &metadata["dlcGenerationInfo"][0]["converterCommand"];
        Some(format!("{} {}", command["tool"].as_str()?, command["converterVersion"].as_str()?))
    })
}

fn graph(stored: &dlc::Graph<'_>, file: &Bytes) -> Result<Graph> {
    let mut graph = Graph::new(stored.name);
    for node in stored.nodes() {
        let op = op(&mut graph, &node?)?;
        graph.add_op(op);
    }
    for tensor in stored.tensors() {
        let tensor = tensor?;
        describe(graph.entry(tensor.name), &tensor)?;
    }
    for constant in stored.constants() {
        let (name, values) = constant?;
        graph.entry(name).data = Some(file.keep(values));
    }
    Ok(graph)
}

fn op(graph: &mut Graph, node: &dlc::Node<'_>) -> Result<Op> {
    Ok(Op {
        inputs: tensor_ids(graph, node.inputs()?)?,
        outputs: tensor_ids(graph, node.outputs()?)?,
        permutation: node.parameter("perm")?.and_then(permutation),
        ..Op::new(node.name, node.kind, &attributes(node)?)
    })
}

fn attributes<'a>(node: &dlc::Node<'a>) -> Result<Attributes<'a>> {
    let bounds = node.float("min_value")?.zip(node.float("max_value")?);
    Ok(Attributes {
        operation: node.integer("operation")?,
        selected_kind: node.string("pool_type")?.or(node.string("eltwise_type")?).unwrap_or_default(),
        bounds: bounds.map(|(min, max)| Bounds { min: min as f32, max: max as f32 }),
        transposed: Some(node.integer("transpose_in1")?.is_some_and(|flag| flag != 0)),
    })
}

fn permutation(stored: &[u8]) -> Option<Permutation> {
    let (axes, _) = stored.as_chunks();
    Permutation::new(axes.iter().map(|&axis| u32::from_le_bytes(axis) as usize)).ok()
}

/// An empty name stands for an optional tensor that is left out.
pub(super) fn tensor_ids<'a>(graph: &mut Graph, names: impl Iterator<Item = Result<&'a str>>) -> Result<Vec<TensorId>> {
    names.filter(|name| *name != Ok("")).map(|name| Ok(graph.tensor_named(name?))).collect()
}

fn affines(channels: Scales<'_>) -> Result<Vec<Affine>> {
    channels.map(|scale| Ok(scale?.affine)).collect()
}

/// Every channel has the same width; 0 where it is not stated.
fn stated_bits(mut channels: Scales<'_>) -> Result<u32> {
    match channels.next() {
        Some(first) => Ok(first?.bits),
        None => Ok(0),
    }
}

fn describe(tensor: &mut Tensor, stored: &dlc::Tensor<'_>) -> Result<()> {
    let or_type = |bits: u32| if bits == 0 { stored.data_type.bits() } else { bits };
    tensor.role = stored.role;
    tensor.data_type = Some(stored.data_type);
    tensor.shape = Some(stored.shape);
    tensor.encoding = match stored.quantization {
        Quantization::None => Encoding::None,
        Quantization::PerTensor(scale) => Encoding::PerTensor { affine: scale.affine, bits: or_type(scale.bits) },
        Quantization::PerChannel { axis, channels } => Encoding::PerChannel {
            axis: Some(axis as usize),
            channels: affines(channels)?,
            bits: or_type(stated_bits(channels)?),
        },
        Quantization::Lpbq { axis, channels, multipliers, bits } => Encoding::Lpbq {
            axis: Some(axis as usize),
            channels: affines(channels)?,
            multipliers: multipliers.to_vec(),
            bits: or_type(bits),
        },
        _ => Encoding::Unknown(Granularity::Block),
    };
    Ok(())
}
