//! Gives profiled operators their types, origins and fusion partners, from the model's graph.

use foldhash::HashMap;
use qnnscope_core::model::Unit;

use super::cost::GraphCost;
use super::operator::OpCost;
use crate::model::graph::names::{Index, Spelling};
use crate::model::graph::{Graph, GraphId, Level, Op, OpId, OpPlace};

/// How well one of the model's graphs fits a profiled one. The earlier field counts first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// The profiled operators that it has, in any spelling.
    operators: usize,
    exactly_named_operators: usize,
    has_the_same_name: bool,
}

struct Match {
    graph: GraphId,
    /// No other graph fits as well.
    is_certain: bool,
}

pub(super) fn join(costs: &mut [GraphCost], graphs: &[Graph]) {
    let owners = graphs_by_operator_name(graphs);
    let mut uses = vec![0; graphs.len()];
    for cost in costs {
        join_cpu_kernels(cost, graphs);
        if let Some(found) = best_match(cost, graphs, &owners, &uses) {
            let graph = &graphs[found.graph];
            uses[found.graph] += 1;
            join_operators(cost, found.graph, graph);
            if found.is_certain && cost.name.is_empty() {
                cost.name = graph.method.as_ref().unwrap_or(&graph.name).clone();
            }
        }
        cost.total_types();
    }
}

fn graphs_by_operator_name(graphs: &[Graph]) -> Index<GraphId> {
    let mut entries = Vec::new();
    for (index, graph) in graphs.iter().enumerate().filter(|(_, graph)| graph.level != Level::Cpu) {
        for op in &graph.ops {
            entries.extend(op.names().map(|name| (name.clone(), index)));
        }
    }
    Index::new(entries)
}

/// The graph that has the most of these operators. Of equals it is the least used, and then the first,
/// so that copies of one graph are taken in turn.
fn best_match(cost: &GraphCost, graphs: &[Graph], owners: &Index<GraphId>, uses: &[usize]) -> Option<Match> {
    let mut fits = HashMap::<GraphId, Fit>::default();
    for op in &cost.ops {
        let Some((spelling, found)) = owners.closest(&op.name) else { continue };
        for &index in found {
            let fit = fits.entry(index).or_default();
            fit.operators += 1;
            fit.exactly_named_operators += usize::from(spelling == Spelling::Exact);
        }
    }
    fits.retain(|&index, _| graphs[index].key().may_be(cost.key()));
    for (&index, fit) in &mut fits {
        fit.has_the_same_name = graphs[index].key().is_namesake(cost.key());
    }
    let best_fit = *fits.values().max()?;
    fits.retain(|_, fit| *fit == best_fit);
    let graph = fits.keys().copied().min_by_key(|&index| (uses[index], index))?;
    Some(Match { graph, is_certain: fits.len() == 1 })
}

fn join_operators(cost: &mut GraphCost, index: GraphId, graph: &Graph) {
    let by_name = graph.op_index();
    // For each of the graph's operators, its first row in `cost.ops`.
    let mut rows: Vec<Option<usize>> = vec![None; graph.ops.len()];
    for (row, op) in cost.ops.iter_mut().enumerate() {
        if let Some(id) = by_name.find(&op.name) {
            describe(op, OpPlace { graph: index, op: id }, &graph.ops[id]);
            rows[id].get_or_insert(row);
        } else if op.is_boundary() {
            op.kind = Some(op.name.clone());
        }
    }

    let carriers = carriers(graph, |id| rows[id].filter(|&row| !cost.ops[row].is_free()));
    for (id, row) in rows.into_iter().enumerate() {
        let Some(row) = row else { continue };
        // A reshape or a transpose that costs nothing was removed, and nothing carries its work.
        if cost.ops[row].is_free() && !graph.ops[id].class.is_copy() {
            cost.ops[row].fused_into = carriers[id].map(|carrier| cost.ops[carrier].name.clone());
        }
    }
}

/// For each operator, the row that has its cycles. The last of a fused group gets them all, so that
/// is the first one downstream with any. Where branches lead to several, or the graph ends, it is the
/// one before. `costly_row` gives an operator's own row, if that has cycles.
fn carriers(graph: &Graph, costly_row: impl Fn(OpId) -> Option<usize>) -> Vec<Option<usize>> {
    let consumers = graph.consumers();
    let mut carriers = vec![None; graph.ops.len()];
    for (id, op) in graph.ops.iter().enumerate().rev() {
        let readers = op.outputs.iter().flat_map(|&output| &consumers[output]);
        carriers[id] = costly_row(id).or_else(|| common_value(readers.map(|&reader| carriers[reader])));
    }
    for (id, op) in graph.ops.iter().enumerate() {
        if carriers[id].is_none()
            && let Some(&input) = op.inputs.first()
            && consumers[input].len() == 1
            && let Some(writer) = graph.tensors[input].producer
        {
            carriers[id] = costly_row(writer);
        }
    }
    carriers
}

/// `None` without values, or if they differ.
fn common_value(mut values: impl Iterator<Item = Option<usize>>) -> Option<usize> {
    let first = values.next()?;
    if values.all(|other| other == first) { first } else { None }
}

/// ExecuTorch logs a kernel on the CPU by its instruction, and not by its node's name.
fn join_cpu_kernels(cost: &mut GraphCost, graphs: &[Graph]) {
    if cost.partition.is_some() || cost.unit != Unit::Nanoseconds {
        return;
    }
    let on_cpu: Vec<GraphId> = (0..graphs.len()).filter(|&index| graphs[index].level == Level::Cpu).collect();
    // No run names its method, so with several there is no telling whose instructions these are.
    let [index] = on_cpu[..] else { return };
    let graph = &graphs[index];
    let by_instruction: HashMap<u32, OpId> =
        graph.ops.iter().enumerate().filter_map(|(id, op)| Some((op.instruction?, id))).collect();
    for op in &mut cost.ops {
        if let Some(&id) = op.op_id.and_then(|instruction| by_instruction.get(&instruction)) {
            describe(op, OpPlace { graph: index, op: id }, &graph.ops[id]);
        }
    }
}

/// Gives `cost` what the model says of its operator.
fn describe(cost: &mut OpCost, place: OpPlace, op: &Op) {
    cost.graph_op = Some(place);
    cost.origin = op.origin.clone();
    if !op.kind.is_empty() {
        cost.kind = Some(op.kind.clone());
    }
}
