//! The cost of one graph and of each of its operators.

use foldhash::HashMap;
use indexmap::IndexMap;
use qnnscope_core::model::{EventKind, Unit};
use rayon::prelude::*;
use serde::Serialize;

use super::latency::{self, Overhead};
use super::regimes::Regimes;
use super::runs::{Column, Runs};
use super::stats::{Stats, serialize_unit};
use crate::graph::{OpId, Origin};
use crate::load::profile::{Label, detail};

/// An operator's regimes are reported when they lie this share of all work apart.
const SHARE_THAT_MATTERS: f64 = 0.03;
/// More than anyone reads, and few enough to search.
const MOST_OVERLAPS: usize = 20;
/// Below this many values, starting threads costs more than it saves.
const VALUES_WORTH_THREADS: usize = 200_000;

#[derive(Debug, Serialize)]
pub(crate) struct GraphCost {
    pub(crate) name: String,
    pub(crate) partition: Option<u32>,
    pub(crate) runs: usize,
    /// The runs left out, over all files.
    pub(crate) warmup: usize,
    /// Of its operators' costs.
    #[serde(serialize_with = "serialize_unit")]
    pub(crate) unit: Unit,
    pub(crate) latency_us: Option<Stats>,
    /// The first run, where that is part of a warm-up.
    pub(super) cold_us: Option<f64>,
    pub(super) regimes: Option<Regimes>,
    pub(super) overhead: Vec<Overhead>,
    pub(super) events: Vec<EventCost>,
    /// Costliest first: by their part in the critical path, where that is known.
    pub(crate) ops: Vec<OpCost>,
    pub(super) types: Vec<TypeCost>,
    /// Every run's, the warm-up included.
    pub(crate) latencies_us: Vec<f64>,
    #[serde(skip)]
    pub(super) steady_us: Vec<f64>,
    #[serde(skip)]
    pub(super) spans_partitions: bool,
    /// The part of the backend's total of cycles that no listed operator accounts for.
    #[serde(skip)]
    pub(super) unlisted_share: f64,
}

#[derive(Debug, Clone, Serialize)]
pub(super) struct EventCost {
    pub(super) name: String,
    #[serde(serialize_with = "serialize_unit")]
    pub(super) unit: Unit,
    pub(super) stats: Stats,
    #[serde(skip)]
    pub(super) kind: EventKind,
}

#[derive(Debug, Serialize)]
pub(crate) struct OpCost {
    pub(crate) name: String,
    pub(crate) op_id: Option<u32>,
    #[serde(rename = "type")]
    pub(crate) kind: Option<String>,
    /// Of all operators' work.
    pub(crate) share: f64,
    /// Of the critical or dominant path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) path_share: Option<f64>,
    pub(crate) fused_into: Option<String>,
    /// In its graph's unit, which is cycles on the HTP.
    pub(crate) cycles: Stats,
    pub(crate) origin: Option<Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) regimes: Option<Regimes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) resources: Option<String>,
    /// The operators that ran meanwhile.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) overlaps: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) details: Vec<EventCost>,
    /// Which of the given graphs has it, and as which operator.
    #[serde(skip)]
    pub(crate) graph_op: Option<(usize, OpId)>,
    /// Its place in the run.
    #[serde(skip)]
    pub(super) position: usize,
    #[serde(skip)]
    pub(super) values: Vec<f64>,
}

#[derive(Debug, Default, Serialize)]
pub(super) struct TypeCost {
    #[serde(rename = "type")]
    pub(super) kind: Option<String>,
    pub(super) ops: usize,
    /// The mean over the runs.
    pub(super) cycles: f64,
    pub(super) share: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) path_share: Option<f64>,
}

impl GraphCost {
    pub(super) fn new(runs: Runs<'_>) -> Self {
        let columns: Vec<Column<'_>> = runs.columns.into_values().collect();
        let stats = statistics(&columns);
        let numbers =
            columns.iter().zip(&stats).filter(|(column, _)| column.label.text.is_none() && !column.values.is_empty());
        let roots: Vec<(&Label, Stats)> = numbers
            .filter(|(column, _)| column.owner.is_none() && column.label.kind != EventKind::OPERATOR)
            .map(|(column, stats)| (column.label, *stats))
            .collect();
        let steady_us: Vec<f64> = runs.latencies.iter().filter(|run| !run.1).map(|run| run.0).collect();
        let mut graph = Self {
            name: runs.name.unwrap_or_default().to_owned(),
            partition: runs.partition,
            runs: runs.count,
            warmup: runs.warmup,
            unit: columns
                .iter()
                .find(|column| column.label.kind == EventKind::OPERATOR)
                .map_or(Unit::Cycles, |op| op.label.unit),
            latency_us: (!steady_us.is_empty()).then(|| Stats::of(&steady_us)),
            cold_us: runs.latencies.first().filter(|run| run.1).map(|run| run.0),
            regimes: Regimes::find(&steady_us),
            overhead: latency::overhead(&roots.iter().map(|(label, stats)| (*label, stats.median)).collect::<Vec<_>>()),
            events: roots.iter().map(|&(label, stats)| EventCost::new(label, stats)).collect(),
            ops: operators(columns, stats),
            types: Vec::new(),
            latencies_us: runs.latencies.iter().map(|run| run.0).collect(),
            steady_us,
            spans_partitions: runs.spans_partitions,
            unlisted_share: 0.0,
        };
        graph.rank();
        graph
    }

    fn rank(&mut self) {
        let stated = |kind| self.events.iter().find(|event| event.kind == kind).map(|event| event.stats.mean);
        let (stated_work, stated_path) = (stated(EventKind::OPERATOR_CYCLES), stated(EventKind::CRITICAL_PATH));
        let listed: f64 = self.ops.iter().map(|op| op.cycles.mean).sum();
        let work = listed.max(stated_work.unwrap_or(0.0)).max(f64::MIN_POSITIVE);
        let path = self.ops.iter().filter_map(OpCost::path_cycles).sum::<f64>().max(stated_path.unwrap_or(0.0));
        self.unlisted_share = if listed > 0.0 { 1.0 - listed / work } else { 0.0 };
        for op in &mut self.ops {
            op.share = op.cycles.mean / work;
            op.path_share = op.path_cycles().filter(|_| path > 0.0).map(|cycles| cycles / path);
            let matters = |swing: f64| swing >= SHARE_THAT_MATTERS * work;
            let regimes = matters(op.cycles.max - op.cycles.min).then(|| Regimes::find(&op.values)).flatten();
            op.regimes = regimes.filter(|regimes| matters(regimes.slow - regimes.fast));
        }
        self.ops.sort_by(|a, b| b.path_share.unwrap_or(b.share).total_cmp(&a.path_share.unwrap_or(a.share)));
    }

    /// For each operator that carries others' cycles, their names.
    pub(super) fn fused_groups(&self) -> HashMap<&str, Vec<&str>> {
        let mut groups = HashMap::<&str, Vec<&str>>::default();
        for (op, carrier) in self.ops.iter().filter_map(|op| Some((op, op.fused_into.as_ref()?))) {
            groups.entry(carrier).or_default().push(&op.name);
        }
        groups
    }

    /// Once the operators have their types.
    pub(super) fn total_types(&mut self) {
        let mut types = IndexMap::<Option<&str>, TypeCost>::new();
        for op in &self.ops {
            let total = types
                .entry(op.kind.as_deref())
                .or_insert_with(|| TypeCost { kind: op.kind.clone(), ..TypeCost::default() });
            total.ops += 1;
            total.cycles += op.cycles.mean;
            total.share += op.share;
            total.path_share = op.path_share.map(|share| share + total.path_share.unwrap_or(0.0));
        }
        types.sort_by(|_, a, _, b| b.path_share.unwrap_or(b.share).total_cmp(&a.path_share.unwrap_or(a.share)));
        self.types = if types.keys().any(Option::is_some) { types.into_values().collect() } else { Vec::new() };
    }
}

fn statistics(columns: &[Column<'_>]) -> Vec<Stats> {
    let of = |column: &Column<'_>| Stats::of(&column.values);
    match columns.iter().map(|column| column.values.len()).sum() {
        ..VALUES_WORTH_THREADS => columns.iter().map(of).collect(),
        _ => columns.par_iter().map(of).collect(),
    }
}

fn operators(columns: Vec<Column<'_>>, stats: Vec<Stats>) -> Vec<OpCost> {
    let (mut ops, mut op_of_column) = (Vec::<OpCost>::new(), vec![None; columns.len()]);
    let measured = columns.into_iter().zip(stats).enumerate().filter(|(_, (_, stats))| stats.count > 0);
    for (index, (Column { label, owner, values }, stats)) in measured {
        if let Some((name, op_id)) = label.operator() {
            op_of_column[index] = Some(ops.len());
            ops.push(OpCost::new(name, op_id, ops.len(), stats, values));
        } else if let Some(op) = owner.and_then(|owner| op_of_column[owner]) {
            ops[op].add_detail(label, stats);
        }
    }
    ops
}

impl EventCost {
    fn new(label: &Label, stats: Stats) -> Self {
        Self { name: label.full.clone(), unit: label.unit, stats, kind: label.kind }
    }
}

impl OpCost {
    fn new(name: &str, op_id: Option<u32>, position: usize, cycles: Stats, values: Vec<f64>) -> Self {
        Self {
            name: if name.is_empty() { format!("OpId_{}", op_id.unwrap_or(0)) } else { name.to_owned() },
            op_id,
            kind: None,
            share: 0.0,
            path_share: None,
            fused_into: None,
            cycles,
            origin: None,
            regimes: None,
            resources: None,
            overlaps: Vec::new(),
            details: Vec::new(),
            graph_op: None,
            position,
            values,
        }
    }

    fn add_detail(&mut self, label: &Label, stats: Stats) {
        match &label.text {
            None => self.details.push(EventCost::new(label, stats)),
            Some(text) if label.kind == EventKind::RESOURCES => {
                self.resources = Some(text.clone()).filter(|text| !text.is_empty())
            }
            Some(text) if label.full == detail::TYPE => self.kind = Some(text.clone()),
            Some(_) if self.overlaps.len() < MOST_OVERLAPS && !self.overlaps.contains(&label.full) => {
                self.overlaps.push(label.full.clone())
            }
            Some(_) => {}
        }
    }

    /// The mean of the detail of this name.
    pub(super) fn detail(&self, name: &str) -> Option<f64> {
        self.details.iter().find(|detail| detail.name == name).map(|detail| detail.stats.mean)
    }

    pub(super) fn scheduler_wait(&self) -> Option<f64> {
        self.details.iter().find(|detail| detail.kind == EventKind::WAIT).map(|detail| detail.stats.mean)
    }

    /// At the linting level an operator's own cycles and its wait both lie on the critical path.
    fn path_cycles(&self) -> Option<f64> {
        self.detail(detail::DOMINANT_PATH).or(self.scheduler_wait().map(|wait| self.cycles.mean + wait))
    }

    /// Whether it is the backend's copying of the graph's inputs or outputs, and no operator of the model.
    pub(super) fn is_boundary(&self) -> bool {
        matches!(self.name.as_str(), "Input" | "Output")
    }

    /// Whether it cost nothing in every run, having been fused into a neighbour or removed.
    pub(crate) fn is_free(&self) -> bool {
        self.cycles.max == 0.0
    }
}

/// Gives each graph a name that no other has.
pub(super) fn name_apart(graphs: &mut [GraphCost]) {
    let mut uses = HashMap::<String, usize>::default();
    for graph in graphs.iter_mut() {
        if graph.name.is_empty() {
            graph.name = if graph.spans_partitions { "method" } else { "graph" }.into();
        }
        *uses.entry(graph.name.clone()).or_default() += 1;
    }
    let mut numbers = HashMap::<String, usize>::default();
    for graph in graphs.iter_mut().filter(|graph| uses[&graph.name] > 1) {
        let number = numbers.entry(graph.name.clone()).and_modify(|number| *number += 1).or_insert(1);
        graph.name = format!("{} {number}", graph.name);
    }
}
