//! Model files into graphs. Each format is one file here.

mod context;
mod context_info;
mod dlc;
mod encodings;
mod etrecord;
mod graph_json;
pub mod onnx;
mod op_trace;
mod payload;
mod pte;
mod python_json;
mod scales;
mod tflite;

use std::path::{Path, PathBuf};

use qnnscope_core::limits::{MAX_NAME_BYTES, MAX_OPERATORS, MAX_RANK, at_most};
use qnnscope_core::model::{Permutation, Shape};

use super::Input;
use crate::error::{Error, InFile, Result};
use crate::model::graph::{self, Encoding, Granularity, Graph};
use crate::model::{Kind, Model};
use crate::workspace::Workspace;

pub fn open(workspace: &Workspace, path: &Path) -> Result<Model> {
    read(&Input::open(workspace, path)?)
}

pub fn read(input: &Input) -> Result<Model> {
    let mut model = Model::new(input);
    match input.kind {
        Kind::ContextBinary | Kind::Dlc => payload::read(&mut model, input),
        Kind::Pte => pte::read(&mut model, input).in_file(&input.path),
        Kind::Tflite => tflite::read(&mut model, input).in_file(&input.path),
        Kind::Onnx => onnx::read(&mut model, input),
        Kind::EtRecord => etrecord::read(&mut model, input),
        Kind::GraphJson => graph_json::read(&mut model, input),
        Kind::ContextInfo => context_info::read(&mut model, input),
        Kind::OperatorTrace => op_trace::read(&mut model, input),
        Kind::Encodings => encodings::read(&mut model, input),
        _ => Err(input.wrong_kind("a model or a graph")),
    }?;
    model.graphs.iter_mut().try_for_each(|graph| finish(graph, &input.path))?;
    Ok(model)
}

/// The graphs of these files, with those that describe the same graph merged.
pub fn graphs(workspace: &Workspace, paths: &[PathBuf]) -> Result<Vec<Graph>> {
    Ok(graph::merge(paths.iter().map(|path| Ok(open(workspace, path)?.graphs)).collect::<Result<_>>()?))
}

fn finish(graph: &mut Graph, path: &Path) -> Result<()> {
    at_most(graph.ops.len(), MAX_OPERATORS, "the number of operators").in_file(path)?;
    let of_tensors = graph.tensors.iter().flat_map(|tensor| tensor.aliases.iter().chain([&tensor.name]));
    let of_ops = graph.ops.iter().flat_map(|op| op.aliases.iter().chain([&op.name, &op.kind]));
    let names = of_tensors.chain(of_ops).chain([&graph.name]);
    at_most(names.map(String::len).max().unwrap_or(0), MAX_NAME_BYTES, "the length of a name").in_file(path)?;
    drop_impossible_axes(graph);
    graph.sort().map_err(|why| Error::file(path, why).next("Export the model again; QNN runs no such graph."))
}

/// After this, every axis that a graph names exists.
fn drop_impossible_axes(graph: &mut Graph) {
    let fits = |order: &Permutation, shape: Option<Shape>| shape.is_none_or(|shape| shape.len() == order.rank());
    for op in &mut graph.ops {
        let shape = op.inputs.first().and_then(|&input| graph.tensors[input].shape);
        op.permutation.take_if(|order| !fits(order, shape));
    }
    for tensor in &mut graph.tensors {
        let shape = tensor.shape;
        tensor.to_source_order.take_if(|order| !fits(order, shape));
        if let Encoding::PerChannel { axis, .. } | Encoding::PerBlock { axis, .. } | Encoding::Lpbq { axis, .. } =
            &mut tensor.encoding
        {
            axis.take_if(|axis| *axis >= shape.map_or(MAX_RANK, |shape| shape.len()));
        }
        if tensor.encoding.bits().is_some() && tensor.encoding.affines().is_empty() {
            tensor.encoding = Encoding::Unknown(Granularity::Channel);
        }
    }
}

impl Model {
    fn new(input: &Input) -> Self {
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
}
