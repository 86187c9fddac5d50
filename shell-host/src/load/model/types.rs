//! What a model file holds, whatever its format.

use std::path::PathBuf;

use qnnscope_core::model::DataType;
use serde::Serialize;

use super::Context;
use crate::graph::Graph;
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
            details: Vec::new(),
        }
    }

    /// The graphs that are yet to be compiled.
    pub(crate) fn dlcs(&self) -> impl Iterator<Item = &Bytes> {
        self.payloads.iter().filter(|payload| payload.kind == PayloadKind::Dlc).map(|payload| &payload.bytes)
    }
}

fn type_name<S: serde::Serializer>(data_type: &Option<DataType>, serializer: S) -> Result<S::Ok, S::Error> {
    data_type.map(|data_type| data_type.to_string()).serialize(serializer)
}
