//! What a context binary says of itself.

use qnnscope_core::format::model::context_binary::GraphBuild;
use qnnscope_core::model::{Soc, Version};

use crate::bytes::Bytes;
use crate::model::graph::Tensor;

/// A context binary's description. The fields are those of the core's `ContextBinary`.
#[derive(Debug, Clone, Default)]
pub struct Context {
    /// `None` where only a description of the binary was given.
    pub bytes: Option<Bytes>,
    /// An index into [`Model::payloads`](super::Model::payloads). The contexts of one bundle are alternatives.
    pub payload: usize,
    pub build_id: String,
    pub backend_id: u32,
    pub core_api: Version,
    pub backend_api: Version,
    pub blob_version: Version,
    pub blob_bytes: u64,
    pub soc_model: Option<u32>,
    pub htp_arch: Option<u32>,
    pub trailing_bytes: usize,
    /// The weights that its bundle keeps outside it.
    pub shared_bytes: u64,
    pub graphs: Vec<ContextGraph>,
}

#[derive(Debug, Clone, Default)]
pub struct ContextGraph {
    pub name: String,
    pub inputs: Vec<Tensor>,
    pub outputs: Vec<Tensor>,
    pub build: Option<GraphBuild>,
}

impl Context {
    pub fn soc(&self) -> Option<&'static Soc> {
        Soc::from_model(self.soc_model?)
    }

    /// Such as `SM8650 (v75)`, as far as the binary says.
    pub fn target(&self) -> String {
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

    pub fn builds(&self) -> impl Iterator<Item = GraphBuild> {
        self.graphs.iter().filter_map(|graph| graph.build)
    }

    pub fn ports(&self) -> impl Iterator<Item = &Tensor> {
        self.graphs.iter().flat_map(|graph| graph.inputs.iter().chain(&graph.outputs))
    }

    /// The release of the SDK that compiled it.
    pub fn sdk(&self) -> Option<Version> {
        Version::parse(&self.build_id)
    }
}
