//! What `inspect --json` prints. A context has the fields that QNN's own `libQnnSystem` gives.

use indexmap::{IndexMap, IndexSet};
use qnnscope_analysis::loading::shipment::Assessment;
use qnnscope_analysis::loading::{Memory, Reason, Verdict};
use qnnscope_analysis::model::graph::{self, Encoding, Level, Origin, TensorId};
use qnnscope_analysis::model::shipment::Folder;
use qnnscope_analysis::model::{Kind, Method, Model, type_name};
use qnnscope_analysis::report::Real;
use qnnscope_core::model::{DataType, Role};
use serde::{Serialize, Serializer};

/// A list that is made only as it is written.
struct Each<'a, T, F>(&'a [T], F);

impl<'a, T, U: Serialize, F: Fn(&'a T) -> Option<U>> Serialize for Each<'a, T, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().filter_map(&self.1))
    }
}

type List<'a, T, U> = Each<'a, T, fn(&'a T) -> Option<U>>;

#[derive(Serialize)]
pub(super) struct File<'a> {
    format: &'static str,
    contexts: Vec<Context<'a>>,
    #[serde(flatten)]
    verdict: Option<Loading<'a>>,
    memory: Memory,
    details: IndexMap<&'a str, &'a str>,
    methods: &'a [Method],
    /// Those that show more than a context does.
    graphs: List<'a, graph::Graph, Graph<'a>>,
}

#[derive(Serialize)]
pub(super) struct Shipment<'a> {
    format: &'static str,
    contexts: Vec<Context<'a>>,
    #[serde(flatten)]
    verdict: Loading<'a>,
    warnings: &'a [String],
    runtime: Option<String>,
    memory: Memory,
    libraries: Vec<serde_json::Value>,
}

#[derive(Serialize)]
struct Loading<'a> {
    /// `null` where it is unknown.
    loads: Option<bool>,
    reasons: &'a IndexSet<Reason>,
    unknown: &'a IndexSet<Reason>,
}

#[derive(Serialize)]
struct Context<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    build_id: &'a str,
    backend_id: u32,
    core_api: String,
    backend_api: String,
    blob_version: String,
    blob_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    soc_model: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    htp_arch: Option<u32>,
    graphs: List<'a, qnnscope_analysis::model::ContextGraph, CompiledGraph<'a>>,
}

#[derive(Serialize)]
struct CompiledGraph<'a> {
    name: &'a str,
    inputs: Vec<Tensor<'a>>,
    outputs: Vec<Tensor<'a>>,
    #[serde(flatten)]
    build: Option<Build>,
}

#[derive(Serialize)]
struct Build {
    spill_fill_bytes: u64,
    vtcm_bytes: u32,
    opt_level: u32,
}

#[derive(Serialize)]
struct Graph<'a> {
    name: &'a str,
    method: Option<&'a str>,
    partition: Option<u32>,
    tensors: List<'a, graph::Tensor, Tensor<'a>>,
    ops: Vec<Op<'a>>,
}

#[derive(Serialize)]
struct Op<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    inputs: Vec<&'a str>,
    outputs: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    perm: Option<Vec<usize>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    aliases: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<&'a Origin>,
}

#[derive(Serialize)]
struct Tensor<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'static str>,
    #[serde(serialize_with = "type_name")]
    dtype: Option<DataType>,
    shape: Option<&'a [u32]>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    dynamic_axes: &'a [usize],
    #[serde(flatten)]
    encoding: Option<Scales<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Scales<'a> {
    One {
        scale: Real,
        offset: i32,
    },
    Many {
        bits: u32,
        axis: Option<usize>,
        scales: Vec<Real>,
        offsets: Vec<i32>,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        block_multipliers: &'a [u8],
    },
}

impl<'a> File<'a> {
    pub(super) fn new(model: &'a Model, verdict: Option<&'a Verdict>) -> Self {
        Self {
            format: format(model),
            contexts: model.contexts.iter().map(|context| Context::new(context, None)).collect(),
            verdict: verdict.map(Loading::new),
            memory: Memory::of_model(model),
            details: model.details.iter().map(|(what, value)| (*what, value.as_str())).collect(),
            methods: &model.methods,
            graphs: Each(&model.graphs, |graph| (graph.level != Level::Compiled).then(|| Graph::new(graph))),
        }
    }
}

impl<'a> Shipment<'a> {
    pub(super) fn new(folder: &'a Folder, assessment: &'a Assessment) -> Self {
        let contexts = |model: &'a Model| {
            model.contexts.iter().map(|context| Context::new(context, Some(folder.name_of(&model.path))))
        };
        let libraries = folder
            .libraries
            .iter()
            .map(|library| serde_json::json!({ "file": folder.name_of(&library.path), "build": library.build }));
        Self {
            format: "folder",
            contexts: folder.models.iter().flat_map(contexts).collect(),
            verdict: Loading::new(&assessment.verdict),
            warnings: &assessment.warnings,
            runtime: assessment.runtime.map(|version| version.to_string()),
            memory: assessment.memory,
            libraries: libraries.collect(),
        }
    }
}

fn format(model: &Model) -> &'static str {
    match model.kind {
        _ if super::model::is_bundle(model) => "multi-soc",
        Kind::ContextBinary => "context-binary",
        Kind::Pte => "pte",
        Kind::Onnx => "onnx",
        Kind::Tflite => "tflite",
        Kind::Dlc => "dlc",
        Kind::EtRecord => "etrecord",
        Kind::ContextInfo => "context-info",
        Kind::OperatorTrace => "operator-trace",
        Kind::Encodings => "encodings",
        _ => "graph-json",
    }
}

pub(super) fn role(role: Role) -> &'static str {
    match role {
        Role::Input => "input",
        Role::Output => "output",
        Role::State => "state",
        Role::Constant => "constant",
        _ => "inner",
    }
}

impl<'a> Loading<'a> {
    fn new(verdict: &'a Verdict) -> Self {
        Self { loads: verdict.loads(), reasons: &verdict.reasons, unknown: &verdict.unknowns }
    }
}

impl<'a> Context<'a> {
    fn new(context: &'a qnnscope_analysis::model::Context, file: Option<String>) -> Self {
        Self {
            file,
            build_id: &context.build_id,
            backend_id: context.backend_id,
            core_api: context.core_api.to_string(),
            backend_api: context.backend_api.to_string(),
            blob_version: context.blob_version.to_string(),
            blob_bytes: context.blob_bytes,
            soc_model: context.soc_model,
            htp_arch: context.htp_arch,
            graphs: Each(&context.graphs, |graph| {
                Some(CompiledGraph {
                    name: &graph.name,
                    inputs: graph.inputs.iter().map(Tensor::new).collect(),
                    outputs: graph.outputs.iter().map(Tensor::new).collect(),
                    build: graph.build.map(|build| Build {
                        spill_fill_bytes: build.spill_fill_bytes,
                        vtcm_bytes: build.vtcm_bytes,
                        opt_level: build.opt_level,
                    }),
                })
            }),
        }
    }
}

impl<'a> Graph<'a> {
    fn new(graph: &'a graph::Graph) -> Self {
        let names = |ids: &[TensorId]| ids.iter().map(|&id| graph.tensors[id].name.as_str()).collect();
        let op = |op: &'a graph::Op| Op {
            name: &op.name,
            kind: &op.kind,
            inputs: names(&op.inputs),
            outputs: names(&op.outputs),
            perm: op.permutation.map(|permutation| permutation.axes().collect()),
            aliases: &op.aliases,
            origin: op.origin.as_ref(),
        };
        Self {
            name: &graph.name,
            method: graph.method.as_deref(),
            partition: graph.partition,
            tensors: Each(&graph.tensors, |tensor| {
                Some(Tensor { role: Some(role(tensor.role)), ..Tensor::new(tensor) })
            }),
            ops: graph.ops.iter().map(op).collect(),
        }
    }
}

impl<'a> Tensor<'a> {
    fn new(tensor: &'a graph::Tensor) -> Self {
        let many = |bits, axis, block_multipliers| {
            let (scales, offsets) =
                tensor.encoding.affines().iter().map(|affine| (Real(affine.scale.into()), affine.offset)).unzip();
            Scales::Many { bits, axis, scales, offsets, block_multipliers }
        };
        let encoding = match &tensor.encoding {
            Encoding::None | Encoding::Unknown(_) => None,
            Encoding::PerTensor { affine, .. } => {
                Some(Scales::One { scale: Real(affine.scale.into()), offset: affine.offset })
            }
            Encoding::PerChannel { axis, bits, .. } | Encoding::PerBlock { axis, bits, .. } => {
                Some(many(*bits, *axis, &[][..]))
            }
            Encoding::Lpbq { axis, bits, multipliers, .. } => Some(many(*bits, *axis, multipliers)),
        };
        Self {
            name: &tensor.name,
            role: None,
            dtype: tensor.data_type,
            shape: tensor.shape.as_deref(),
            dynamic_axes: &tensor.dynamic_axes,
            encoding,
        }
    }
}
