//! A model's parts in JSON. A context has the fields that QNN's own `libQnnSystem` gives.
//!
//! A long list is a slice of the model with a function that writes it, so that its entries are made one at a
//! time, and only if JSON is asked for.

use qnnscope_core::model::Role;
use serde::{Serialize, Serializer};

use crate::model::graph::{Encoding, Graph, Op, Tensor, TensorId};
use crate::model::{Constant, Context, ContextGraph, Dim, Method, Port, Step, Work};
use crate::report::json::Real;
use crate::report::origin::OriginJson;

#[derive(Serialize)]
pub(super) struct ContextJson<'a> {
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
    #[serde(serialize_with = "write_compiled_graphs")]
    graphs: &'a [ContextGraph],
}

impl<'a> ContextJson<'a> {
    /// `file` is given where a folder has several.
    pub(super) fn new(context: &'a Context, file: Option<String>) -> Self {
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
            graphs: &context.graphs,
        }
    }
}

#[derive(Serialize)]
struct CompiledGraphJson<'a> {
    name: &'a str,
    inputs: Vec<TensorJson<'a>>,
    outputs: Vec<TensorJson<'a>>,
    #[serde(flatten)]
    build: Option<BuildJson>,
}

#[derive(Serialize)]
struct BuildJson {
    spill_fill_bytes: u64,
    vtcm_bytes: u32,
    opt_level: u32,
}

fn write_compiled_graphs<S: Serializer>(graphs: &[ContextGraph], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(graphs.iter().map(CompiledGraphJson::new))
}

impl<'a> CompiledGraphJson<'a> {
    fn new(graph: &'a ContextGraph) -> Self {
        Self {
            name: &graph.name,
            inputs: graph.inputs.iter().map(TensorJson::new).collect(),
            outputs: graph.outputs.iter().map(TensorJson::new).collect(),
            build: graph.build.map(|build| BuildJson {
                spill_fill_bytes: build.spill_fill_bytes,
                vtcm_bytes: build.vtcm_bytes,
                opt_level: build.opt_level,
            }),
        }
    }
}

#[derive(Serialize)]
pub(super) struct GraphJson<'a> {
    name: &'a str,
    method: Option<&'a str>,
    partition: Option<u32>,
    #[serde(serialize_with = "write_tensors")]
    tensors: &'a [Tensor],
    /// The whole graph, which has the names of the operators' tensors.
    #[serde(serialize_with = "write_ops")]
    ops: &'a Graph,
}

impl<'a> GraphJson<'a> {
    pub(super) fn new(graph: &'a Graph) -> Self {
        Self {
            name: &graph.name,
            method: graph.method.as_deref(),
            partition: graph.partition,
            tensors: &graph.tensors,
            ops: graph,
        }
    }
}

#[derive(Serialize)]
struct OpJson<'a> {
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
    origin: Option<OriginJson<'a>>,
}

fn write_ops<S: Serializer>(graph: &Graph, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(graph.ops.iter().map(|op| OpJson::new(graph, op)))
}

impl<'a> OpJson<'a> {
    fn new(graph: &'a Graph, op: &'a Op) -> Self {
        Self {
            name: &op.name,
            kind: &op.kind,
            inputs: tensor_names(graph, &op.inputs),
            outputs: tensor_names(graph, &op.outputs),
            perm: op.permutation.map(|permutation| permutation.axes().collect()),
            aliases: &op.aliases,
            origin: op.origin.as_deref().map(OriginJson::new),
        }
    }
}

fn tensor_names<'a>(graph: &'a Graph, ids: &[TensorId]) -> Vec<&'a str> {
    ids.iter().map(|&id| graph.tensors[id].name.as_str()).collect()
}

#[derive(Serialize)]
struct TensorJson<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'static str>,
    dtype: Option<String>,
    shape: Option<&'a [u32]>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    dynamic_axes: &'a [usize],
    #[serde(flatten)]
    encoding: Option<EncodingJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    zero_point_shift: Option<f32>,
}

fn write_tensors<S: Serializer>(tensors: &[Tensor], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(tensors.iter().map(TensorJson::with_role))
}

impl<'a> TensorJson<'a> {
    fn new(tensor: &'a Tensor) -> Self {
        Self {
            name: &tensor.name,
            role: None,
            dtype: tensor.data_type.map(|data_type| data_type.to_string()),
            shape: tensor.shape.as_deref(),
            dynamic_axes: &tensor.dynamic_axes,
            encoding: EncodingJson::new(&tensor.encoding),
            zero_point_shift: Some(tensor.zero_point_shift).filter(|&shift| shift != 0.0),
        }
    }

    fn with_role(tensor: &'a Tensor) -> Self {
        Self { role: Some(role_id(tensor.role)), ..Self::new(tensor) }
    }
}

pub(super) fn role_id(role: Role) -> &'static str {
    match role {
        Role::Input => "input",
        Role::Output => "output",
        Role::State => "state",
        Role::Constant => "constant",
        _ => "inner",
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum EncodingJson<'a> {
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

impl<'a> EncodingJson<'a> {
    /// `None` where the file has no scale.
    fn new(encoding: &'a Encoding) -> Option<Self> {
        match encoding {
            Encoding::None | Encoding::Unknown(_) => None,
            Encoding::PerTensor { affine, .. } => {
                Some(Self::One { scale: Real(affine.scale.into()), offset: affine.offset })
            }
            Encoding::PerChannel { axis, bits, .. } | Encoding::PerBlock { axis, bits, .. } => {
                Some(Self::many(encoding, *bits, *axis, &[]))
            }
            Encoding::Lpbq { axis, bits, multipliers, .. } => Some(Self::many(encoding, *bits, *axis, multipliers)),
        }
    }

    fn many(encoding: &Encoding, bits: u32, axis: Option<usize>, block_multipliers: &'a [u8]) -> Self {
        let scales = encoding.affines().iter().map(|affine| Real(affine.scale.into())).collect();
        let offsets = encoding.affines().iter().map(|affine| affine.offset).collect();
        Self::Many { bits, axis, scales, offsets, block_multipliers }
    }
}

#[derive(Serialize)]
pub(super) struct MethodJson<'a> {
    name: &'a str,
    #[serde(serialize_with = "write_ports")]
    inputs: &'a [Port],
    #[serde(serialize_with = "write_ports")]
    outputs: &'a [Port],
    #[serde(serialize_with = "write_steps")]
    steps: &'a [Step],
    #[serde(skip_serializing_if = "Option::is_none")]
    planned_bytes: Option<u64>,
}

impl<'a> MethodJson<'a> {
    pub(super) fn new(method: &'a Method) -> Self {
        Self {
            name: &method.name,
            inputs: &method.inputs,
            outputs: &method.outputs,
            steps: &method.steps,
            planned_bytes: method.planned_bytes,
        }
    }
}

#[derive(Serialize)]
struct PortJson<'a> {
    name: &'a str,
    dtype: Option<String>,
    shape: Vec<DimJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Constant>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum DimJson<'a> {
    Fixed(u32),
    Symbolic(&'a str),
}

fn write_ports<S: Serializer>(ports: &[Port], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(ports.iter().map(PortJson::new))
}

impl<'a> PortJson<'a> {
    fn new(port: &'a Port) -> Self {
        let shape = port.dims.iter().map(|dim| match dim {
            Dim::Fixed(size) => DimJson::Fixed(*size),
            Dim::Symbolic(name) => DimJson::Symbolic(name),
        });
        let dtype = port.data_type.map(|data_type| data_type.to_string());
        Self { name: &port.name, dtype, shape: shape.collect(), value: port.value }
    }
}

#[derive(Serialize)]
struct StepJson<'a> {
    index: u32,
    #[serde(flatten)]
    work: WorkJson<'a>,
}

#[derive(Serialize)]
#[serde(tag = "on", rename_all = "lowercase")]
enum WorkJson<'a> {
    Qnn {
        graph: &'a str,
        payload: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        compile_spec: Option<&'a serde_json::Value>,
    },
    Delegate {
        backend: &'a str,
    },
    Cpu {
        name: &'a str,
        op_type: &'a str,
        reason: Option<&'a str>,
    },
}

fn write_steps<S: Serializer>(steps: &[Step], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(steps.iter().map(StepJson::new))
}

impl<'a> StepJson<'a> {
    fn new(step: &'a Step) -> Self {
        let work = match &step.work {
            Work::Qnn { graph, payload, compile_spec } => {
                WorkJson::Qnn { graph, payload: *payload, compile_spec: compile_spec.as_ref() }
            }
            Work::Delegate { backend } => WorkJson::Delegate { backend },
            Work::Cpu { name, op_type, reason } => WorkJson::Cpu { name, op_type, reason: reason.as_deref() },
        };
        Self { index: step.index, work }
    }
}
