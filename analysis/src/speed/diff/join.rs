//! Pairs the operators of two profiles by name, whichever partition each has come to be in.

use foldhash::HashMap;
use qnnscope_core::model::Unit;

use crate::model::graph::names::Index;
use crate::speed::cost::GraphCost;
use crate::speed::operator::OpCost;
use crate::speed::profile::Profile;

/// One thing's values in both profiles, under its new name.
pub(super) struct Pair<'a> {
    pub(super) name: &'a str,
    pub(super) graph: &'a str,
    pub(super) kind: Option<&'a str>,
    pub(super) unit: Unit,
    pub(super) base: &'a [f64],
    pub(super) new: &'a [f64],
}

impl Pair<'_> {
    pub(super) fn is_free(&self) -> bool {
        self.base.iter().chain(self.new).all(|&value| value == 0.0)
    }
}

pub(super) struct Joined<'a> {
    pub(super) ops: Vec<Pair<'a>>,
    pub(super) graphs: Vec<Pair<'a>>,
    pub(super) added: Vec<String>,
    pub(super) removed: Vec<String>,
}

/// An operator with its graph.
struct Row<'a> {
    graph: &'a GraphCost,
    op: &'a OpCost,
}

pub(super) fn by_name<'a>(base: &'a Profile, new: &'a Profile) -> Joined<'a> {
    let (base_graphs, new_graphs) = in_one_order(base, new);
    let base_rows = in_run_order(&base_graphs);
    let new_rows = in_run_order(&new_graphs);

    let mut ops = Vec::new();
    let mut added = Vec::new();
    let mut is_kept = vec![false; base_rows.len()];
    for (Row { graph, op }, partner) in new_rows.iter().zip(partners(&base_rows, &new_rows)) {
        let Some(partner) = partner else {
            added.push(op.name.clone());
            continue;
        };
        is_kept[partner] = true;
        ops.push(Pair {
            name: &op.name,
            graph: &graph.name,
            kind: op.kind.as_deref(),
            unit: graph.unit,
            base: &base_rows[partner].op.values,
            new: &op.values,
        });
    }
    let mut removed = Vec::new();
    for (row, is_kept) in base_rows.iter().zip(is_kept) {
        if !is_kept {
            removed.push(row.op.name.clone());
        }
    }
    Joined { ops, graphs: latency_pairs(&base_graphs, &new_graphs), added, removed }
}

/// By name if both profiles have the same names, and otherwise as they ran.
fn in_one_order<'a>(base: &'a Profile, new: &'a Profile) -> (Vec<&'a GraphCost>, Vec<&'a GraphCost>) {
    let sorted_base = by_key(base);
    let sorted_new = by_key(new);
    let are_namesakes = sorted_base.len() == sorted_new.len()
        && sorted_base.iter().zip(&sorted_new).all(|(base, new)| base.key().is_namesake(new.key()));
    if are_namesakes { (sorted_base, sorted_new) } else { (as_run(base), as_run(new)) }
}

fn as_run(profile: &Profile) -> Vec<&GraphCost> {
    profile.graphs.iter().chain(&profile.methods).collect()
}

fn by_key(profile: &Profile) -> Vec<&GraphCost> {
    let mut graphs = as_run(profile);
    graphs.sort_by_key(|graph| graph.key());
    graphs
}

/// None for one graph, which the total covers, or where the model was partitioned anew.
fn latency_pairs<'a>(base: &[&'a GraphCost], new: &[&'a GraphCost]) -> Vec<Pair<'a>> {
    let mut pairs = Vec::new();
    if new.len() == 1 || new.len() != base.len() {
        return pairs;
    }
    for (base, new) in base.iter().zip(new) {
        if base.latency_us.is_some() && new.latency_us.is_some() {
            pairs.push(Pair {
                name: &new.name,
                graph: &new.name,
                kind: None,
                unit: Unit::Microseconds,
                base: &base.steady_us,
                new: &new.steady_us,
            });
        }
    }
    pairs
}

fn in_run_order<'a>(graphs: &[&'a GraphCost]) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    for &graph in graphs {
        let start = rows.len();
        rows.extend(graph.ops.iter().map(|op| Row { graph, op }));
        rows[start..].sort_by_key(|row| row.op.position);
    }
    rows
}

/// For each new operator, its place in `base`. Those of one name pair up in order; those that are
/// left, where a looser spelling settles it, as converters renumber what they insert.
fn partners(base: &[Row<'_>], new: &[Row<'_>]) -> Vec<Option<usize>> {
    // Each list is in reverse, so that `pop` gives the earliest.
    let mut unpaired = HashMap::<(&str, Unit), Vec<usize>>::default();
    for (index, row) in base.iter().enumerate().rev() {
        unpaired.entry((&row.op.name, row.graph.unit)).or_default().push(index);
    }
    let mut partners = Vec::with_capacity(new.len());
    for row in new {
        partners.push(unpaired.get_mut(&(row.op.name.as_str(), row.graph.unit)).and_then(Vec::pop));
    }

    let left: Vec<usize> = (0..new.len()).filter(|&index| partners[index].is_none()).collect();
    let left_in_base = Index::new(unpaired.into_values().flatten().map(|index| (&base[index].op.name, index)));
    let left_in_new = Index::new(left.iter().map(|&index| (&new[index].op.name, index)));
    for index in left {
        let Some(found) = left_in_base.find(&new[index].op.name) else { continue };
        let is_mutual = left_in_new.find(&base[found].op.name) == Some(index);
        if is_mutual && base[found].graph.unit == new[index].graph.unit {
            partners[index] = Some(found);
        }
    }
    partners
}
