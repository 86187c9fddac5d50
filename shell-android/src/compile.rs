//! Compiles a DLC to a context binary. Only the `qnnscope` program uses this; it is no stable interface.

#![allow(missing_docs)]

use qnnscope_core::model::{Affine, DataType};
use serde::{Deserialize, Serialize};

use crate::process::{Stage, enter};
use crate::qnn::Backend;
use crate::qnn::compose::Dlc;
use crate::{Result, Settings, Span};

/// The HTP compiler's options for one graph. `None` leaves one at the compiler's default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GraphOptions {
    pub vtcm_mb: Option<u32>,
    pub opt_level: Option<u32>,
    pub hvx_threads: Option<u32>,
    /// Compresses activations on their way to and from DRAM.
    pub dlbc: Option<bool>,
}

pub struct Recipe {
    /// By the graph's name.
    pub options: Box<dyn Fn(&str) -> GraphOptions>,
    /// Whether to make the intermediate tensor of this name an output.
    pub tap: Box<dyn Fn(&str) -> bool>,
}

impl Default for Recipe {
    fn default() -> Self {
        Self { options: Box::new(|_| GraphOptions::default()), tap: Box::new(|_| false) }
    }
}

/// A graph as the backend was given it.
#[derive(Debug, Clone)]
pub struct SeenGraph {
    pub name: String,
    pub tensors: Vec<SeenTensor>,
    pub nodes: Vec<SeenNode>,
}

#[derive(Debug, Clone)]
pub struct SeenTensor {
    pub id: u32,
    pub name: String,
    /// QNN's tensor type, before any tap.
    pub kind: u32,
    pub is_tapped: bool,
    pub data_type: DataType,
    pub dims: Vec<u32>,
    pub dynamic_dims: u16,
    pub scales: SeenScales,
}

#[derive(Debug, Clone)]
pub enum SeenScales {
    None,
    PerTensor(Affine),
    PerAxis(i32, Vec<Affine>),
    /// QNN's code for another kind of encoding.
    Other(u32),
}

#[derive(Debug, Clone)]
pub struct SeenNode {
    pub name: String,
    pub package: String,
    pub kind: String,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub permutation: Option<Vec<u32>>,
}

impl SeenGraph {
    pub(crate) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), tensors: Vec::new(), nodes: Vec::new() }
    }
}

pub fn compile(dlc: &Span, settings: &Settings, recipe: Recipe) -> Result<(Vec<u8>, Vec<SeenGraph>)> {
    let bytes = dlc.map()?;
    let backend = Backend::start(settings)?;
    enter(Stage::Compiling);
    let dlc = Dlc::open(&bytes, &settings.system_library())?;
    let (context, graphs) = dlc.compose(backend, recipe)?;
    for graph in &graphs {
        context.finalize(&graph.name)?;
    }
    Ok((context.to_binary()?, graphs))
}
