//! The verdict's fixes, as the files that quantizers take.

use serde_json::{Map, Value, json};

use super::{Record, Verdict};
use crate::model::graph::{Graph, TensorId};

#[derive(Debug, Clone)]
pub enum Fix {
    Activation {
        name: String,
        low: f64,
        high: f64,
        bits: u32,
        widens: bool,
    },
    /// Symmetric 8-bit weights, with each channel's largest magnitude.
    Weights {
        name: String,
        axis: usize,
        reaches: Vec<f32>,
    },
}

impl Fix {
    /// `bits` is `None` to keep the tensor's width.
    pub(super) fn activation(record: &Record, low: f64, high: f64, bits: Option<u32>) -> Self {
        let own_bits = record.grid.map_or(8, |grid| ((grid.high - grid.low) / grid.step).log2().ceil() as u32);
        Self::Activation {
            name: record.name().to_owned(),
            low,
            high,
            bits: bits.unwrap_or(own_bits),
            widens: bits.is_some(),
        }
    }
}

fn fixes(verdict: &Verdict) -> impl Iterator<Item = &Fix> {
    verdict.findings().flat_map(|finding| &finding.fixes)
}

pub fn has_fixes(verdict: &Verdict) -> bool {
    fixes(verdict).next().is_some()
}

/// An encodings file for the SDK's `--quantization_overrides`.
pub fn for_the_sdk(verdict: &Verdict) -> Value {
    let entry = |bits: u32, symmetric: &str, scale: f64, offset: f64| {
        let (min, max) = (offset * scale, (offset + f64::from((1u32 << bits) - 1)) * scale);
        json!({"bitwidth": bits, "dtype": "int", "is_symmetric": symmetric, "min": min, "max": max, "scale": scale, "offset": offset as i64})
    };
    let (mut activations, mut parameters) = (Map::new(), Map::new());
    for fix in fixes(verdict) {
        match fix {
            Fix::Activation { name, low, high, bits, .. } => {
                let bits = (*bits).min(16);
                let scale = (high - low) / f64::from((1u32 << bits) - 1);
                activations.insert(name.clone(), json!([entry(bits, "False", scale, (low / scale).round())]))
            }
            Fix::Weights { name, reaches, .. } => {
                let scales = reaches.iter().map(|&reach| f64::from(reach).max(1e-7) / 127.0);
                parameters.insert(name.clone(), scales.map(|scale| entry(8, "True", scale, -128.0)).collect())
            }
        };
    }
    json!({"version": "0.6.1", "activation_encodings": activations, "param_encodings": parameters})
}

/// `TensorQuantOverrides` for ONNX Runtime's `get_qnn_qdq_config`.
pub fn for_onnx_runtime(verdict: &Verdict, float_model: Option<&Graph>) -> Value {
    let mut overrides = Map::new();
    let index = float_model.map(|model| (model, model.tensor_index(), model.consumers()));
    for fix in fixes(verdict) {
        match fix {
            Fix::Weights { name, axis, .. } => {
                drop(overrides.insert(name.clone(), json!([{"quant_type": "QInt8", "symmetric": true, "axis": axis}])))
            }
            Fix::Activation { name, low, high, widens, .. } => {
                let found = index
                    .as_ref()
                    .and_then(|(model, index, readers)| Some((*model, deciding(model, readers, index.find(name)?))));
                let before_relu =
                    found.and_then(|(model, tensor)| Some(&model.tensors[relu_input(model, tensor)?].name));
                // A negative rmin on a Relu's output makes the quantizer delete the Relu.
                let mut entry = json!({"rmin": if before_relu.is_some() { 0.0 } else { *low }, "rmax": high});
                if *widens {
                    entry["quant_type"] = "QUInt16".into();
                    // Alone, the Relu would be widened and the layer before it left at 8 bits.
                    overrides.extend(before_relu.map(|name| (name.clone(), json!([{"quant_type": "QUInt16"}]))));
                }
                overrides
                    .insert(found.map_or(name, |(model, tensor)| &model.tensors[tensor].name).clone(), json!([entry]));
            }
        }
    }
    overrides.into()
}

/// The tensor whose range ONNX Runtime gives to this one. It ignores an override on any other.
fn deciding(model: &Graph, readers: &[Vec<usize>], mut tensor: TensorId) -> TensorId {
    let shares_range = |op: &&crate::model::graph::Op| {
        op.is_copy() || matches!(op.kind.as_str(), "MaxPool" | "AveragePool" | "Resize" | "Split" | "Slice" | "Gather")
    };
    while let Some(&input) =
        model.tensors[tensor].producer.map(|op| &model.ops[op]).filter(shares_range).and_then(|op| op.inputs.first())
    {
        tensor = input;
    }
    match readers[tensor][..] {
        [only] if is_relu(&model.ops[only].kind) => model.ops[only].outputs.first().copied().unwrap_or(tensor),
        _ => tensor,
    }
}

fn is_relu(kind: &str) -> bool {
    kind == "Relu"
}

fn relu_input(model: &Graph, tensor: TensorId) -> Option<TensorId> {
    Some(&model.ops[model.tensors[tensor].producer?]).filter(|op| is_relu(&op.kind))?.inputs.first().copied()
}
