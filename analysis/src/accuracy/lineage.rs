//! Says which compared tensors each one is computed from, stepping over those that were not saved
//! and over the copies that a converter inserts.

use foldhash::HashMap;
use qnnscope_core::model::Role;

use super::link::Link;
use super::record::Record;
use crate::lists::{places_in, rearrange};
use crate::model::graph::names::{Index, Spelling};
use crate::model::graph::{Graph, GraphId, Op, OpId, OpPlace, TensorId};

/// Bounds the work where many branches meet with nothing saved between them.
const MOST_PARENTS: usize = 16;

/// A record, and the tensor of a graph that it is of.
#[derive(Clone, Copy)]
struct Saved {
    record: usize,
    tensor: TensorId,
}

/// What records are sorted by. An earlier field decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    graph: GraphId,
    producer: Option<OpId>,
    is_no_input: bool,
    tensor: TensorId,
}

/// Fills in each record's link, and puts the records in the graphs' order.
pub(super) fn link(mut records: Vec<Record>, graphs: &[Graph], is_dump: bool) -> Vec<Record> {
    let mut by_graph = vec![Vec::new(); graphs.len()];
    for (id, record) in records.iter().enumerate() {
        if let Some(place) = record.pair.place {
            by_graph[place.graph].push(Saved { record: id, tensor: place.tensor });
        }
    }
    let by_name = Index::new(records.iter().enumerate().map(|(id, record)| (record.name(), id)));
    let mut positions = vec![None; records.len()];
    for (graph_id, graph) in graphs.iter().enumerate() {
        let flow = Flow::trace(graph_id, graph, &by_graph[graph_id], &records, &by_name);
        for &saved in &by_graph[graph_id] {
            let link = flow.link(saved, &records);
            let producer = graph.tensors[flow.roots.of[&saved.record]].producer;
            positions[saved.record] =
                Some(Position { graph: graph_id, producer, is_no_input: !link.is_input, tensor: saved.tensor });
            *records[saved.record].link = link;
        }
    }
    for record in &mut records {
        let may_be_output = record.pair.place.is_none_or(|place| place.get(graphs).role == Role::Output);
        record.link.is_output = may_be_output && !is_dump && !record.pair.renamed;
    }
    put_in_order(&mut records, &positions);
    link_by_score(&mut records);
    records
}

/// A saved copy stands for the unsaved tensors that it was copied from.
struct Roots {
    record_at: HashMap<TensorId, usize>,
    /// For each record, the earliest tensor that it stands for.
    of: HashMap<usize, TensorId>,
}

impl Roots {
    fn claim(graph: &Graph, saved: &[Saved], records: &[Record]) -> Self {
        let mut roots = Self {
            record_at: saved.iter().map(|saved| (saved.tensor, saved.record)).collect(),
            of: saved.iter().map(|saved| (saved.record, saved.tensor)).collect(),
        };
        // Where several copies share a source, the one that bears its name comes first.
        for saved in saved {
            roots.claim_sources(graph, saved.record, Some(records[saved.record].name()));
        }
        for saved in saved {
            roots.claim_sources(graph, saved.record, None);
        }
        roots
    }

    /// Goes back through copies for as long as their sources are unclaimed, and have this name if one is given.
    fn claim_sources(&mut self, graph: &Graph, record: usize, name: Option<&str>) {
        while let Some(op) = graph.producer(self.of[&record])
            && op.class.is_copy()
            && let Some(&source) = op.inputs.first()
            && !self.record_at.contains_key(&source)
            && name.is_none_or(|name| Spelling::Undecorated.same(&graph.tensors[source].name, name))
        {
            self.record_at.insert(source, record);
            self.of.insert(record, source);
        }
    }
}

/// What flows into a tensor.
#[derive(Debug, Clone, Default)]
struct Upstream {
    records: Vec<usize>,
    weights: bool,
    gap: bool,
    transposed_input: bool,
}

/// The flow of values through one graph.
struct Flow<'a> {
    graph_id: GraphId,
    graph: &'a Graph,
    roots: Roots,
    consumers: Vec<Vec<OpId>>,
    /// For each tensor.
    upstream: Vec<Upstream>,
}

impl<'a> Flow<'a> {
    /// `by_name` finds the record of a graph input that another partition wrote.
    fn trace(graph_id: GraphId, graph: &'a Graph, saved: &[Saved], records: &[Record], by_name: &Index<usize>) -> Self {
        let roots = Roots::claim(graph, saved, records);
        let mut flow = Self { graph_id, graph, roots, consumers: graph.consumers(), upstream: Vec::new() };
        flow.upstream = (0..graph.tensors.len()).map(|tensor| flow.start(tensor, by_name)).collect();
        for op in &graph.ops {
            let mut joined = flow.join(op);
            joined.weights |= graph.has_weights(op);
            joined.gap |= !op.class.is_copy() && op.inputs.iter().any(|&input| flow.follows_an_input(input));
            for output in &op.outputs {
                if !flow.roots.record_at.contains_key(output) {
                    flow.upstream[*output] = joined.clone();
                }
            }
        }
        flow
    }

    /// What a tensor carries before any operator is followed.
    fn start(&self, id: TensorId, by_name: &Index<usize>) -> Upstream {
        let tensor = &self.graph.tensors[id];
        let mut upstream = Upstream::default();
        if let Some(&record) = self.roots.record_at.get(&id) {
            upstream.records.push(record);
        } else if tensor.role == Role::Input {
            match by_name.find(&tensor.name) {
                Some(record) => upstream.records.push(record),
                None => upstream.transposed_input = tensor.to_source_order.is_some_and(|order| !order.is_identity()),
            }
        }
        upstream
    }

    /// Otherwise it is computed from constants alone.
    fn follows_an_input(&self, tensor: TensorId) -> bool {
        let upstream = &self.upstream[tensor];
        !upstream.records.is_empty() || upstream.gap || self.graph.tensors[tensor].role == Role::Input
    }

    fn join(&self, op: &Op) -> Upstream {
        let mut joined = Upstream::default();
        for input in op.inputs.iter().map(|&input| &self.upstream[input]) {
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

    fn link(&self, saved: Saved, records: &[Record]) -> Link {
        let graph = self.graph;
        let readers = &self.consumers[saved.tensor];
        let feeds_relu = !readers.is_empty() && readers.iter().all(|&op| self.is_relu(&graph.ops[op], records));
        let root = &graph.tensors[self.roots.of[&saved.record]];
        let Some(producer) = root.producer else {
            return Link { is_input: root.role == Role::Input, feeds_relu, ..Link::default() };
        };
        let op = &graph.ops[producer];
        let from = self.join(op);
        // In a chain of nothing but copies, the last is the user's and the others were inserted.
        let shown = match graph.tensors[saved.tensor].producer {
            Some(last) if op.class.is_copy() => last,
            _ => producer,
        };
        Link {
            op: Some(OpPlace { graph: self.graph_id, op: shown }),
            origin: graph.ops[shown].origin.clone(),
            is_copy: op.class.only_selects() && !from.gap,
            is_bounded: op.class.has_fixed_range(),
            after_weights: from.weights || graph.has_weights(op),
            after_gap: from.gap,
            after_transposed_input: from.transposed_input,
            parents: from.records,
            feeds_relu,
            ..Link::default()
        }
    }

    /// Where the file does not say which activation it is, the reference of its result does: a Relu's lowest
    /// value is zero. If that was not compared, it is taken for the one that quantizers fold into a range.
    fn is_relu(&self, op: &Op, records: &[Record]) -> bool {
        if op.class.is_relu() {
            return true;
        }
        let result = op.outputs.first().and_then(|output| self.roots.record_at.get(output));
        op.class.may_be_relu() && result.is_none_or(|&record| records[record].sums.reference_min == 0.0)
    }
}

/// Records that no graph places come last, in the order that they came in.
fn put_in_order(records: &mut [Record], positions: &[Option<Position>]) {
    let mut order: Vec<usize> = (0..records.len()).collect();
    order.sort_by_key(|&id| (positions[id].is_none(), positions[id]));
    let new_ids = places_in(&order);
    for (record, &id) in records.iter_mut().zip(&new_ids) {
        for parent in &mut record.link.parents {
            *parent = new_ids[*parent];
        }
        record.link.parents.retain(|&parent| parent < id);
    }
    rearrange(records, new_ids);
}

/// Noise grows with depth, so where no edges are known the next better tensor stands in for a parent.
fn link_by_score(records: &mut [Record]) {
    let mut best_first: Vec<usize> = (0..records.len()).collect();
    best_first.sort_by(|&a, &b| records[a].noise().total_cmp(&records[b].noise()));
    for neighbours in best_first.windows(2) {
        let link = &mut records[neighbours[1]].link;
        if !link.is_traced() {
            link.next_better = Some(neighbours[0]);
        }
    }
}
