//! Gives profiled operators their types, origins and fusion partners, from the model's graph.

use foldhash::HashMap;

use super::{GraphCost, OpCost};
use crate::model::graph::{Graph, Level, Op, OpId, names};

pub(super) fn join(costs: &mut [GraphCost], graphs: &[Graph]) {
    let entries = graphs.iter().enumerate().flat_map(|(index, graph)| {
        let named = graph.ops.iter().filter(|_| graph.level != Level::Cpu);
        named.flat_map(|op| std::iter::once(&op.name).chain(&op.aliases)).map(move |name| (name, index))
    });
    let owners = names::Index::new(entries);
    let mut uses = vec![0; graphs.len()];
    for cost in costs {
        join_kernels(cost, graphs);
        if let Some((index, is_certain)) = best_match(cost, graphs, &owners, &uses) {
            uses[index] += 1;
            join_operators(cost, index, &graphs[index]);
            if is_certain && cost.name.is_empty() {
                cost.name = graphs[index].method.clone().unwrap_or_else(|| graphs[index].name.clone());
            }
        }
        cost.total_types();
    }
}

/// The graph that has the most of these operators, and whether no other has as many.
fn best_match(
    cost: &GraphCost,
    graphs: &[Graph],
    owners: &names::Index<usize>,
    uses: &[usize],
) -> Option<(usize, bool)> {
    let mut votes = HashMap::<usize, (usize, usize)>::default();
    for (spelling, found) in cost.ops.iter().filter_map(|op| owners.closest(&op.name)) {
        for &index in found {
            let (any, exact) = votes.entry(index).or_default();
            (*any, *exact) = (*any + 1, *exact + usize::from(spelling == names::Spelling::Exact));
        }
    }
    votes.retain(|&index, _| graphs[index].partition.zip(cost.partition).is_none_or(|(theirs, ours)| theirs == ours));
    let fit = |index: usize| (votes[&index], graphs[index].name == cost.name);
    let best = votes.keys().copied().max_by_key(|&index| (fit(index), std::cmp::Reverse((uses[index], index))))?;
    Some((best, votes.keys().filter(|&&index| fit(index) == fit(best)).count() == 1))
}

fn join_operators(cost: &mut GraphCost, index: usize, graph: &Graph) {
    let by_name = graph.op_index();
    let mut profiled: Vec<Option<usize>> = vec![None; graph.ops.len()];
    for (position, op) in cost.ops.iter_mut().enumerate() {
        match by_name.find(&op.name) {
            Some(id) => {
                op.adopt(index, id, &graph.ops[id]);
                profiled[id] = profiled[id].or(Some(position));
            }
            None if op.is_boundary() => op.kind = Some(op.name.clone()),
            None => {}
        }
    }
    let carriers = carriers(graph, |id| profiled[id].filter(|&position| !cost.ops[position].is_free()));
    for (id, position) in profiled.iter().enumerate().filter_map(|(id, position)| Some((id, (*position)?))) {
        // A reshape or a transpose that costs nothing was removed, and nothing carries its work.
        if cost.ops[position].is_free() && !graph.ops[id].is_copy() {
            cost.ops[position].fused_into = carriers[id].map(|carrier| cost.ops[carrier].name.clone());
        }
    }
}

/// For each operator, the profiled one that has its cycles. The last of a fused group gets them all,
/// so that is the first one downstream with any. Where branches lead to several, or the graph ends,
/// it is the one before.
fn carriers(graph: &Graph, costly: impl Fn(OpId) -> Option<usize>) -> Vec<Option<usize>> {
    let consumers = graph.consumers();
    let mut carriers = vec![None; graph.ops.len()];
    for (id, op) in graph.ops.iter().enumerate().rev() {
        let mut downstream = op.outputs.iter().flat_map(|&output| &consumers[output]).map(|&reader| carriers[reader]);
        let common = downstream.next().flatten().filter(|&first| downstream.all(|other| other == Some(first)));
        carriers[id] = costly(id).or(common);
    }
    for (id, op) in graph.ops.iter().enumerate() {
        let sole_writer = || {
            let input = *op.inputs.first().filter(|&&input| consumers[input].len() == 1)?;
            costly(graph.tensors[input].producer?)
        };
        carriers[id] = carriers[id].or_else(sole_writer);
    }
    carriers
}

/// ExecuTorch logs a kernel on the CPU by its instruction, and not by its node's name.
fn join_kernels(cost: &mut GraphCost, graphs: &[Graph]) {
    if cost.partition.is_some() {
        return;
    }
    let mut on_cpu = graphs.iter().enumerate().filter(|(_, graph)| graph.level == Level::Cpu);
    // No run names its method, so with several there is no telling whose instructions these are.
    let (Some((index, graph)), None) = (on_cpu.next(), on_cpu.next()) else { return };
    let by_instruction: HashMap<u32, OpId> =
        graph.ops.iter().enumerate().filter_map(|(id, op)| Some((op.instruction?, id))).collect();
    for op in cost.ops.iter_mut().filter(|_| cost.unit == qnnscope_core::model::Unit::Nanoseconds) {
        if let Some(&id) = op.op_id.and_then(|instruction| by_instruction.get(&instruction)) {
            op.adopt(index, id, &graph.ops[id]);
        }
    }
}

impl OpCost {
    fn adopt(&mut self, graph: usize, id: OpId, op: &Op) {
        self.graph_op = Some((graph, id));
        self.kind = Some(op.kind.clone()).filter(|kind| !kind.is_empty()).or(self.kind.take());
        self.origin = op.origin.clone();
    }
}
