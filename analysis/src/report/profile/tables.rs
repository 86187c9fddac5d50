//! A profile in tables.

use foldhash::HashMap;
use qnnscope_core::model::Unit;
use qnnscope_core::profile::Summary;

use super::by_graph::{brief_rows, cost_column, hide_sole_graph};
use super::rollups;
use crate::model::detail;
use crate::model::recording::Core;
use crate::report::units::{CostColumn, unit_name};
use crate::report::{Cell, Report, Table, Tone};
use crate::speed::{GraphCost, OpCost, Profile};
use crate::text::{clipped, listed, percent};

/// The rows that a terminal shows of a table, over all graphs, so that the answer fits on a screen.
const BRIEF_ROWS: usize = 15;
const FUSED_NAMES_LISTED: usize = 2;

pub(super) fn slowest_first(profile: &Profile) -> Vec<&GraphCost> {
    let mut graphs: Vec<&GraphCost> = profile.graphs.iter().collect();
    graphs.sort_by(|a, b| b.total_cost().total_cmp(&a.total_cost()));
    graphs
}

pub(super) fn add<'a>(profile: &'a Profile, report: &mut Report<'a>) {
    let mut graphs = slowest_first(profile);
    graphs.extend(&profile.methods);
    if graphs.len() > 1 {
        report.table(graph_table(&graphs));
    }
    if profile.cores.len() > 1 {
        report.table(core_table(&profile.cores));
    }
    let has_operators = graphs.iter().any(|graph| !graph.ops.is_empty());
    if has_operators {
        report.table(operator_table(&graphs).main());
        rollups::add(&graphs, report);
    }
    report.table(event_table(&graphs, has_operators));
}

/// A percentile or the spread of `summary`, unless its file gives only a mean between two extremes.
pub(super) fn if_known(summary: &Summary, figure: f64) -> Option<f64> {
    (summary.percentile_error == 0.0).then_some(figure)
}

/// The statistic that stands for a typical run.
fn typical(graphs: &[&GraphCost]) -> &'static str {
    if graphs.iter().all(|graph| graph.has_only_means) { "mean" } else { "median" }
}

fn time_cell(microseconds: Option<f64>) -> Cell {
    microseconds.map(|time| Cell::Fixed(time, 0, "")).into()
}

fn cycles_cell(cycles: f64) -> Cell {
    Cell::Fixed(cycles, 0, "")
}

fn graph_table(graphs: &[&GraphCost]) -> Table<'static> {
    let mut table =
        Table::new("Graphs", ["graph", "instruction", "operators", "runs", "cold", "median", "p90", "unit"])
            .export_only(&["unit"])
            .headed("cold", "cold us")
            .headed("median", format!("{} us", typical(graphs)))
            .headed("p90", "p90 us");
    for graph in graphs {
        table.row([
            clipped(&graph.name).into(),
            graph.partition.map(|instruction| Cell::Integer(instruction.into())).into(),
            Cell::Integer(graph.ops.len() as i128),
            Cell::Integer(graph.runs as i128),
            time_cell(graph.cold_us),
            time_cell(graph.latency_us.map(|latency| latency.median)),
            time_cell(graph.latency_us.filter(|_| !graph.has_only_means).map(|latency| latency.p90)),
            unit_name(Unit::Microseconds).into(),
        ]);
    }
    table.brief(0..BRIEF_ROWS)
}

/// A column that only some profiles fill.
struct Extra {
    title: &'static str,
    heading: &'static str,
    cell: fn(&OpCost) -> Option<Cell>,
}

const EXTRAS: &[Extra] = &[
    Extra { title: "shape", heading: "shape", cell: |op| Some(op.outline.as_ref()?.shape.to_string().into()) },
    Extra { title: "MACs", heading: "MACs", cell: |op| Some(Cell::Integer(op.outline.as_ref()?.macs.into())) },
    Extra { title: "bytes", heading: "bytes", cell: |op| op.outline.as_ref()?.bytes.map(Cell::Bytes) },
    Extra { title: "per element", heading: "per element", cell: |op| Some(rate_cell(op.per_element?.cycles)) },
    Extra { title: "peers per element", heading: "its peers", cell: |op| Some(rate_cell(op.per_element?.typical?)) },
    Extra { title: "kernel", heading: "main kernel", cell: main_kernel },
    Extra { title: "wait", heading: "mean wait cycles", cell: |op| op.wait().map(cycles_cell) },
    Extra { title: "HVX", heading: "mean HVX cycles", cell: |op| op.detail(detail::HVX).map(cycles_cell) },
    Extra { title: "HMX", heading: "mean HMX cycles", cell: |op| op.detail(detail::HMX).map(cycles_cell) },
    Extra { title: "DRAM", heading: "mean DRAM", cell: |op| op.dram_bytes().map(|bytes| Cell::Bytes(bytes as u64)) },
    Extra { title: "runs on", heading: "runs on", cell: |op| op.breakdown().resources.as_deref().map(Cell::from) },
    Extra { title: "source", heading: "source", cell: |op| op.origin.as_ref().map(|origin| origin.to_string().into()) },
];

fn rate_cell(cycles: f64) -> Cell {
    Cell::Fixed(cycles, 2, "")
}

fn main_kernel(op: &OpCost) -> Option<Cell> {
    let kernel = op.breakdown().kernels.first()?;
    Some(format!("{} {}", percent(op.share_of(kernel)), kernel.name).into())
}

const EXPORTED: [&str; 8] = ["id", "unit", "runs", "mean", "stddev", "min", "max", "statistic"];

fn operator_table<'a>(graphs: &[&'a GraphCost]) -> Table<'a> {
    let all_ops = || graphs.iter().flat_map(|graph| &graph.ops);
    let extras: Vec<&Extra> = EXTRAS.iter().filter(|extra| all_ops().any(|op| (extra.cell)(op).is_some())).collect();
    let cost = if graphs.iter().all(|graph| graph.unit == Unit::Cycles) { "cycles" } else { "median" };
    let mut titles = vec!["graph", "operator", "type", "critical path", cost, "share", "p90", "p99"];
    titles.extend(extras.iter().map(|extra| extra.title));
    titles.push("note");
    titles.extend(EXPORTED);

    let costs = cost_column(graphs);
    let mut table = Table::new("Operators", titles).export_only(&EXPORTED);
    table = table.headed(cost, costs.heading(typical(graphs))).headed("share", "mean share");
    table = table.measured_in(costs.unit_in_heading(), &["p90", "p99", "per element", "peers per element"]);
    for extra in &extras {
        table = table.headed(extra.title, extra.heading);
    }
    for &graph in graphs {
        let rows = OperatorRows { graph, fused_groups: graph.fused_groups(), extras: extras.clone(), costs };
        table.rows_on_demand(graph.ops.len(), move |at| rows.cells(&graph.ops[at]));
    }
    // A terminal has room for the columns that say most.
    table = table.export_only(&["MACs", "bytes"]);
    if all_ops().any(|op| !op.breakdown().kernels.is_empty()) {
        table = table.export_only(&["HVX", "HMX"]);
    }
    if all_ops().all(|op| op.cycles.count == 1) || all_ops().any(|op| op.outline.is_some()) {
        table = table.export_only(&["p90", "p99"]);
    }
    hide_sole_graph(table, graphs).brief(brief_rows(graphs, |graph| graph.ops.len(), BRIEF_ROWS))
}

/// What the rows of one graph's operators share.
struct OperatorRows<'a> {
    graph: &'a GraphCost,
    fused_groups: HashMap<&'a str, Vec<&'a str>>,
    extras: Vec<&'static Extra>,
    costs: CostColumn,
}

impl OperatorRows<'_> {
    fn cells(&self, op: &OpCost) -> Vec<Cell> {
        let Self { graph, fused_groups, extras, costs } = self;
        let first = [
            clipped(&graph.name).into(),
            op.name.as_str().into(),
            op.kind.as_deref().into(),
            op.path_share.map(Cell::Share).into(),
            costs.cell(op.cycles.median, graph.unit),
            Cell::Share(op.share),
            if_known(&op.cycles, op.cycles.p90).map(|p90| costs.cell(p90, graph.unit)).into(),
            if_known(&op.cycles, op.cycles.p99).map(|p99| costs.cell(p99, graph.unit)).into(),
        ];
        let extra = extras.iter().map(|extra| (extra.cell)(op).into());
        let last = [
            note(op, graph.unit, fused_groups.get(op.name.as_str())),
            op.op_id.map(|id| Cell::Integer(id.into())).into(),
            unit_name(graph.unit).into(),
            Cell::Real(op.cycles.count as f64),
            Cell::Real(op.cycles.mean),
            Cell::Real(op.cycles.stddev),
            Cell::Real(op.cycles.min),
            Cell::Real(op.cycles.max),
            typical(&[graph]).into(),
        ];
        first.into_iter().chain(extra).chain(last).collect()
    }
}

/// `carried` has the operators that were fused into this one.
fn note(op: &OpCost, unit: Unit, carried: Option<&Vec<&str>>) -> Cell {
    if op.regimes.is_some() {
        Cell::Marked(Tone::Warning, "two regimes".into())
    } else if let Some(partner) = &op.fused_into {
        Cell::Marked(Tone::Aside, format!("fused → {partner}"))
    } else if let Some(names) = carried {
        Cell::Marked(Tone::Aside, format!("includes {}", listed(names, FUSED_NAMES_LISTED)))
    } else if unit == Unit::Cycles && op.is_fused_or_removed() {
        Cell::Marked(Tone::Aside, "fused or removed".into())
    } else {
        Cell::Empty
    }
}

fn core_table(cores: &[Core]) -> Table<'static> {
    let bytes = |count: Option<f64>| count.map(|count| Cell::Bytes(count as u64)).into();
    let titles = ["core", "time us", "timeline cycles", "DRAM read", "DRAM written", "costliest", "of its path"];
    let mut table = Table::new("Cores", titles);
    for core in cores {
        table.row([
            Cell::Integer(core.number.into()),
            time_cell(core.time_us),
            core.timeline_cycles.map(cycles_cell).into(),
            bytes(core.dram_read),
            bytes(core.dram_write),
            core.costliest.as_ref().map(|(name, _)| name.as_str()).into(),
            core.costliest.as_ref().map(|&(_, share)| Cell::Share(share)).into(),
        ]);
    }
    table
}

/// A terminal shows it only where there are no operators to show.
fn event_table(graphs: &[&GraphCost], has_operators: bool) -> Table<'static> {
    const TITLES: [&str; 8] = ["graph", "event", "unit", "median", "p90", "p99", "min", "max"];
    let figure = |value| Cell::Fixed(value, 0, "");
    let mut table = Table::new("Events", TITLES).headed("median", typical(graphs));
    for graph in graphs {
        for event in &graph.events {
            table.row([
                clipped(&graph.name).into(),
                event.name.as_str().into(),
                unit_name(event.unit).into(),
                figure(event.stats.median),
                if_known(&event.stats, event.stats.p90).map(figure).into(),
                if_known(&event.stats, event.stats.p99).map(figure).into(),
                figure(event.stats.min),
                figure(event.stats.max),
            ]);
        }
    }
    if has_operators {
        return table.export_only(&TITLES);
    }
    if typical(graphs) == "mean" {
        table = table.export_only(&["p90", "p99"]);
    }
    hide_sole_graph(table, graphs).main().brief(0..BRIEF_ROWS)
}
