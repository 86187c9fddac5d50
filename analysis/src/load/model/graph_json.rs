//! The converter's `*_net.json`, and ONNX Runtime's graph dump, which imitates it.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use qnnscope_core::model::{Affine, DataType, Permutation, Role, Shape};
use serde::Deserialize;
use serde_json::Value;

use super::python_json::{self, Number};
use crate::error::{InFile, Result};
use crate::load::Input;
use crate::model::Model;
use crate::model::graph::{Attributes, Bounds, Encoding, Granularity, Graph, Op, Tensor};

// QNN's codes for the kinds of encoding.
const PER_TENSOR: u32 = 0;
const PER_AXIS: u32 = 1;
const PER_TENSOR_WITH_BITS: u32 = 2;
const PER_AXIS_WITH_BITS: u32 = 3;
const PER_BLOCK: u32 = 4;
const BLOCKWISE_EXPANSION: u32 = 5;

#[derive(Deserialize)]
struct File {
    graph: Body,
    #[serde(default)]
    converter_command: String,
}

#[derive(Deserialize)]
struct Body {
    tensors: IndexMap<String, TensorEntry>,
    nodes: IndexMap<String, Node>,
}

#[derive(Deserialize)]
struct TensorEntry {
    #[serde(rename = "type")]
    role: u32,
    data_type: u32,
    dims: Vec<u32>,
    quant_params: Option<QuantParams>,
    #[serde(default)]
    axis_format: String,
    #[serde(default)]
    src_axis_format: String,
    #[serde(default)]
    permute_order_to_src: Vec<usize>,
}

#[derive(Deserialize)]
struct QuantParams {
    encoding: u32,
    scale_offset: Option<ScaleOffset>,
    #[serde(alias = "bw_axis_scale_offset")]
    axis_scale_offset: Option<AxisScaleOffset>,
}

#[derive(Deserialize)]
struct ScaleOffset {
    bitwidth: Option<u32>,
    /// ONNX Runtime writes other bytes here when a tensor has many scales.
    scale: Number,
    offset: Number,
}

#[derive(Deserialize)]
struct AxisScaleOffset {
    axis: usize,
    #[serde(alias = "bw_scale_offset")]
    scale_offsets: Vec<ScaleOffset>,
}

#[derive(Deserialize)]
struct Node {
    #[serde(rename = "type")]
    kind: String,
    input_names: Vec<String>,
    output_names: Vec<String>,
    #[serde(default)]
    tensor_params: Params,
    /// Where this is missing, a parameter that is not listed need not have its default.
    scalar_params: Option<ScalarParams>,
}

/// Those that decide an operator's class or its weight's order.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ScalarParams {
    operation: Scalar,
    /// Older converters name the operation.
    eltwise_type: Scalar,
    pool_type: Scalar,
    min_value: Scalar,
    max_value: Scalar,
    transpose_in1: Scalar,
}

/// A map from the code of the value's type to the value.
#[derive(Default, Deserialize)]
struct Scalar(BTreeMap<String, Value>);

#[derive(Default, Deserialize)]
struct Params {
    #[serde(default)]
    perm: IndexMap<String, Axes>,
}

#[derive(Deserialize)]
struct Axes {
    data: Option<Vec<usize>>,
}

pub(super) fn read(model: &mut Model, input: &Input) -> Result<()> {
    let file: File = python_json::parse(&input.text(), &input.path)?;
    input.bytes.let_go();
    let stem = input.path.file_stem().unwrap_or_default().to_string_lossy();
    let mut graph = Graph::new(stem.strip_suffix("_net").unwrap_or(&stem));
    for (name, entry) in file.graph.tensors {
        *graph.entry(&name) = entry.into_tensor(&name).in_file(&input.path)?;
    }
    for (name, node) in file.graph.nodes {
        let op = node.into_op(name, &mut graph);
        graph.add_op(op);
    }
    if let Some((tool, _)) = file.converter_command.split_once(';') {
        model.details.push(("converter", tool.to_owned()));
    }
    model.graphs.push(graph);
    Ok(())
}

impl Node {
    fn into_op(self, name: String, graph: &mut Graph) -> Op {
        let attributes = self.scalar_params.as_ref().map(ScalarParams::attributes).unwrap_or_default();
        let axes = self.tensor_params.perm.into_values().next().and_then(|perm| perm.data);
        Op {
            inputs: self.input_names.iter().map(|name| graph.tensor_named(name)).collect(),
            outputs: self.output_names.iter().map(|name| graph.tensor_named(name)).collect(),
            permutation: axes.and_then(|axes| Permutation::new(axes).ok()),
            ..Op::new(name, self.kind, &attributes)
        }
    }
}

impl ScalarParams {
    fn attributes(&self) -> Attributes<'_> {
        let bounds = self.min_value.number().zip(self.max_value.number());
        Attributes {
            operation: self.operation.code(),
            selected_kind: self.pool_type.text().or(self.eltwise_type.text()).unwrap_or_default().as_bytes(),
            bounds: bounds.map(|(min, max)| Bounds { min: min as f32, max: max as f32 }),
            transposed: Some(self.transpose_in1.is_set()),
        }
    }
}

impl Scalar {
    fn value(&self) -> Option<&Value> {
        self.0.values().next()
    }

    fn code(&self) -> Option<u32> {
        self.value()?.as_u64()?.try_into().ok()
    }

    fn number(&self) -> Option<f64> {
        Number::from_value(self.value()?)
    }

    fn text(&self) -> Option<&str> {
        self.value()?.as_str()
    }

    fn is_set(&self) -> bool {
        self.value() == Some(&Value::Bool(true)) || self.code().is_some_and(|flag| flag != 0)
    }
}

impl TensorEntry {
    fn into_tensor(self, name: &str) -> qnnscope_core::Result<Tensor> {
        let data_type = DataType(self.data_type);
        Ok(Tensor {
            name: name.to_owned(),
            role: Role::from_code(self.role),
            data_type: Some(data_type),
            shape: Some(Shape::new(self.dims.iter().copied())?),
            to_source_order: self.source_order(),
            encoding: match self.quant_params {
                Some(params) if data_type.is_fixed_point() => params.encoding(data_type),
                _ => Encoding::None,
            },
            ..Tensor::default()
        })
    }

    fn source_order(&self) -> Option<Permutation> {
        if !self.permute_order_to_src.is_empty() {
            return Permutation::new(self.permute_order_to_src.iter().copied()).ok();
        }
        // Up to SDK 2.31 a layout is spelt with a letter for each axis.
        let spelt = |format: &str| match format {
            "NSC" => "NHWC".to_owned(),
            "NCS" => "NCHW".to_owned(),
            other => other.to_owned(),
        };
        let ours = spelt(&self.axis_format);
        let source = spelt(&self.src_axis_format);
        let is_layout = |format: &str| format.len() == self.dims.len() && !matches!(format, "" | "ANY");
        if !is_layout(&ours) || !is_layout(&source) {
            return None;
        }
        let axes: Vec<usize> = source.chars().map(|axis| ours.find(axis)).collect::<Option<_>>()?;
        Permutation::new(axes).ok()
    }
}

impl QuantParams {
    fn encoding(self, data_type: DataType) -> Encoding {
        let bits = |entry: Option<&ScaleOffset>| {
            entry.and_then(|entry| entry.bitwidth).filter(|&bits| bits > 0).unwrap_or(data_type.bits())
        };
        match (self.encoding, self.scale_offset, self.axis_scale_offset) {
            (PER_TENSOR | PER_TENSOR_WITH_BITS, Some(entry), _) => {
                Encoding::PerTensor { affine: entry.affine(), bits: bits(Some(&entry)) }
            }
            (PER_AXIS | PER_AXIS_WITH_BITS, _, Some(per_axis)) => Encoding::PerChannel {
                axis: Some(per_axis.axis),
                channels: per_axis.scale_offsets.iter().map(ScaleOffset::affine).collect(),
                bits: bits(per_axis.scale_offsets.first()),
            },
            (PER_AXIS | PER_AXIS_WITH_BITS, ..) => Encoding::Unknown(Granularity::Channel),
            (PER_BLOCK | BLOCKWISE_EXPANSION, ..) => Encoding::Unknown(Granularity::Block),
            _ => Encoding::Unknown(Granularity::Tensor),
        }
    }
}

impl ScaleOffset {
    fn affine(&self) -> Affine {
        Affine { scale: self.scale.0 as f32, offset: self.offset.0 as i32 }
    }
}
