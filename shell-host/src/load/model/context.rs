//! Context binaries.

use qnnscope_core::format::model::context_binary::{self, ContextBinary, GraphBuild};
use qnnscope_core::model::{Affine, DataType, Role, Shape, Soc, TensorInfo, Version};

use crate::graph::{Encoding, Granularity, Graph, Level, Tensor};
use crate::load::Bytes;

/// A context binary's description. The fields are those of [`ContextBinary`].
#[derive(Debug, Clone, Default)]
pub(crate) struct Context {
    /// `None` where only a description of the binary was given.
    pub(crate) bytes: Option<Bytes>,
    /// An index into [`Model::payloads`]. The contexts of one bundle are alternatives.
    pub(crate) payload: usize,
    pub(crate) build_id: String,
    pub(crate) backend_id: u32,
    pub(crate) core_api: Version,
    pub(crate) backend_api: Version,
    pub(crate) blob_version: Version,
    pub(crate) blob_bytes: u64,
    pub(crate) soc_model: Option<u32>,
    pub(crate) htp_arch: Option<u32>,
    pub(crate) trailing_bytes: usize,
    /// The weights that its bundle keeps outside it.
    pub(crate) shared_bytes: u64,
    pub(crate) graphs: Vec<ContextGraph>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct ContextGraph {
    pub(crate) name: String,
    pub(crate) inputs: Vec<Tensor>,
    pub(crate) outputs: Vec<Tensor>,
    pub(crate) build: Option<GraphBuild>,
}

impl Context {
    pub(super) fn parse(bytes: &Bytes, payload: usize) -> qnnscope_core::Result<Self> {
        let binary = ContextBinary::parse(bytes)?;
        Ok(Self {
            bytes: Some(bytes.clone()),
            payload,
            build_id: binary.build_id.to_owned(),
            backend_id: binary.backend_id,
            core_api: binary.core_api,
            backend_api: binary.backend_api,
            blob_version: binary.blob_version,
            blob_bytes: binary.blob_bytes,
            soc_model: binary.soc_model,
            htp_arch: binary.htp_arch,
            trailing_bytes: binary.trailing_bytes,
            shared_bytes: 0,
            graphs: binary.graphs().map(ContextGraph::new).collect(),
        })
    }

    pub(crate) fn soc(&self) -> Option<&'static Soc> {
        Soc::from_model(self.soc_model?)
    }

    /// Such as `SM8650 (v75)`, as far as the binary says.
    pub(crate) fn target(&self) -> String {
        let soc = self
            .soc()
            .map(|soc| soc.part.to_owned())
            .or(self.soc_model.filter(|&id| id != 0).map(|id| format!("SoC {id}")));
        match (soc, self.htp_arch) {
            (Some(soc), Some(arch)) => format!("{soc} (v{arch})"),
            (None, Some(arch)) => format!("v{arch}"),
            (soc, None) => soc.unwrap_or("an unstated target".into()),
        }
    }

    pub(crate) fn builds(&self) -> impl Iterator<Item = GraphBuild> {
        self.graphs.iter().filter_map(|graph| graph.build)
    }

    pub(crate) fn ports(&self) -> impl Iterator<Item = &Tensor> {
        self.graphs.iter().flat_map(|graph| graph.inputs.iter().chain(&graph.outputs))
    }

    /// The release of the SDK that compiled it.
    pub(crate) fn sdk(&self) -> Option<Version> {
        Version::parse(&self.build_id)
    }
}

impl ContextGraph {
    fn new(graph: context_binary::Graph<'_>) -> Self {
        Self {
            name: graph.name.to_owned(),
            inputs: graph.inputs().map(tensor).collect(),
            outputs: graph.outputs().map(tensor).collect(),
            build: graph.build,
        }
    }

    pub(super) fn to_graph(&self) -> Graph {
        let mut graph = Graph::new(&self.name);
        graph.level = Level::Compiled;
        self.inputs.iter().chain(&self.outputs).for_each(|tensor| *graph.entry(&tensor.name) = tensor.clone());
        graph
    }
}

fn tensor(info: TensorInfo<'_>) -> Tensor {
    let dynamic_axes = (0..info.shape.len()).filter(|axis| info.dynamic_dims >> axis & 1 == 1).collect();
    Tensor { dynamic_axes, ..port(info.name, info.role, info.data_type, info.shape, info.encoding) }
}

pub(super) fn port(name: &str, role: Role, data_type: DataType, shape: Shape, affine: Option<Affine>) -> Tensor {
    let encoding = match affine {
        _ if !data_type.is_fixed_point() => Encoding::None,
        Some(affine) => Encoding::PerTensor { affine, bits: data_type.bits() },
        None => Encoding::Unknown(Granularity::Tensor),
    };
    Tensor {
        name: name.to_owned(),
        role,
        data_type: Some(data_type),
        shape: Some(shape),
        encoding,
        ..Tensor::default()
    }
}
