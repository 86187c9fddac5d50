//! The description of a context binary that `qnn-context-binary-utility` writes.

use qnnscope_core::format::model::context_binary::{GraphBuild, GraphMemory};
use qnnscope_core::model::{Affine, DataType, Role, Shape, Version};
use serde::Deserialize;

use super::context;
use super::python_json::{self, Number};
use crate::error::{InFile, Result};
use crate::load::Input;
use crate::model::graph::Tensor;
use crate::model::{Context, ContextGraph, Model};

/// Each object is wrapped with its version.
#[derive(Deserialize)]
struct Versioned<T> {
    info: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Info {
    backend_id: u32,
    build_id: String,
    core_api_version: String,
    backend_api_version: String,
    context_blob_version: String,
    context_blob_size: u64,
    soc_model: Option<u32>,
    context_metadata: Option<MaybeVersioned<Metadata>>,
    graphs: Vec<Versioned<GraphInfo>>,
}

/// Another backend leaves the HTP's own objects empty.
#[derive(Deserialize)]
struct MaybeVersioned<T> {
    info: Option<T>,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "dspArch", alias = "dsp arch")]
    arch: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GraphInfo {
    graph_name: String,
    graph_inputs: Vec<Versioned<TensorInfo>>,
    graph_outputs: Vec<Versioned<TensorInfo>>,
    graph_blob_info: Option<OneOrMore<MaybeVersioned<Build>>>,
    graph_blob_info_v2: Option<Memory>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum OneOrMore<T> {
    More(Vec<T>),
    One(T),
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Build {
    spill_fill_buffer_size: u64,
    optimization_level: u32,
    /// In MiB.
    vtcm_size: u32,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Memory {
    io_tensor_size: u64,
    op_data_size: u64,
    const_size: u64,
    ddr_tensor_size: u64,
    shared_weights_size: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TensorInfo {
    name: String,
    data_type: String,
    dimensions: Vec<u32>,
    #[serde(default)]
    quantize_params: QuantizeParams,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct QuantizeParams {
    scale_offset: Option<ScaleOffset>,
}

#[derive(Deserialize)]
struct ScaleOffset {
    scale: Number,
    offset: i32,
}

pub(super) fn read(model: &mut Model, input: &Input) -> Result<()> {
    let Versioned::<Info> { info } = python_json::parse(&input.text(), &input.path)?;
    let version = |text: &str| Version::parse(text).unwrap_or_default();
    let graphs = info.graphs.into_iter().map(|graph| graph.info.into_graph());
    let context = Context {
        backend_id: info.backend_id,
        build_id: info.build_id,
        core_api: version(&info.core_api_version),
        backend_api: version(&info.backend_api_version),
        blob_version: version(&info.context_blob_version),
        blob_bytes: info.context_blob_size,
        soc_model: info.soc_model,
        htp_arch: info.context_metadata.and_then(|metadata| metadata.info?.arch),
        graphs: graphs.collect::<qnnscope_core::Result<_>>().in_file(&input.path)?,
        ..Context::default()
    };
    model.graphs = context.to_graphs();
    model.contexts.push(context);
    Ok(())
}

impl GraphInfo {
    fn into_graph(self) -> qnnscope_core::Result<ContextGraph> {
        let build = self.graph_blob_info.and_then(|blobs| blobs.first()?.info);
        Ok(ContextGraph {
            name: self.graph_name,
            inputs: tensors(self.graph_inputs, Role::Input)?,
            outputs: tensors(self.graph_outputs, Role::Output)?,
            build: build.map(|build| build.with_memory(self.graph_blob_info_v2)),
        })
    }
}

fn tensors(listed: Vec<Versioned<TensorInfo>>, role: Role) -> qnnscope_core::Result<Vec<Tensor>> {
    listed.into_iter().map(|tensor| tensor.info.into_tensor(role)).collect()
}

impl<T> OneOrMore<T> {
    fn first(self) -> Option<T> {
        match self {
            Self::One(one) => Some(one),
            Self::More(all) => all.into_iter().next(),
        }
    }
}

impl Build {
    fn with_memory(self, memory: Option<Memory>) -> GraphBuild {
        const MIB: u32 = 1 << 20;
        let mut build = GraphBuild::default();
        build.spill_fill_bytes = self.spill_fill_buffer_size;
        build.opt_level = self.optimization_level;
        build.vtcm_bytes = self.vtcm_size.saturating_mul(MIB);
        build.memory = memory.map(Memory::by_purpose);
        build
    }
}

impl Memory {
    fn by_purpose(self) -> GraphMemory {
        let mut memory = GraphMemory::default();
        memory.io_tensors = self.io_tensor_size;
        memory.op_data = self.op_data_size;
        memory.constants = self.const_size;
        memory.ddr_tensors = self.ddr_tensor_size;
        memory.shared_weights = self.shared_weights_size;
        memory
    }
}

impl TensorInfo {
    fn into_tensor(self, role: Role) -> qnnscope_core::Result<Tensor> {
        let unknown = qnnscope_core::Error::Invalid { what: "a tensor's dataType is not one of QNN's" };
        let data_type = DataType::from_name(&self.data_type).ok_or(unknown)?;
        let affine = self
            .quantize_params
            .scale_offset
            .map(|ScaleOffset { scale, offset }| Affine { scale: scale.0 as f32, offset });
        Ok(context::port(&self.name, role, data_type, Shape::new(self.dimensions)?, affine))
    }
}
