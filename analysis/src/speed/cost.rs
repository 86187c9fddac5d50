//! The cost of one graph: its latency, and its operators in rank.

use foldhash::HashMap;
use indexmap::IndexMap;
use qnnscope_core::model::{EventKind, Unit};
use rayon::prelude::*;
use serde::Serialize;

use super::latency::{self, Overhead};
use super::operator::{EventCost, OpCost, operators};
use super::regimes::Regimes;
use super::runs::{Column, Runs};
use super::stats::{Stats, serialize_unit};
use crate::model::recording::Label;

/// An operator's regimes are reported when they lie this share of all work apart.
const SHARE_THAT_MATTERS: f64 = 0.03;
/// Below this many values, starting threads costs more than it saves.
const VALUES_WORTH_THREADS: usize = 200_000;

#[derive(Debug, Serialize)]
pub struct GraphCost {
    pub name: String,
    pub partition: Option<u32>,
    pub runs: usize,
    /// The runs left out, over all files.
    pub warmup: usize,
    /// Of its operators' costs.
    #[serde(serialize_with = "serialize_unit")]
    pub unit: Unit,
    pub latency_us: Option<Stats>,
    /// The first run, where that is part of a warm-up.
    pub(super) cold_us: Option<f64>,
    pub(super) regimes: Option<Regimes>,
    pub(super) overhead: Vec<Overhead>,
    pub(super) events: Vec<EventCost>,
    /// Costliest first: by their part in the critical path, where that is known.
    pub ops: Vec<OpCost>,
    pub(super) types: Vec<TypeCost>,
    /// Every run's, the warm-up included.
    pub latencies_us: Vec<f64>,
    #[serde(skip)]
    pub(super) steady_us: Vec<f64>,
    #[serde(skip)]
    pub(super) spans_partitions: bool,
    /// The part of the backend's total of cycles that no listed operator accounts for.
    #[serde(skip)]
    pub(super) unlisted_share: f64,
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
            overhead: latency::overhead(&medians_over_all_runs(&roots)),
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

/// A time that only some of the pooled files report cannot be set against those of all.
fn medians_over_all_runs<'a>(roots: &[(&'a Label, Stats)]) -> Vec<(&'a Label, f64)> {
    let runs = roots.iter().map(|(_, stats)| stats.count).max();
    roots.iter().filter(|(_, stats)| Some(stats.count) == runs).map(|(label, stats)| (*label, stats.median)).collect()
}

fn statistics(columns: &[Column<'_>]) -> Vec<Stats> {
    let of = |column: &Column<'_>| Stats::of(&column.values);
    match columns.iter().map(|column| column.values.len()).sum() {
        ..VALUES_WORTH_THREADS => columns.iter().map(of).collect(),
        _ => columns.par_iter().map(of).collect(),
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
