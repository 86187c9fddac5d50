//! The cost of one graph: its latency, and its operators in rank.

use foldhash::{HashMap, HashSet};
use qnnscope_core::model::{EventKind, Unit};
use qnnscope_core::profile::Summary;

use super::latency::{self, Overhead, Part};
use super::operator::{EventCost, OpCost, operators};
use super::peers;
use super::regimes::Regimes;
use super::rollup::Rollups;
use super::runs::{Column, Runs};
use super::stats::summary;
use super::thresholds::{CLEAR_LEAD, COMPUTE_SHARE_OF_MOSTLY_OVERHEAD, REGIME_SHARE_OF_WORK, SMALLEST_PART_NAMED};
use crate::lists::{in_batches, places_in, rearrange};
use crate::model::graph::GraphKey;
use crate::model::recording::Label;

/// Below this many values, starting threads costs more than it saves.
const VALUES_WORTH_THREADS: usize = 200_000;

#[derive(Debug)]
pub struct GraphCost {
    pub name: String,
    pub partition: Option<u32>,
    pub runs: usize,
    /// The runs left out, over all files.
    pub warmup: usize,
    /// Of its operators' costs.
    pub unit: Unit,
    pub latency_us: Option<Summary>,
    /// The first run, where that is part of a warm-up.
    pub cold_us: Option<f64>,
    pub regimes: Option<Regimes>,
    /// Outermost first.
    pub overhead: Vec<Overhead>,
    /// The figures of a whole run.
    pub events: Vec<EventCost>,
    /// Costliest first: by their part in the critical path, where that is known.
    pub ops: Vec<OpCost>,
    pub rollups: Rollups,
    /// Every run's, the warm-up included.
    pub latencies_us: Vec<f64>,
    /// The latencies after the warm-up.
    pub(super) steady_us: Vec<f64>,
    pub(super) spans_partitions: bool,
    /// It is ONNX Runtime's view of a run, in which each partition is one operator.
    pub(super) is_a_session: bool,
    /// Its one value of each figure is a mean over runs that the file does not list.
    pub has_only_means: bool,
    /// The part of the backend's total of cycles that no listed operator accounts for.
    pub(super) unlisted_share: f64,
}

impl GraphCost {
    pub(super) fn new(runs: Runs<'_>) -> Self {
        let mut columns: Vec<Column<'_>> = runs.columns.into_values().collect();
        // It has taken over the map's room, which held the keys too.
        columns.shrink_to_fit();
        let of_the_run = columns.iter().filter(|column| column.is_figure_of_the_run());
        let roots: Vec<_> = of_the_run.map(|column| (column.label, summary(&column.values))).collect();
        let first_operator = columns.iter().find(|column| column.label.kind == EventKind::OPERATOR);
        let steady_us: Vec<f64> = runs.latencies.iter().filter(|run| !run.is_warmup).map(|run| run.us).collect();
        let mut graph = Self {
            name: runs.key.name.unwrap_or_default().to_owned(),
            partition: runs.key.partition,
            runs: runs.count,
            warmup: runs.warmup,
            unit: first_operator.map_or(Unit::Cycles, |column| column.label.unit),
            latency_us: (!steady_us.is_empty()).then(|| summary(&steady_us)),
            cold_us: runs.latencies.first().filter(|run| run.is_warmup).map(|run| run.us),
            regimes: Regimes::find(&steady_us),
            overhead: latency::overhead(&medians_over_all_runs(&roots)),
            events: roots.iter().map(|&(label, summary)| EventCost::new(label, summary)).collect(),
            ops: summarised_operators(columns),
            rollups: Rollups::default(),
            latencies_us: runs.latencies.iter().map(|run| run.us).collect(),
            steady_us,
            spans_partitions: runs.spans_partitions,
            is_a_session: runs.is_a_session,
            has_only_means: runs.has_only_means,
            unlisted_share: 0.0,
        };
        graph.rank_operators();
        graph
    }

    pub fn key(&self) -> GraphKey<'_> {
        let name = if self.name.is_empty() { None } else { Some(self.name.as_str()) };
        GraphKey { method: None, name, partition: self.partition }
    }

    /// Shares are of the backend's own totals where those are larger, as they are when rows are missing.
    fn rank_operators(&mut self) {
        let listed_work = self.listed_work();
        let work = listed_work.max(self.stated_total(EventKind::OPERATOR_CYCLES)).max(f64::MIN_POSITIVE);
        let listed_path: f64 = self.ops.iter().filter_map(OpCost::path_cycles).sum();
        let path = listed_path.max(self.stated_total(EventKind::CRITICAL_PATH));
        if listed_work > 0.0 {
            self.unlisted_share = 1.0 - listed_work / work;
        }
        for op in &mut self.ops {
            op.share = op.cycles.mean / work;
            if path > 0.0 {
                op.path_share = op.path_cycles().map(|cycles| cycles / path);
            }
            op.regimes = regimes_apart_by(op, REGIME_SHARE_OF_WORK * work).map(Box::new);
        }
        let shares: Vec<f64> = self.ops.iter().map(OpCost::ranking_share).collect();
        let mut ranking: Vec<usize> = (0..shares.len()).collect();
        ranking.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
        rearrange(&mut self.ops, places_in(&ranking));
    }

    /// 0 where the backend states none.
    fn stated_total(&self, kind: EventKind) -> f64 {
        self.events.iter().find(|event| event.kind == kind).map_or(0.0, |event| event.stats.mean)
    }

    /// Once the graphs have said what they can of the operators.
    pub(super) fn complete(&mut self) {
        for op in &mut self.ops {
            op.take_type_from_name();
        }
        self.mark_carriers_of_products();
        peers::rate_per_element(&mut self.ops);
        self.rollups = Rollups::of(&self.ops);
    }

    /// Without a graph, a product that costs nothing is taken to be fused into the next operator that has cycles.
    fn mark_carriers_of_products(&mut self) {
        let mut carriers = HashSet::<String>::default();
        let mut follows_a_free_product = false;
        for op in self.in_run_order() {
            let is_free_product = op.is_free() && op.class.is_matrix_product();
            if is_free_product && op.graph_op.is_some() {
                carriers.extend(op.fused_into.clone());
            } else if is_free_product {
                follows_a_free_product = true;
            } else if !op.is_free() && std::mem::take(&mut follows_a_free_product) {
                carriers.insert(op.name.clone());
            }
        }
        for op in &mut self.ops {
            op.carries_a_product = carriers.contains(&op.name);
        }
    }

    pub(super) fn in_run_order(&self) -> Vec<&OpCost> {
        let mut ops: Vec<&OpCost> = self.ops.iter().collect();
        ops.sort_by_key(|op| op.position);
        ops
    }

    pub(super) fn part(&self, part: Part) -> Option<&Overhead> {
        self.overhead.iter().find(|time| time.part == part)
    }

    /// The sum of its operators' mean costs.
    pub fn listed_work(&self) -> f64 {
        self.ops.iter().map(|op| op.cycles.mean).sum()
    }

    /// What graphs are ranked by: the median latency or, without one, the work.
    pub fn total_cost(&self) -> f64 {
        match self.latency_us {
            Some(latency) => latency.median,
            None => self.listed_work(),
        }
    }

    /// The mean of the run's figure of this name.
    pub fn figure(&self, name: &str) -> Option<f64> {
        self.events.iter().find(|event| event.name == name).map(|event| event.stats.mean)
    }

    /// The share of the work that the operators' details of this name add up to, where it is above 0.
    pub fn detail_share(&self, name: &str) -> Option<f64> {
        let cycles: f64 = self.ops.iter().filter_map(|op| op.detail(name)).sum();
        (cycles > 0.0).then(|| cycles / self.listed_work())
    }

    /// For each operator that carries others' cycles, their names.
    pub fn fused_groups(&self) -> HashMap<&str, Vec<&str>> {
        let mut groups = HashMap::<&str, Vec<&str>>::default();
        for op in &self.ops {
            if let Some(carrier) = &op.fused_into {
                groups.entry(carrier).or_default().push(&op.name);
            }
        }
        groups
    }

    /// The costliest operator by medians, where that is clearly not the first in rank. Shares come from
    /// means, so a few slow runs can put an operator first that is usually cheap.
    pub fn other_leader_by_medians(&self) -> Option<&OpCost> {
        let first = self.ops.first()?;
        if first.path_share.is_some() {
            return None;
        }
        let typical = self.ops.iter().max_by(|a, b| a.cycles.median.total_cmp(&b.cycles.median))?;
        (typical.cycles.median > CLEAR_LEAD * first.cycles.median).then_some(typical)
    }

    /// The parts of an inference's time that are worth naming, the longest first.
    pub fn main_parts(&self) -> Vec<&Overhead> {
        let mut parts: Vec<_> = self.overhead.iter().filter(|part| part.share >= SMALLEST_PART_NAMED).collect();
        parts.sort_by(|a, b| b.us.total_cmp(&a.us));
        parts
    }

    pub fn is_mostly_overhead(&self) -> bool {
        self.part(Part::Compute).is_some_and(|time| time.share < COMPUTE_SHARE_OF_MOSTLY_OVERHEAD)
    }
}

/// The operator's regimes, if their costs differ by `distance` or more.
fn regimes_apart_by(op: &OpCost, distance: f64) -> Option<Regimes> {
    // This spares most operators the sorting of their runs.
    if op.cycles.max - op.cycles.min < distance {
        return None;
    }
    Regimes::find(&op.values).filter(|regimes| regimes.slow - regimes.fast >= distance)
}

/// A time that only some of the pooled files report cannot be set against those of all.
fn medians_over_all_runs<'a>(roots: &[(&'a Label, Summary)]) -> Vec<(&'a Label, f64)> {
    let all_runs = roots.iter().map(|(_, summary)| summary.count).max().unwrap_or(0);
    let complete = roots.iter().filter(|(_, summary)| summary.count == all_runs);
    complete.map(|(label, summary)| (*label, summary.median)).collect()
}

fn summarised_operators<'a>(columns: Vec<Column<'a>>) -> Vec<OpCost> {
    let values: usize = columns.iter().map(|column| column.values.len()).sum();
    let with_summary = |column: Column<'a>| {
        let summary = summary(&column.values);
        (column, summary)
    };
    if values < VALUES_WORTH_THREADS {
        operators(columns.into_iter().map(with_summary))
    } else {
        operators(in_batches(columns, with_summary))
    }
}

/// Gives each graph a name that no other has, by numbering those that share one.
pub(super) fn name_apart(graphs: &mut [GraphCost]) {
    let mut uses = HashMap::<String, usize>::default();
    for graph in graphs.iter_mut() {
        if graph.name.is_empty() {
            graph.name = if graph.spans_partitions { "method" } else { "graph" }.into();
        }
        *uses.entry(graph.name.clone()).or_default() += 1;
    }
    let mut numbers = HashMap::<String, usize>::default();
    for graph in graphs {
        if uses[&graph.name] > 1 {
            let number = numbers.entry(graph.name.clone()).or_default();
            *number += 1;
            graph.name = format!("{} {number}", graph.name);
        }
    }
}
