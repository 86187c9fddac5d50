//! The tables of operators' totals: by type, by repeated block and by module.

use super::by_graph::{brief_rows, cost_column, hide_sole_graph};
use crate::report::units::{CostColumn, unit_name};
use crate::report::{Cell, Report, Table};
use crate::speed::{GraphCost, Rollups, Total};
use crate::text::clipped;

/// The rows that a terminal shows of each.
const BRIEF_ROWS: usize = 8;
/// A module with more of the cycles is the model itself, under another name.
const SHARE_OF_A_WRAPPER: f64 = 0.9;

pub(super) fn add<'a>(graphs: &[&'a GraphCost], report: &mut Report<'a>) {
    let types = table("Types", "type", graphs, |rollups| &rollups.types);
    report.table(types.brief(brief_rows(graphs, |graph| graph.rollups.types.len(), BRIEF_ROWS)));

    let has_blocks = graphs.iter().any(|graph| !graph.rollups.blocks.is_empty());
    if has_blocks {
        report.table(nested_table("Blocks", "in every block", graphs, |rollups| &rollups.blocks));
    }
    if graphs.iter().any(|graph| !graph.rollups.modules.is_empty()) {
        report.table(nested_table("Modules", "module", graphs, |rollups| &rollups.modules));
    }
}

fn table<'a>(name: &str, subject: &str, graphs: &[&'a GraphCost], totals: fn(&Rollups) -> &Vec<Total>) -> Table<'a> {
    let costs = cost_column(graphs);
    let has_repeats = graphs.iter().flat_map(|graph| totals(&graph.rollups)).any(|total| total.repeats.is_some());
    let mut titles = vec!["graph", subject];
    titles.extend(has_repeats.then_some("repeats"));
    titles.extend(["operators", "critical path", "mean", "share", "unit"]);
    let mut table = Table::new(name, titles).export_only(&["unit"]).headed("mean", costs.heading("mean"));
    for &graph in graphs {
        let totals = totals(&graph.rollups);
        table.rows_on_demand(totals.len(), move |at| cells(graph, &totals[at], costs));
    }
    hide_sole_graph(table, graphs)
}

fn cells(graph: &GraphCost, total: &Total, costs: CostColumn) -> Vec<Cell> {
    let mut cells = vec![clipped(&graph.name).into(), total.name.as_deref().unwrap_or("unknown").into()];
    cells.extend(total.repeats.map(|repeats| Cell::Integer(repeats as i128)));
    cells.extend([
        Cell::Integer(total.ops as i128),
        total.path_share.map(Cell::Share).into(),
        costs.cell(total.cycles, graph.unit),
        Cell::Share(total.share),
        unit_name(graph.unit).into(),
    ]);
    cells
}

/// A terminal shows the slowest graph's, without those that only repeat the figures of the module inside them.
fn nested_table<'a>(
    name: &str,
    subject: &str,
    graphs: &[&'a GraphCost],
    totals: fn(&Rollups) -> &Vec<Total>,
) -> Table<'a> {
    let first = graphs.iter().map(|graph| totals(&graph.rollups)).find(|totals| !totals.is_empty());
    let rows = first.map_or(&[][..], Vec::as_slice);
    let is_worth_showing = |&row: &usize| {
        // Equal totals keep their order, in which a module comes just before the one inside it.
        let only_wraps = rows.get(row + 1).is_some_and(|next| next.ops == rows[row].ops && is_inside(next, &rows[row]));
        let is_the_model =
            rows[row].share > SHARE_OF_A_WRAPPER && rows.iter().any(|inner| is_inside(inner, &rows[row]));
        !only_wraps && !is_the_model
    };
    let shown: Vec<usize> = (0..rows.len()).filter(is_worth_showing).take(BRIEF_ROWS).collect();
    table(name, subject, graphs, totals).top(shown)
}

fn is_inside(inner: &Total, outer: &Total) -> bool {
    let (Some(inner), Some(outer)) = (&inner.name, &outer.name) else { return false };
    inner.strip_prefix(outer.as_str()).is_some_and(|rest| rest.starts_with('.'))
}
