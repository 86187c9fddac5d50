//! A model file, in words and tables.

use indexmap::{IndexMap, IndexSet};
use qnnscope_analysis::loading::Memory;
use qnnscope_analysis::model::graph::{Graph, Level, Tensor};
use qnnscope_analysis::model::{Context, Kind, Method, Model, PayloadKind, Work};
use qnnscope_analysis::report::{Cell, Report, Table, Tone};
use qnnscope_analysis::text::{counted, listed, significant};
use qnnscope_core::model::Role;

/// Rows of each table that a terminal shows.
const SHOWN: usize = 12;

pub(super) fn is_bundle(model: &Model) -> bool {
    model.kind == Kind::Dlc && model.payloads.iter().any(|payload| payload.kind == PayloadKind::Bundle)
}

pub(super) fn describe(report: &mut Report<'_>, model: &Model) {
    report.say(Tone::Headline, headline(model));
    for (what, value) in &model.details {
        report.say(Tone::Detail, format!("{}: {value}", capitalised(what)));
    }
    if !model.contexts.is_empty() {
        report.say(Tone::Detail, format!("Loaded, it takes {}.", Memory::of_model(model)));
    }
    compile_spec(model).into_iter().for_each(|spec| report.say(Tone::Detail, spec));
    operator_types(model).into_iter().for_each(|types| report.say(Tone::Detail, types));
    report.table(contexts(model));
    if model.methods.len() > 1 || model.steps().count() > 1 || model.graphs.is_empty() {
        report.table(steps(model));
    }
    report.table(tensors(model).main());
}

pub(super) fn next_step(model: &Model) -> &'static str {
    match model.kind {
        Kind::Encodings => "`qnnscope diff` with this file and the converted graph shows which of these were kept.",
        Kind::EtRecord | Kind::OperatorTrace => {
            "Give it to `qnnscope profile --graph` to name the source of each operator."
        }
        _ if model.graphs.is_empty() => "No part of it runs on the NPU: lower it with the framework's QNN backend.",
        _ if model.contexts.is_empty() => {
            "`qnnscope audit` checks its encodings and structure; `qnnscope draw` shows it."
        }
        _ => {
            "A compiled model keeps only the encodings of its inputs and outputs. Add --for SOC --runtime VERSION to ask whether it will load."
        }
    }
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn headline(model: &Model) -> String {
    let what = if is_bundle(model) { "A multi-SoC bundle".into() } else { capitalised(model.kind.description()) };
    let distinct =
        |property: fn(&Context) -> String| listed(model.contexts.iter().map(property).collect::<IndexSet<_>>(), 4);
    let built = match model.contexts.is_empty() {
        true => String::new(),
        false => format!(
            " for {}, built by SDK {}",
            distinct(Context::target),
            distinct(|context| context.sdk().map_or(context.build_id.clone(), |sdk| sdk.to_string()))
        ),
    };
    let steps = |pick: fn(&Work) -> bool| model.steps().filter(|(_, step)| pick(&step.work)).count();
    let total = |count: fn(&Graph) -> usize| model.graphs.iter().map(count).sum();
    let parts = if model.steps().next().is_some() {
        let mut parts = vec![counted(steps(|work| matches!(work, Work::Qnn { .. })), "QNN partition")];
        let others = [
            (steps(|work| matches!(work, Work::Delegate { .. })), "partition", "for another backend"),
            (steps(|work| matches!(work, Work::Cpu { .. })), "operator", "on the CPU"),
        ];
        parts.extend(
            others
                .iter()
                .filter(|row| row.0 > 0)
                .map(|(count, noun, place)| format!("{} {place}", counted(*count, noun))),
        );
        parts
    } else {
        let graphs = if model.kind == Kind::Encodings { 0 } else { model.graphs.len() };
        let counts = [
            (graphs, "graph"),
            (total(|graph| graph.ops.len()), "operator"),
            (total(|graph| graph.tensors.len()), "tensor"),
        ];
        counts.iter().filter(|row| row.0 > 0).map(|&(count, noun)| counted(count, noun)).collect()
    };
    format!("{what}{built}: {}.", if parts.is_empty() { "empty".into() } else { listed(parts, 3) })
}

/// The settings of the first partition that bear on what a user can measure.
fn compile_spec(model: &Model) -> Option<String> {
    let spec = model.steps().find_map(|(_, step)| match &step.work {
        Work::Qnn { compile_spec, .. } => compile_spec.as_ref(),
        _ => None,
    })?;
    let is_profiled = spec["profile_level"].as_i64()? >= 2;
    let mut settings = vec![
        if spec["backend_options"]["htp_options"]["precision"] == 1 { "fp16" } else { "quantized" },
        if is_profiled { "operators profiled" } else { "operators not profiled (that needs profile_level=2)" },
    ];
    let flags = [
        ("dump_intermediate_outputs", "every layer dumped"),
        ("online_prepare", "compiled on the device"),
        ("shared_buffer", "shared buffers"),
    ];
    settings.extend(flags.iter().filter(|(key, _)| spec[key] == true).map(|(_, words)| words));
    Some(format!("Compile spec: {}.", settings.join(", ")))
}

fn operator_types(model: &Model) -> Option<String> {
    let mut counts = IndexMap::<&str, usize>::new();
    model.graphs.iter().flat_map(|graph| &graph.ops).for_each(|op| *counts.entry(&op.kind).or_default() += 1);
    counts.sort_by(|_, a, _, b| b.cmp(a));
    (!counts.is_empty())
        .then(|| format!("Operators: {}.", listed(counts.iter().map(|(kind, count)| format!("{count} {kind}")), 8)))
}

fn contexts(model: &Model) -> Table {
    let mut table =
        Table::new("Compiled graphs", ["context", "graph", "for", "VTCM", "spill-fill", "optimisation", "weights"]);
    for (index, context) in model.contexts.iter().enumerate() {
        for graph in &context.graphs {
            let size = |bytes: Option<u64>| bytes.map_or(Cell::Empty, Cell::Bytes);
            table.row([
                (model.contexts.len() > 1).then(|| index.to_string()).into(),
                graph.name.as_str().into(),
                (model.contexts.len() > 1).then(|| context.target()).into(),
                size(graph.build.map(|build| build.vtcm_bytes.into())),
                size(graph.build.map(|build| build.spill_fill_bytes)),
                graph.build.map_or(Cell::Empty, |build| Cell::Integer(build.opt_level.into())),
                size(
                    graph
                        .build
                        .and_then(|build| build.memory)
                        .filter(|_| context.shared_bytes == 0)
                        .map(|memory| memory.constants.saturating_add(memory.shared_weights)),
                ),
            ]);
        }
    }
    table.brief(0..SHOWN)
}

fn steps(model: &Model) -> Table {
    let mut table = Table::new("Steps", ["method", "step", "runs on", "what", "why"]);
    let name = |method: &Method| Cell::from((model.methods.len() > 1).then_some(method.name.as_str()));
    for (method, step) in model.steps() {
        let (place, what, why) = match &step.work {
            Work::Qnn { graph, .. } => (Cell::Marked(Tone::Good, "NPU".into()), graph.clone(), None),
            Work::Delegate { backend } => (Cell::Marked(Tone::Warning, backend.clone()), "a partition".into(), None),
            Work::Cpu { name, op_type, reason } => {
                let unstated = match model.graphs.is_empty() {
                    _ if step.work.is_routine() => "converts an input or output",
                    true => "the model is not lowered to QNN",
                    false => "QNN did not take it; the export's log says why",
                };
                (
                    Cell::Marked(Tone::Warning, "CPU".into()),
                    format!("{op_type} {name}").trim_end().to_owned(),
                    Some(reason.as_deref().unwrap_or(unstated)),
                )
            }
        };
        table.row([name(method), Cell::Integer(step.index.into()), place, what.into(), why.into()]);
    }
    for method in model.methods.iter().filter(|method| method.steps.is_empty()) {
        let values = listed(method.outputs.iter().filter_map(|port| port.value), 4);
        table.row([
            name(method),
            Cell::Empty,
            Cell::Empty,
            format!("a constant {values}").trim_end().into(),
            Cell::Empty,
        ]);
    }
    table.brief(0..2 * SHOWN)
}

/// A terminal shows the inputs and outputs, or failing those the first tensors.
fn tensors(model: &Model) -> Table {
    let mut table = Table::new("Tensors", ["graph", "role", "tensor", "type", "shape", "encoding", "range"]);
    let ports: foldhash::HashMap<&str, String> = model
        .methods
        .iter()
        .flat_map(|method| method.inputs.iter().chain(&method.outputs))
        .map(|port| (port.name.as_str(), port.shape()))
        .collect();
    let mut rows: Vec<(usize, &Graph, &Tensor)> = model
        .graphs
        .iter()
        .enumerate()
        .flat_map(|(id, graph)| graph.tensors.iter().map(move |tensor| (id, graph, tensor)))
        .collect();
    let is_port = |tensor: &Tensor| matches!(tensor.role, Role::Input | Role::Output | Role::State);
    rows.sort_by_key(|&(id, _, tensor)| (!is_port(tensor), id, tensor.role == Role::Output));
    for &(_, graph, tensor) in &rows {
        let range = tensor
            .encoding
            .per_tensor()
            .zip(tensor.data_type)
            .filter(|(_, data_type)| tensor.encoding.bits() == Some(data_type.bits()));
        let range = range.and_then(|(affine, data_type)| affine.real_range(data_type));
        table.row([
            (model.graphs.len() > 1).then(|| graph.label()).into(),
            (graph.level != Level::Traced).then(|| super::json::role(tensor.role)).into(),
            tensor.name.as_str().into(),
            tensor.data_type.map(|data_type| data_type.to_string()).into(),
            tensor.shape_text().or_else(|| ports.get(tensor.name.as_str()).cloned()).into(),
            tensor.encoding.to_string().into(),
            range.map(|(low, high)| format!("[{}, {}]", significant(low, 3), significant(high, 3))).into(),
        ]);
    }
    // With no graph for QNN, the framework's own inputs and outputs are all there is to show.
    for method in model.methods.iter().filter(|_| rows.is_empty()) {
        for (role, port) in
            method.inputs.iter().map(|port| ("input", port)).chain(method.outputs.iter().map(|port| ("output", port)))
        {
            let data_type = port.data_type.map(|data_type| data_type.to_string());
            table.row([
                method.name.as_str().into(),
                role.into(),
                port.name.as_str().into(),
                data_type.into(),
                port.shape().into(),
                Cell::Empty,
                Cell::Empty,
            ]);
        }
    }
    let shown = match rows.iter().filter(|row| is_port(row.2)).count() {
        0 => SHOWN,
        ports => ports.min(2 * SHOWN),
    };
    table.brief(0..shown)
}
