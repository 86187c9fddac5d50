//! What a model file holds, whatever its format.

use std::path::PathBuf;

use qnnscope_core::model::DataType;
use serde::Serialize;

use super::Context;
use crate::graph::{Encoding, Graph};
use crate::load::{Bytes, Input, Kind};

#[derive(Debug, Clone)]
pub(crate) struct Model {
    pub(crate) path: PathBuf,
    pub(crate) kind: Kind,
    /// Each distinct context binary, those inside a multi-SoC bundle included.
    pub(crate) contexts: Vec<Context>,
    /// Each distinct binary, DLC or bundle as its container holds it.
    pub(crate) payloads: Vec<Payload>,
    pub(crate) graphs: Vec<Graph>,
    /// A framework's entry points: ExecuTorch's methods, or the one graph of an ONNX or LiteRT model.
    pub(crate) methods: Vec<Method>,
    /// The binaries that a wrapper names.
    pub(crate) side_files: Vec<PathBuf>,
    /// What a wrapper expects of its binaries and does not find, such as `the tensor logits`.
    pub(crate) strangers: Vec<String>,
    /// What else the file says of itself, such as its converter's version.
    pub(crate) details: Vec<(&'static str, String)>,
}

#[derive(Debug, Clone)]
pub(crate) struct Payload {
    pub(crate) kind: PayloadKind,
    pub(crate) bytes: Bytes,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PayloadKind {
    Context,
    /// A graph that is yet to be compiled.
    Dlc,
    /// A ZIP with a context binary for each of several SoCs.
    Bundle,
}

#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Method {
    pub(crate) name: String,
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
    /// Empty for a model that has not been partitioned.
    pub(crate) steps: Vec<Step>,
    /// The memory that the framework plans for tensors between the steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) planned_bytes: Option<u64>,
}

/// A method's input or output, as its framework sees it.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub(crate) struct Port {
    pub(crate) name: String,
    #[serde(rename = "dtype", serialize_with = "type_name")]
    pub(crate) data_type: Option<DataType>,
    #[serde(rename = "shape")]
    pub(crate) dims: Vec<Dim>,
    /// What a constant method returns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) value: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Dim {
    Fixed(u32),
    /// Settled at run time. The name is empty where the file gives none.
    Symbolic(String),
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Step {
    /// The instruction or node, counted from 0.
    pub(crate) index: u32,
    #[serde(flatten)]
    pub(crate) work: Work,
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "on", rename_all = "lowercase")]
pub(crate) enum Work {
    /// A partition.
    Qnn {
        graph: String,
        /// An index into [`Model::payloads`]; `None` where the file only names the graph.
        payload: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        compile_spec: Option<serde_json::Value>,
    },
    /// Another backend's partition.
    Delegate {
        backend: String,
    },
    Cpu {
        name: String,
        op_type: String,
        reason: Option<String>,
    },
}

impl Model {
    pub(super) fn new(input: &Input) -> Self {
        Self {
            path: input.path.clone(),
            kind: input.kind,
            contexts: Vec::new(),
            payloads: Vec::new(),
            graphs: Vec::new(),
            methods: Vec::new(),
            side_files: Vec::new(),
            strangers: Vec::new(),
            details: Vec::new(),
        }
    }

    /// The contexts of each payload. Those of a bundle are alternatives: a device loads one.
    pub(crate) fn alternatives(&self) -> impl Iterator<Item = &[Context]> {
        self.contexts.chunk_by(|a, b| a.payload == b.payload)
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = (&Method, &Step)> {
        self.methods.iter().flat_map(|method| method.steps.iter().map(move |step| (method, step)))
    }

    /// Whether it is an ONNX model that is neither quantized nor compiled.
    pub(crate) fn is_float_source(&self) -> bool {
        let is_float = |graph: &Graph| {
            graph.tensors.iter().all(|tensor| tensor.encoding == Encoding::None)
                && graph.tensors.iter().any(|tensor| tensor.data_type.is_some_and(DataType::is_float))
                && !graph.ops.iter().any(|op| op.kind.starts_with("QLinear"))
        };
        self.kind == Kind::Onnx && self.payloads.is_empty() && self.graphs.iter().any(is_float)
    }

    /// The graphs that are yet to be compiled.
    pub(crate) fn dlcs(&self) -> impl Iterator<Item = &Bytes> {
        self.payloads.iter().filter(|payload| payload.kind == PayloadKind::Dlc).map(|payload| &payload.bytes)
    }
}

impl std::fmt::Display for Dim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Fixed(size) => size.fmt(f),
            Self::Symbolic(name) => f.write_str(if name.is_empty() { "?" } else { name }),
        }
    }
}

impl Port {
    /// Such as `batch×3×224×224`.
    pub(crate) fn shape(&self) -> String {
        self.dims.iter().map(Dim::to_string).collect::<Vec<_>>().join("×")
    }
}

pub(crate) fn type_name<S: serde::Serializer>(data_type: &Option<DataType>, serializer: S) -> Result<S::Ok, S::Error> {
    data_type.map(|data_type| data_type.to_string()).serialize(serializer)
}

impl Work {
    /// Whether it only quantizes a partition's input or dequantizes its output, which frameworks
    /// leave to the CPU by design.
    pub(crate) fn is_routine(&self) -> bool {
        matches!(self, Self::Cpu { op_type, .. }
            if matches!(op_type.as_str(), "QuantizeLinear" | "DequantizeLinear" | "QUANTIZE" | "DEQUANTIZE") || op_type.starts_with("quantized_decomposed::"))
    }
}
