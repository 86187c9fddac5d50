//! A model file, in tables.

use foldhash::HashMap;
use qnnscope_core::model::Role;

use super::json::role_id;
use crate::loading::Outline;
use crate::model::graph::{Level, Tensor, TensorPlace};
use crate::model::{Context, ContextGraph, Method, Model, Port, Step, Work};
use crate::report::{Cell, Report, Table, Tone};
use crate::text::{listed, significant};

/// A terminal shows this many compiled graphs, or inner tensors.
const SHOWN: usize = 12;
/// It shows this many steps, or inputs and outputs, which are what most readers come for.
const MORE_SHOWN: usize = 24;
/// Of a constant method's values, this many are named.
const MOST_VALUES: usize = 4;

pub(super) fn tabulate(report: &mut Report<'_>, model: &Model, llm: Option<&Outline>) {
    report.table(compiled_graphs(model));
    // A single partition is no more than the headline said.
    if model.methods.len() > 1 || model.steps().count() > 1 || model.graphs.is_empty() {
        report.table(steps(model));
    }
    report.table(tensors(model, llm).main());
}

fn compiled_graphs(model: &Model) -> Table<'static> {
    let columns = ["context", "graph", "for", "VTCM", "spill-fill", "optimisation", "weights"];
    let mut table = Table::new("Compiled graphs", columns);
    let has_several = model.contexts.len() > 1;
    for (index, context) in model.contexts.iter().enumerate() {
        for graph in &context.graphs {
            let build = graph.build;
            table.row([
                has_several.then(|| index.to_string()).into(),
                graph.name.as_str().into(),
                has_several.then(|| context.target()).into(),
                build.map(|build| Cell::Bytes(build.vtcm_bytes.into())).into(),
                build.map(|build| Cell::Bytes(build.spill_fill_bytes)).into(),
                build.map(|build| Cell::Integer(build.opt_level.into())).into(),
                weight_bytes(context, graph).map(Cell::Bytes).into(),
            ]);
        }
    }
    table.brief(0..SHOWN)
}

/// `None` where a bundle keeps weights outside the binary, as the graph's share of those is not stated.
fn weight_bytes(context: &Context, graph: &ContextGraph) -> Option<u64> {
    if context.shared_bytes > 0 {
        return None;
    }
    let memory = graph.build?.memory?;
    Some(memory.constants.saturating_add(memory.shared_weights))
}

fn steps(model: &Model) -> Table<'static> {
    let mut table = Table::new("Steps", ["method", "step", "runs on", "what", "why"]);
    for (method, step) in model.steps() {
        table.row([
            method_cell(model, method),
            Cell::Integer(step.index.into()),
            runs_on(&step.work),
            what_runs(&step.work).into(),
            why_on_cpu(model, step).into(),
        ]);
    }
    for method in &model.methods {
        if method.steps.is_empty() {
            let values = listed(method.outputs.iter().filter_map(|port| port.value), MOST_VALUES);
            let what = Cell::from(format!("a constant {values}").trim_end());
            table.row([method_cell(model, method), Cell::Empty, Cell::Empty, what, Cell::Empty]);
        }
    }
    table.brief(0..MORE_SHOWN)
}

fn method_cell(model: &Model, method: &Method) -> Cell {
    if model.methods.len() > 1 { method.name.as_str().into() } else { Cell::Empty }
}

fn runs_on(work: &Work) -> Cell {
    match work {
        Work::Qnn { .. } => Cell::Marked(Tone::Good, "NPU".into()),
        Work::Delegate { backend } => Cell::Marked(Tone::Warning, backend.clone()),
        Work::Cpu { .. } => Cell::Marked(Tone::Warning, "CPU".into()),
    }
}

fn what_runs(work: &Work) -> String {
    match work {
        Work::Qnn { graph, .. } => graph.clone(),
        Work::Delegate { .. } => "a partition".to_owned(),
        Work::Cpu { name, op_type, .. } => format!("{op_type} {name}").trim_end().to_owned(),
    }
}

fn why_on_cpu<'a>(model: &Model, step: &'a Step) -> Option<&'a str> {
    let Work::Cpu { reason, .. } = &step.work else { return None };
    let why = if let Some(stated) = reason {
        stated.as_str()
    } else if step.work.is_routine() {
        "converts an input or output"
    } else if model.graphs.is_empty() {
        "the model is not lowered to QNN"
    } else {
        "QNN did not take it; the export's log says why"
    };
    Some(why)
}

/// A terminal shows the inputs and outputs, or failing those the first tensors. Of a language model's caches it shows one
/// layer's, which leaves room for each graph.
fn tensors(model: &Model, llm: Option<&Outline>) -> Table<'static> {
    let mut table = Table::new("Tensors", ["graph", "role", "tensor", "type", "shape", "encoding", "range"]);
    let ports = in_listed_order(model, is_port);
    let inner = in_listed_order(model, |tensor| !is_port(tensor));
    let is_telling = |row: &usize| llm.is_none_or(|outline| !outline.further_caches.contains(&ports[*row]));
    let shown: Vec<usize> = if ports.is_empty() {
        (0..SHOWN).collect()
    } else {
        (0..ports.len()).filter(is_telling).take(MORE_SHOWN).collect()
    };
    if ports.is_empty() && inner.is_empty() {
        add_method_ports(&mut table, model);
    }
    let method_ports = method_ports_by_name(model);
    for place in ports.into_iter().chain(inner) {
        let (graph, tensor) = (&model.graphs[place.graph], place.get(&model.graphs));
        // Only a method's port can have a symbolic shape.
        let shape = tensor.shape_text().or_else(|| Some(method_ports.get(tensor.name.as_str())?.shape()));
        table.row([
            (model.graphs.len() > 1).then(|| graph.label()).into(),
            (graph.level != Level::Traced).then(|| role_id(tensor.role)).into(),
            tensor.name.as_str().into(),
            tensor.data_type.map(|data_type| data_type.to_string()).into(),
            shape.into(),
            tensor.encoding.to_string().into(),
            real_range(tensor).into(),
        ]);
    }
    table.brief(shown)
}

fn is_port(tensor: &Tensor) -> bool {
    matches!(tensor.role, Role::Input | Role::Output | Role::State)
}

/// The tensors that are wanted, graph by graph, with each graph's outputs last.
fn in_listed_order(model: &Model, is_wanted: fn(&Tensor) -> bool) -> Vec<TensorPlace> {
    let mut rows = Vec::new();
    for (id, graph) in model.graphs.iter().enumerate() {
        let mut tensors: Vec<usize> =
            (0..graph.tensors.len()).filter(|&tensor| is_wanted(&graph.tensors[tensor])).collect();
        tensors.sort_by_key(|&tensor| graph.tensors[tensor].role == Role::Output);
        rows.extend(tensors.into_iter().map(|tensor| TensorPlace { graph: id, tensor }));
    }
    rows
}

fn method_ports_by_name(model: &Model) -> HashMap<&str, &Port> {
    let ports = model.methods.iter().flat_map(|method| method.inputs.iter().chain(&method.outputs));
    ports.map(|port| (port.name.as_str(), port)).collect()
}

/// `None` unless it has one scale, and uses all the bits of its type.
fn real_range(tensor: &Tensor) -> Option<String> {
    let data_type = tensor.data_type?;
    if tensor.encoding.bits() != Some(data_type.bits()) {
        return None;
    }
    let (low, high) = tensor.encoding.per_tensor()?.real_range(data_type)?;
    Some(format!("[{}, {}]", significant(low, 3), significant(high, 3)))
}

/// With no graph for QNN, the framework's own inputs and outputs are all there is to show.
fn add_method_ports(table: &mut Table<'_>, model: &Model) {
    for method in &model.methods {
        for (role, ports) in [("input", &method.inputs), ("output", &method.outputs)] {
            for port in ports {
                table.row([
                    method.name.as_str().into(),
                    role.into(),
                    port.name.as_str().into(),
                    port.data_type.map(|data_type| data_type.to_string()).into(),
                    port.shape().into(),
                    Cell::Empty,
                    Cell::Empty,
                ]);
            }
        }
    }
}
