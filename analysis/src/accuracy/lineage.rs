//! Says which compared tensors each one is computed from, stepping over those that were not saved
//! and over the copies that a converter inserts.

use qnnscope_core::model::Role;

use super::Record;
use super::places::Place;
use crate::model::graph::names::{Index, Spelling};
use crate::model::graph::{Graph, Op, OpId, Origin, TensorId};

/// Bounds the work where many branches meet with nothing saved between them.
const MOST_PARENTS: usize = 16;

/// A record's place in the flow of values.
#[derive(Debug, Clone, Default)]
pub struct Link {
    /// The graph, and the operator that does its arithmetic. `None` where no edges are known.
    pub op: Option<(usize, OpId)>,
    pub op_kind: String,
    pub origin: Option<Origin>,
    /// The nearest earlier records that it is computed from.
    pub(super) parents: Vec<usize>,
    /// Where no edges are known: the record whose score is next above its own.
    pub(super) next_better: Option<usize>,
    /// It is the model's input, or a copy of it.
    pub is_input: bool,
    /// The CPU or another partition computed it, from its parents.
    pub(super) is_from_outside: bool,
    /// It is read by the application, under the name that the reference has.
    pub(super) is_output: bool,
    /// It holds its parent's values, or a choice among them.
    pub(super) is_copy: bool,
    /// An operator with weights lies between it and its parents.
    pub(super) after_weights: bool,
    /// Operators that were not compared lie between it and its parents.
    pub(super) after_gap: bool,
    /// It comes straight from an input that the converter transposed.
    pub(super) after_transposed_input: bool,
    /// Only a Relu reads it, so what its range cuts off below 0 is never missed.
    pub(super) feeds_relu: bool,
}

impl Link {
    pub(super) fn is_traced(&self) -> bool {
        self.op.is_some() || self.is_input || self.is_from_outside
    }

    pub(super) fn is_kind(&self, kinds: &[&str]) -> bool {
        is_kind(&self.op_kind, kinds)
    }
}

/// Converters spell types their own ways: `Softmax`, `aten._softmax`, `PoolMax2d`.
fn is_kind(kind: &str, kinds: &[&str]) -> bool {
    let kind = kind.to_ascii_lowercase();
    kinds.iter().any(|part| kind.contains(part))
}

fn only_selects(op: &Op) -> bool {
    op.is_copy()
        || is_kind(
            &op.kind,
            &["poolmax", "maxpool", "max_pool", "concat", "slice", "split", "resize", "view_copy", "permute_copy"],
        )
}

fn has_weights(graph: &Graph, op: &Op) -> bool {
    let has_constant = op.inputs.iter().any(|&input| graph.tensors[input].role == Role::Constant);
    is_kind(&op.kind, &["conv1d", "conv2d", "conv3d", "convolution", "fullyconnected", "linear", "gemm", "norm"])
        && !op.is_copy()
        || (has_constant && is_kind(&op.kind, &["conv", "matmul", "mul", "gather", "prelu", "binary"]) && !op.is_copy())
}

/// What flows into a tensor.
#[derive(Debug, Clone, Default)]
struct Upstream {
    records: Vec<usize>,
    weights: bool,
    gap: bool,
    transposed_input: bool,
}

/// Fills in each record's link, and puts the records in the graphs' order.
pub(super) fn link(mut records: Vec<Record>, graphs: &[Graph], is_dump: bool) -> Vec<Record> {
    let mut by_graph = vec![Vec::new(); graphs.len()];
    for (id, record) in records.iter().enumerate() {
        if let Some((graph, tensor)) = record.pair.place {
            by_graph[graph].push((id, tensor));
        }
    }
    let by_name = Index::new(records.iter().enumerate().map(|(id, record)| (record.name(), id)));
    let mut position = vec![None; records.len()];
    for (g, graph) in graphs.iter().enumerate() {
        let roots = Roots::claim(graph, &by_graph[g], &records);
        let upstream = flow(graph, &roots, |tensor| by_name.find(&graph.tensors[tensor].name));
        let consumers = graph.consumers();
        for &(id, tensor) in &by_graph[g] {
            let root = roots.of[&id];
            records[id].link = describe((g, root), tensor, graph, &upstream);
            let (link, read) = (&mut records[id].link, &consumers[tensor]);
            link.feeds_relu = !read.is_empty()
                && read.iter().all(|&op| is_kind(&graph.ops[op].kind, &["relu", "neuron", "clip", "hardtanh"]));
            let is_output = graph.tensors[tensor].role == Role::Output && !is_dump;
            records[id].link.is_output = is_output && !records[id].pair.renamed;
            position[id] = Some((g, graph.tensors[root].producer, !records[id].link.is_input, tensor));
        }
    }
    for record in records.iter_mut().filter(|record| record.pair.place.is_none()) {
        record.link.is_output = !is_dump && !record.pair.renamed;
    }
    let mut records = in_order(records, &position);
    let mut ladder: Vec<usize> = (0..records.len()).collect();
    ladder.sort_by(|&a, &b| records[a].noise().total_cmp(&records[b].noise()));
    for step in ladder.windows(2) {
        records[step[1]].link.next_better = Some(step[0]).filter(|_| !records[step[1]].link.is_traced());
    }
    records
}

/// A saved copy stands for the unsaved tensors that it was copied from.
struct Roots {
    record_at: foldhash::HashMap<TensorId, usize>,
    /// For each record, the earliest tensor that it stands for.
    of: foldhash::HashMap<usize, TensorId>,
}

impl Roots {
    fn claim(graph: &Graph, saved: &[(usize, TensorId)], records: &[Record]) -> Self {
        let mut roots = Self {
            record_at: saved.iter().map(|&(id, tensor)| (tensor, id)).collect(),
            of: saved.iter().copied().collect(),
        };
        let source = |tensor: TensorId| {
            Some(&graph.ops[graph.tensors[tensor].producer?]).filter(|op| op.is_copy())?.inputs.first().copied()
        };
        // Where several copies share a source, the one that bears its name comes first.
        for by_name in [true, false] {
            for &(id, _) in saved {
                let is_named =
                    |tensor: TensorId| Spelling::Undecorated.same(&graph.tensors[tensor].name, records[id].name());
                while let Some(from) = source(roots.of[&id])
                    .filter(|&from| !roots.record_at.contains_key(&from) && (!by_name || is_named(from)))
                {
                    roots.record_at.insert(from, id);
                    roots.of.insert(id, from);
                }
            }
        }
        roots
    }
}

/// `elsewhere` finds the record of a graph input that another partition wrote.
fn flow(graph: &Graph, roots: &Roots, elsewhere: impl Fn(TensorId) -> Option<usize>) -> Vec<Upstream> {
    let saved = |id: usize| Upstream { records: vec![id], ..Upstream::default() };
    let start = |(t, tensor): (TensorId, &crate::model::graph::Tensor)| match roots.record_at.get(&t) {
        Some(&id) => saved(id),
        None if tensor.role == Role::Input => elsewhere(t).map(saved).unwrap_or(Upstream {
            transposed_input: tensor.to_source_order.is_some_and(|order| !order.is_identity()),
            ..Upstream::default()
        }),
        None => Upstream::default(),
    };
    let mut upstream: Vec<Upstream> = graph.tensors.iter().enumerate().map(start).collect();
    for op in &graph.ops {
        let mut joined = join(op, &upstream);
        joined.weights |= has_weights(graph, op);
        joined.gap |= !op.is_copy()
            && op.inputs.iter().any(|&input| {
                !upstream[input].records.is_empty() || upstream[input].gap || graph.tensors[input].role == Role::Input
            });
        for &output in op.outputs.iter().filter(|output| !roots.record_at.contains_key(output)) {
            upstream[output] = joined.clone();
        }
    }
    upstream
}

fn join(op: &Op, upstream: &[Upstream]) -> Upstream {
    let mut joined = Upstream::default();
    for input in op.inputs.iter().map(|&input| &upstream[input]) {
        joined.records.extend(&input.records);
        joined.weights |= input.weights;
        joined.gap |= input.gap;
        joined.transposed_input |= input.transposed_input;
    }
    joined.records.sort_unstable();
    joined.records.dedup();
    joined.records.truncate(MOST_PARENTS);
    joined
}

fn describe((g, root): Place, saved: TensorId, graph: &Graph, upstream: &[Upstream]) -> Link {
    let Some(id) = graph.tensors[root].producer else {
        return Link { is_input: graph.tensors[root].role == Role::Input, ..Link::default() };
    };
    let (op, from) = (&graph.ops[id], join(&graph.ops[id], upstream));
    // In a chain of nothing but copies, the last is the user's and the others were inserted.
    let shown = graph.tensors[saved].producer.filter(|_| op.is_copy()).unwrap_or(id);
    Link {
        op: Some((g, shown)),
        op_kind: graph.ops[shown].kind.clone(),
        origin: graph.ops[shown].origin.clone(),
        is_copy: only_selects(op) && !from.gap,
        after_weights: from.weights || has_weights(graph, op),
        after_gap: from.gap,
        after_transposed_input: from.transposed_input,
        parents: from.records,
        ..Link::default()
    }
}

/// Records that no graph places come last, in the order that they came in.
fn in_order<P: Ord + Copy>(records: Vec<Record>, position: &[Option<P>]) -> Vec<Record> {
    let mut numbered: Vec<(usize, Record)> = records.into_iter().enumerate().collect();
    numbered.sort_by_key(|(id, _)| (position[*id].is_none(), position[*id]));
    let mut new_id = vec![0; numbered.len()];
    numbered.iter().enumerate().for_each(|(new, (old, _))| new_id[*old] = new);
    let renumber = |(new, (_, mut record)): (usize, (usize, Record))| {
        record.link.parents =
            record.link.parents.iter().map(|&parent| new_id[parent]).filter(|&parent| parent < new).collect();
        record
    };
    numbered.into_iter().enumerate().map(renumber).collect()
}
