//! The converter's `*_net.json`, and ONNX Runtime's graph dump, which imitates it.

use indexmap::IndexMap;
use qnnscope_core::model::{Affine, DataType, Permutation, Role, Shape};
use serde::Deserialize;
use serde_json::Value;

use super::python_json::{self, Number};
use crate::error::{InFile, Result};
use crate::load::Input;
use crate::model::Model;
use crate::model::graph::{Attributes, Bounds, Encoding, Granularity, Graph, Op, Tensor};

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
struct Scalar(std::collections::BTreeMap<String, Value>);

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
    let stem = input.path.file_stem().unwrap_or_default().to_string_lossy();
    let mut graph = Graph::new(stem.strip_suffix("_net").unwrap_or(&stem));
    for (name, entry) in file.graph.tensors {
        *graph.entry(&name) = entry.into_tensor(&name).in_file(&input.path)?;
    }
    for (name, node) in file.graph.nodes {
        let mut ids = |names: &[String]| names.iter().map(|name| graph.tensor_named(name)).collect();
        let (inputs, outputs) = (ids(&node.input_names), ids(&node.output_names));
        let permutation = node.tensor_params.perm.into_values().next().and_then(|perm| perm.data);
        let permutation = permutation.and_then(|axes| Permutation::new(axes).ok());
        let attributes = node.scalar_params.as_ref().map(ScalarParams::attributes).unwrap_or_default();
        graph.add_op(Op { inputs, outputs, permutation, ..Op::new(name, node.kind, &attributes) });
    }
    if let Some((tool, _)) = file.converter_command.split_once(';') {
        model.details.push(("converter", tool.to_owned()));
    }
    model.graphs.push(graph);
    Ok(())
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
        let (ours, source) = (spelt(&self.axis_format), spelt(&self.src_axis_format));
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
            (0 | 2, Some(entry), _) => Encoding::PerTensor { affine: entry.affine(), bits: bits(Some(&entry)) },
            (1 | 3, _, Some(per_axis)) => Encoding::PerChannel {
                axis: Some(per_axis.axis),
                channels: per_axis.scale_offsets.iter().map(ScaleOffset::affine).collect(),
                bits: bits(per_axis.scale_offsets.first()),
            },
            (1 | 3, ..) => Encoding::Unknown(Granularity::Channel),
            (4 | 5, ..) => Encoding::Unknown(Granularity::Block),
            _ => Encoding::Unknown(Granularity::Tensor),
        }
    }
}

impl ScaleOffset {
    fn affine(&self) -> Affine {
        Affine { scale: self.scale.0 as f32, offset: self.offset.0 as i32 }
    }
}
