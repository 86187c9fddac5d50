//! What changed between two models: target, inputs and outputs, encodings, operators.

use std::collections::BTreeSet;

use foldhash::HashMap;
use qnnscope_core::model::Role;
use serde::Serialize;

use super::encoding_change;
use crate::model::graph::{Graph, Level, Op, Tensor};
use crate::model::{Context, Model, Work};
use crate::report::{Report, Table, Tone};
use crate::text::{bytes, counted, listed};

/// Formats round a scale to different digits.
const TOLERANCE: f32 = 1e-6;

#[derive(Clone, Serialize)]
struct Change {
    /// `target`, `graph`, `input`, `output`, `encoding`, `tensor` or `operator`.
    what: &'static str,
    graph: Option<String>,
    name: String,
    /// `None` where that model lacks it.
    base: Option<String>,
    new: Option<String>,
}

#[derive(Default)]
struct Changes {
    all: Vec<Change>,
    /// The graph being compared, where the models have several.
    graph: Option<String>,
}

impl Changes {
    fn note(&mut self, what: &'static str, name: &str, base: Option<String>, new: Option<String>) {
        if base != new {
            self.all.push(Change { what, graph: self.graph.clone(), name: name.to_owned(), base, new });
        }
    }

    fn targets(&mut self, base: &Model, new: &Model) {
        for ((name, base), (_, new)) in target(base).into_iter().zip(target(new)) {
            if !base.is_empty() && !new.is_empty() {
                self.note("target", name, Some(listed(base, 12)), Some(listed(new, 12)));
            }
        }
    }

    fn tensors(&mut self, base: &Graph, new: &Graph) {
        let twins = base.twins(new);
        let is_alike = base.level == new.level;
        let mut is_paired = vec![false; base.tensors.len()];
        for (theirs, twin) in new.tensors.iter().zip(twins) {
            let twin = twin.or_else(|| base.tensor_id(&theirs.name));
            twin.into_iter().for_each(|id| is_paired[id] = true);
            self.tensor(twin.map(|id| &base.tensors[id]), Some(theirs), is_alike);
        }
        for (ours, _) in base.tensors.iter().zip(is_paired).filter(|(_, is_paired)| !is_paired) {
            self.tensor(Some(ours), None, is_alike);
        }
    }

    /// Files of two levels lay out and name their inner tensors differently; that is no change.
    fn tensor(&mut self, base: Option<&Tensor>, new: Option<&Tensor>, is_alike: bool) {
        let Some(either) = new.or(base) else { return };
        let side = base.into_iter().chain(new).find_map(|tensor| match tensor.role {
            Role::Input => Some("input"),
            Role::Output | Role::State => Some("output"),
            _ => None,
        });
        let is_in_both = base.is_some() && new.is_some();
        if side.is_some() || is_alike && (is_in_both || either.producer.is_none()) {
            self.note(side.unwrap_or("tensor"), &either.name, base.map(signature), new.map(signature));
        }
        if let Some((base, new)) = base.zip(new).and_then(|(base, new)| encoding_change(base, new, TOLERANCE)) {
            // Encodings that differ past the digits shown still differ.
            let new = if new == base { format!("{new} (differs in later digits)") } else { new };
            self.note("encoding", &either.name, Some(base), Some(new));
        }
    }

    fn operators(&mut self, base: &Graph, new: &Graph) {
        let index = base.op_index();
        let mut is_paired = vec![false; base.ops.len()];
        let kind = |op: &Op| match (&op.permutation, op.operation) {
            (Some(axes), _) => Some(format!("{} {:?}", op.kind, Vec::from_iter(axes.axes()))),
            (None, Some(operation)) => Some(format!("{} (operation {operation})", op.kind)),
            (None, None) => Some(op.kind.clone()),
        };
        for op in &new.ops {
            let twin = index.find(&op.name).filter(|&id| !std::mem::replace(&mut is_paired[id], true));
            let twin = twin.map(|id| &base.ops[id]);
            if !twin.is_some_and(|twin| is_family_of(twin, op) || is_family_of(op, twin)) {
                self.note("operator", &op.name, twin.and_then(kind), kind(op));
            }
        }
        for (op, _) in base.ops.iter().zip(is_paired).filter(|(_, is_paired)| !is_paired) {
            self.note("operator", &op.name, kind(op), None);
        }
    }
}

/// A DLC has one type where a graph JSON may have several.
fn is_family_of(family: &Op, member: &Op) -> bool {
    let prefix = match family.kind.as_str() {
        "Pool" => "Pool",
        "Eltwise_Binary" | "Eltwise_Unary" if family.is_addition() == member.is_addition() => "ElementWise",
        _ => return false,
    };
    member.kind != family.kind && member.kind.starts_with(prefix)
}

fn signature(tensor: &Tensor) -> String {
    let parts = [tensor.data_type.map(|data_type| data_type.to_string()), tensor.shape.map(|shape| shape.to_string())];
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
        .filter(|text| !text.is_empty())
        .unwrap_or("present".into())
}

/// Each property's distinct values; none where the file does not say.
fn target(model: &Model) -> [(&'static str, BTreeSet<String>); 7] {
    let contexts = |property: fn(&Context) -> String| model.contexts.iter().map(property).collect();
    let builds = || model.contexts.iter().flat_map(Context::builds);
    let mut on_cpu: BTreeSet<String> = model
        .steps()
        .filter_map(|(_, step)| match &step.work {
            Work::Cpu { op_type, .. } => Some(op_type.clone()),
            _ => None,
        })
        .collect();
    on_cpu.extend((on_cpu.is_empty() && model.steps().next().is_some()).then(|| "nothing".to_owned()));
    [
        ("SoC", contexts(Context::target)),
        ("SDK", contexts(|context| context.build_id.clone())),
        ("VTCM", builds().map(|build| bytes(build.vtcm_bytes.into())).collect()),
        ("optimisation level", builds().map(|build| build.opt_level.to_string()).collect()),
        ("spill-fill", builds().map(|build| bytes(build.spill_fill_bytes)).collect()),
        ("weights and code", contexts(|context| bytes(context.blob_bytes))),
        ("on the CPU", on_cpu),
    ]
}

/// Graphs of one name pair off in order, and then the rest do: a rebuild often renames them.
fn paired<'a>(base: &'a [Graph], new: &'a [Graph]) -> Vec<(Option<&'a Graph>, Option<&'a Graph>)> {
    let mut waiting = HashMap::<&str, Vec<usize>>::default();
    new.iter().enumerate().rev().for_each(|(id, graph)| waiting.entry(&graph.name).or_default().push(id));
    let by_name: Vec<Option<usize>> = base.iter().map(|graph| waiting.get_mut(graph.name.as_str())?.pop()).collect();
    let mut rest: BTreeSet<usize> = waiting.into_values().flatten().collect();
    let mut pairs: Vec<_> = base
        .iter()
        .zip(by_name)
        .map(|(graph, twin)| (Some(graph), twin.or_else(|| rest.pop_first()).map(|id| &new[id])))
        .collect();
    pairs.extend(rest.into_iter().map(|id| (None, Some(&new[id]))));
    pairs
}

pub(super) fn report(base: &Model, new: &Model) -> (Report<'static>, bool) {
    let mut changes = Changes::default();
    changes.targets(base, new);
    let pairs = paired(&base.graphs, &new.graphs);
    for &(ours, theirs) in &pairs {
        let name = ours.or(theirs).map(Graph::label).unwrap_or_default();
        changes.graph = (pairs.len() > 1).then(|| name.clone());
        match ours.zip(theirs) {
            Some((ours, theirs)) => {
                changes.tensors(ours, theirs);
                if ours.level == theirs.level {
                    changes.operators(ours, theirs);
                }
            }
            None => changes.note("graph", &name, ours.map(|_| "present".into()), theirs.map(|_| "present".into())),
        }
    }
    let levels = || base.graphs.iter().chain(&new.graphs).map(|graph| graph.level);
    let caveat = match (levels().min(), levels().max()) {
        (Some(Level::Compiled), _) => {
            "A compiled model shows only its target, inputs and outputs. Compare the DLCs or graph JSONs for operators and inner encodings."
        }
        (least, most) if least != most => {
            "These files are from different stages, so their operators were not compared."
        }
        _ => "The values of weights were not compared.",
    };
    render(changes.all, caveat)
}

fn render(mut changes: Vec<Change>, caveat: &str) -> (Report<'static>, bool) {
    const ORDER: [&str; 7] = ["target", "graph", "input", "output", "operator", "tensor", "encoding"];
    changes.sort_by_key(|change| ORDER.iter().position(|&what| what == change.what));
    let mut table = Table::new("Changes", ["what", "graph", "name", "base", "new"]);
    for Change { what, graph, name, base, new } in changes.iter().cloned() {
        let [base, new] = [base, new].map(|side| side.unwrap_or("absent".into()));
        table.row([what.into(), graph.into(), name.into(), base.into(), new.into()]);
    }
    let groups = changes.chunk_by(|a, b| a.what == b.what);
    let counts = listed(
        groups.clone().map(|group| counted(group.len(), &group[0].what.replace("target", "target setting"))),
        ORDER.len(),
    );
    let brief: Vec<usize> = groups
        .flat_map(|group| 0..group.len())
        .enumerate()
        .filter(|&(_, place)| place < 8)
        .map(|(row, _)| row)
        .collect();
    let differs = !changes.is_empty();
    let mut report = Report::new(serde_json::json!({ "differs": differs, "changes": changes }));
    report.say(
        Tone::Headline,
        if differs { format!("The models differ in {counts}.") } else { "The models agree.".into() },
    );
    report.table(table.brief(brief));
    report.say(Tone::Aside, caveat);
    (report, differs)
}
