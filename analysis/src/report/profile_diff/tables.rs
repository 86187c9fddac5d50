//! A diff of profiles in tables.

use super::changes;
use super::ratios::{verdict, with_interval};
use crate::report::units::{CostColumn, unit_name};
use crate::report::{Cell, Report, Table};
use crate::speed::diff::{Compared, Diff};

/// The rows that a terminal shows of each table.
const BRIEF_ROWS: usize = 10;
const TITLES: [&str; 11] =
    ["in", "type", "base", "new", "change", "verdict", "ratio", "low", "high", "unit", "statistic"];

pub(super) fn add(diff: &Diff, report: &mut Report<'_>) {
    let has_several_graphs = !diff.graphs.is_empty();
    report.table(table("Graphs", "graph", &diff.graphs, false));
    let mut operators = table("Operators", "operator", &diff.ops, has_several_graphs).main();
    if let Some(balance) = diff.balance.as_ref().filter(|balance| !balance.entries.is_empty()) {
        report.plot(changes::plot(balance));
        report.table(changes::table(diff, balance).brief(0..BRIEF_ROWS));
        // Kernels on the CPU are timed in another unit, and are in no balance.
        if diff.ops.iter().all(|op| op.unit == balance.unit) {
            operators = operators.export_only(&TITLES).export_only(&["operator"]);
        }
    }
    report.table(operators);
}

fn table(name: &str, subject: &str, rows: &[Compared], shows_graph: bool) -> Table<'static> {
    let titles = [subject].into_iter().chain(TITLES);
    let costs = CostColumn::new(rows.iter().map(|row| row.unit));
    let mut table = Table::new(name, titles)
        .export_only(&["ratio", "low", "high", "unit", "statistic"])
        .headed("base", costs.heading("base median"))
        .headed("new", costs.heading("new median"));
    for row in rows {
        table.row([
            row.name.as_str().into(),
            if shows_graph { row.graph.as_str().into() } else { Cell::Empty },
            row.kind.as_deref().into(),
            costs.cell(row.change.base, row.unit),
            costs.cell(row.change.new, row.unit),
            with_interval(&row.change).into(),
            verdict(&row.change, row.regressed),
            Cell::Real(row.change.ratio),
            Cell::Real(row.change.low),
            Cell::Real(row.change.high),
            unit_name(row.unit).into(),
            "median".into(),
        ]);
    }
    table.brief(0..BRIEF_ROWS)
}
