//! A profile in tables.

use qnnscope_core::model::Unit;

use super::stats::unit_name;
use super::{GraphCost, OpCost, Profile};
use crate::model::detail;
use crate::report::{Cell, Report, Table, Tone};
use crate::text::{clipped, listed};

/// The rows that a terminal shows of each table, over all graphs.
const BRIEF_OPERATORS: usize = 15;
const BRIEF_TYPES: usize = 8;
const BRIEF_GRAPHS: usize = 3;

impl Profile {
    pub fn tabulate(&self, report: &mut Report<'_>) {
        let mut graphs: Vec<&GraphCost> = self.graphs.iter().collect();
        graphs.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
        graphs.extend(&self.methods);
        if graphs.len() > 1 {
            report.table(graph_table(&graphs));
        }
        let has_operators = graphs.iter().any(|graph| !graph.ops.is_empty());
        if has_operators {
            report.table(operator_table(&graphs).main());
            report.table(type_table(&graphs));
        }
        report.table(event_table(&graphs, has_operators));
    }
}

/// The first few rows of each of the first few graphs, whose rows follow each other.
fn brief(graphs: &[&GraphCost], rows: impl Fn(&GraphCost) -> usize, most: usize) -> Vec<usize> {
    let (mut shown, mut start) = (Vec::new(), 0);
    for graph in graphs.iter().take(BRIEF_GRAPHS) {
        shown.extend(start..start + rows(graph).min(most / graphs.len().min(BRIEF_GRAPHS)));
        start += rows(graph);
    }
    shown
}

/// With one graph, its name is of use only in an export.
fn by_graph(table: Table, graphs: &[&GraphCost]) -> Table {
    if graphs.len() == 1 { table.export_only(&["graph"]) } else { table }
}

pub(super) fn cost_cell(value: f64, unit: Unit) -> Cell {
    Cell::Fixed(value, 0, if unit == Unit::Cycles { "" } else { unit_name(unit) })
}

fn graph_table(graphs: &[&GraphCost]) -> Table {
    let mut table = Table::new("Graphs", ["graph", "instruction", "operators", "runs", "cold", "median", "p90"]);
    for graph in graphs {
        let time = |time: Option<f64>| time.map(|time| cost_cell(time, Unit::Microseconds)).into();
        table.row([
            clipped(&graph.name).into(),
            graph.partition.map(|instruction| Cell::Integer(instruction.into())).into(),
            Cell::Integer(graph.ops.len() as i128),
            Cell::Integer(graph.runs as i128),
            time(graph.cold_us),
            time(graph.latency_us.map(|latency| latency.median)),
            time(graph.latency_us.map(|latency| latency.p90)),
        ]);
    }
    table.brief(0..BRIEF_OPERATORS)
}

/// A column that only some profiles fill.
type Extra = (&'static str, fn(&OpCost) -> Option<Cell>);

const EXTRAS: &[Extra] = &[
    ("wait", |op| op.scheduler_wait().or(op.detail(detail::DMA_WAIT)).map(|wait| cost_cell(wait, Unit::Cycles))),
    ("HVX", |op| op.detail(detail::HVX).map(|cycles| cost_cell(cycles, Unit::Cycles))),
    ("HMX", |op| op.detail(detail::HMX).map(|cycles| cost_cell(cycles, Unit::Cycles))),
    ("DRAM", |op| Some(Cell::Bytes((op.detail(detail::DRAM_READ)? + op.detail(detail::DRAM_WRITE)?) as u64))),
    ("runs on", |op| op.resources.as_deref().map(Cell::from)),
    ("source", |op| op.origin.as_ref().map(|origin| origin.to_string().into())),
];

fn operator_table(graphs: &[&GraphCost]) -> Table {
    let ops = || graphs.iter().flat_map(|graph| graph.ops.iter().map(move |op| (graph, op)));
    let extras: Vec<&Extra> = EXTRAS.iter().filter(|(_, cell)| ops().any(|(_, op)| cell(op).is_some())).collect();
    let cost = if graphs.iter().all(|graph| graph.unit == Unit::Cycles) { "cycles" } else { "median" };
    let exported = ["id", "unit", "runs", "mean", "stddev", "min", "max"];
    let titles = ["graph", "operator", "type", "critical path", cost, "share", "p90", "p99"];
    let titles = titles.into_iter().chain(extras.iter().map(|extra| extra.0)).chain(["note"]).chain(exported);
    let mut table = Table::new("Operators", titles).export_only(&exported);
    let groups: Vec<_> = graphs.iter().map(|graph| graph.fused_groups()).collect();
    for (graph, op, fused) in
        graphs.iter().zip(&groups).flat_map(|(graph, fused)| graph.ops.iter().map(move |op| (graph, op, fused)))
    {
        let (stats, cost) = (op.cycles, |value| cost_cell(value, graph.unit));
        let names = [clipped(&graph.name).into(), op.name.as_str().into(), op.kind.as_deref().into()];
        let figures = [
            op.path_share.map(Cell::Share).into(),
            cost(stats.median),
            Cell::Share(op.share),
            cost(stats.p90),
            cost(stats.p99),
        ];
        let about = [
            note(op, graph.unit, fused.get(op.name.as_str())),
            op.op_id.map(|id| Cell::Integer(id.into())).into(),
            unit_name(graph.unit).into(),
        ];
        let spread = [stats.count as f64, stats.mean, stats.stddev, stats.min, stats.max].map(Cell::Real);
        let extras = extras.iter().map(|(_, cell)| cell(op).into());
        table.row(names.into_iter().chain(figures).chain(extras).chain(about).chain(spread));
    }
    if ops().all(|(_, op)| op.cycles.count == 1) {
        table = table.export_only(&["p90", "p99"]);
    }
    by_graph(table, graphs).brief(brief(graphs, |graph| graph.ops.len(), BRIEF_OPERATORS))
}

fn note(op: &OpCost, unit: Unit, carried: Option<&Vec<&str>>) -> Cell {
    let aside = |text| Cell::Marked(Tone::Aside, text);
    match (&op.fused_into, carried) {
        _ if op.regimes.is_some() => Cell::Marked(Tone::Warning, "two regimes".into()),
        (Some(partner), _) => aside(format!("fused → {partner}")),
        (_, Some(names)) => aside(format!("includes {}", listed(names, 2))),
        _ if op.is_free() && !op.is_boundary() && unit == Unit::Cycles => aside("fused or removed".into()),
        _ => Cell::Empty,
    }
}

fn type_table(graphs: &[&GraphCost]) -> Table {
    let mut table = Table::new("Types", ["graph", "type", "operators", "critical path", "mean", "share"]);
    for (graph, total) in graphs.iter().flat_map(|graph| graph.types.iter().map(move |total| (graph, total))) {
        table.row([
            clipped(&graph.name).into(),
            total.kind.as_deref().unwrap_or("unknown").into(),
            Cell::Integer(total.ops as i128),
            total.path_share.map(Cell::Share).into(),
            cost_cell(total.cycles, graph.unit),
            Cell::Share(total.share),
        ]);
    }
    by_graph(table, graphs).brief(brief(graphs, |graph| graph.types.len(), BRIEF_TYPES))
}

/// A terminal shows it only where there are no operators to show.
fn event_table(graphs: &[&GraphCost], has_operators: bool) -> Table {
    let titles = ["graph", "event", "unit", "median", "p90", "p99", "min", "max"];
    let mut table = Table::new("Events", titles);
    for (graph, event) in graphs.iter().flat_map(|graph| graph.events.iter().map(move |event| (graph, event))) {
        let names = [clipped(&graph.name).as_str(), &event.name, unit_name(event.unit)].map(Cell::from);
        let figures = [event.stats.median, event.stats.p90, event.stats.p99, event.stats.min, event.stats.max];
        table.row(names.into_iter().chain(figures.map(|value| Cell::Fixed(value, 0, ""))));
    }
    if has_operators { table.export_only(&titles) } else { by_graph(table, graphs).main().brief(0..BRIEF_OPERATORS) }
}
