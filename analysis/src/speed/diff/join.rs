//! Pairs the operators of two profiles by name, whichever partition each has come to be in.

use foldhash::HashMap;
use qnnscope_core::model::Unit;

use crate::model::graph::names;
use crate::speed::{GraphCost, OpCost, Profile};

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

type Placed<'a> = (&'a GraphCost, &'a OpCost);

pub(super) fn by_name<'a>(base: &'a Profile, new: &'a Profile) -> Joined<'a> {
    let [base_graphs, new_graphs] = in_one_order(base, new);
    let [base_ops, new_ops] = [&base_graphs, &new_graphs].map(|graphs| in_run_order(graphs));
    let partners = partners(&base_ops, &new_ops);
    let mut is_kept = vec![false; base_ops.len()];
    let (mut ops, mut added) = (Vec::new(), Vec::new());
    for ((graph, op), partner) in new_ops.into_iter().zip(partners) {
        let Some(partner) = partner else {
            added.push(op.name.clone());
            continue;
        };
        is_kept[partner] = true;
        let (kind, base) = (op.kind.as_deref(), &base_ops[partner].1.values);
        ops.push(Pair { name: &op.name, graph: &graph.name, kind, unit: graph.unit, base, new: &op.values });
    }
    let removed = base_ops.iter().zip(is_kept).filter(|(_, is_kept)| !is_kept).map(|((_, op), _)| op.name.clone());
    let are_alike = new_graphs.len() > 1 && new_graphs.len() == base_graphs.len();
    let timed = base_graphs
        .iter()
        .zip(&new_graphs)
        .filter(|(base, new)| are_alike && base.latency_us.and(new.latency_us).is_some());
    let graphs = timed.map(|(base, new)| Pair {
        name: &new.name,
        graph: &new.name,
        kind: None,
        unit: Unit::Microseconds,
        base: &base.steady_us,
        new: &new.steady_us,
    });
    Joined { ops, graphs: graphs.collect(), added, removed: removed.collect() }
}

/// By name if both have the same names, and otherwise as they ran.
fn in_one_order<'a>(base: &'a Profile, new: &'a Profile) -> [Vec<&'a GraphCost>; 2] {
    let as_run = [base, new].map(|profile| profile.graphs.iter().chain(&profile.methods).collect::<Vec<_>>());
    let mut by_name = as_run.clone();
    by_name.iter_mut().for_each(|graphs| graphs.sort_by_key(|graph| &graph.name));
    let [base_names, new_names] = by_name.each_ref().map(|graphs| graphs.iter().map(|graph| &graph.name));
    if base_names.eq(new_names) { by_name } else { as_run }
}

fn in_run_order<'a>(graphs: &[&'a GraphCost]) -> Vec<Placed<'a>> {
    let mut all = Vec::new();
    for &graph in graphs {
        let start = all.len();
        all.extend(graph.ops.iter().map(|op| (graph, op)));
        all[start..].sort_by_key(|(_, op)| op.position);
    }
    all
}

/// For each new operator, its place in `base`. Those of one name pair up in order; those that are
/// left, where a looser spelling settles it, as converters renumber what they insert.
fn partners(base: &[Placed<'_>], new: &[Placed<'_>]) -> Vec<Option<usize>> {
    let mut waiting = HashMap::<(&str, Unit), Vec<usize>>::default();
    for (index, (graph, op)) in base.iter().enumerate().rev() {
        waiting.entry((&op.name, graph.unit)).or_default().push(index);
    }
    let mut partners: Vec<_> =
        new.iter().map(|(graph, op)| waiting.get_mut(&(op.name.as_str(), graph.unit))?.pop()).collect();
    let left_in_base = names::Index::new(waiting.into_values().flatten().map(|index| (&base[index].1.name, index)));
    let left: Vec<usize> = (0..new.len()).filter(|&index| partners[index].is_none()).collect();
    let left_in_new = names::Index::new(left.iter().map(|&index| (&new[index].1.name, index)));
    for index in left {
        let is_mutual = |&found: &usize| {
            left_in_new.find(&base[found].1.name) == Some(index) && base[found].0.unit == new[index].0.unit
        };
        partners[index] = left_in_base.find(&new[index].1.name).filter(is_mutual);
    }
    partners
}
