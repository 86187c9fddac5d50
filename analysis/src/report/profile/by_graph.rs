//! What all tables share whose rows belong to graphs.

use crate::report::Table;
use crate::report::units::CostColumn;
use crate::speed::GraphCost;

/// The graphs that share the rows that a terminal shows.
const BRIEF_GRAPHS: usize = 3;

/// The first few rows of each of the first few graphs, whose rows follow each other.
pub(super) fn brief_rows(graphs: &[&GraphCost], count_rows: impl Fn(&GraphCost) -> usize, most: usize) -> Vec<usize> {
    let graphs = &graphs[..graphs.len().min(BRIEF_GRAPHS)];
    let mut shown = Vec::new();
    let mut start = 0;
    for graph in graphs {
        let rows = count_rows(graph);
        shown.extend(start..start + rows.min(most / graphs.len()));
        start += rows;
    }
    shown
}

/// With one graph, its name is of use only in an export.
pub(super) fn hide_sole_graph<'a>(table: Table<'a>, graphs: &[&GraphCost]) -> Table<'a> {
    if graphs.len() == 1 { table.export_only(&["graph"]) } else { table }
}

pub(super) fn cost_column(graphs: &[&GraphCost]) -> CostColumn {
    CostColumn::new(graphs.iter().filter(|graph| !graph.ops.is_empty()).map(|graph| graph.unit))
}
