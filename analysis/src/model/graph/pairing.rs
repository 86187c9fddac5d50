//! Which graph of one file is which of another's. Names of graphs repeat, so their contents decide.

use foldhash::HashMap;
use qnnscope_core::model::{Role, Shape};

use super::id::TensorId;
use super::key::differ;
use super::names::{Index, Spelling, sanitise, undecorated};
use super::structure::{Graph, Level};
use super::tensor::Tensor;

/// A name that more graphs than this share says nothing about which of them is meant.
const MOST_SHARERS: usize = 64;

/// For each of `new`, the graphs of `known` that it describes.
pub(super) fn partners(known: &[Graph], new: &[Graph]) -> Vec<Vec<usize>> {
    let mut partners = vec![Vec::new(); new.len()];
    if known.is_empty() {
        return partners;
    }
    let mut pairs = likeness(known, new);
    pairs.sort_by_key(|&(score, new, known)| (std::cmp::Reverse(score), new, known));
    let mut taken = vec![false; known.len()];
    for (_, id, partner) in pairs {
        // A whole source model, or its encodings, covers every partition that was made from it.
        let covers_many = new[id].level >= Level::Source && new[id].partition.is_none();
        if !taken[partner] && (covers_many || partners[id].is_empty()) {
            taken[partner] = true;
            partners[id].push(partner);
        }
    }
    partners
}

/// `(score, new, known)` for each pair that may be one graph.
fn likeness(known: &[Graph], new: &[Graph]) -> Vec<(usize, usize, usize)> {
    let mut holders = HashMap::<String, Vec<(usize, Mark)>>::default();
    for (id, graph) in known.iter().enumerate() {
        for (key, mark) in marks(graph) {
            holders.entry(key).or_default().push((id, mark));
        }
    }
    let indexes: Vec<_> = known.iter().map(Graph::tensor_index).collect();
    let mut pairs = Vec::new();
    for (id, graph) in new.iter().enumerate() {
        let mut scores = HashMap::<usize, usize>::default();
        for (key, mark) in marks(graph) {
            for (holder, theirs) in holders.get(&key).filter(|all| all.len() <= MOST_SHARERS).into_iter().flatten() {
                *scores.entry(*holder).or_default() += 1 + 2 * usize::from(mark == *theirs);
            }
        }
        for (partner, score) in
            scores.into_iter().filter(|&(partner, _)| may_join(&known[partner], &indexes[partner], graph))
        {
            pairs.push((score + usize::from(known[partner].name == graph.name), id, partner));
        }
    }
    pairs
}

/// Tells apart graphs that use the same names, as a partition's output and the next one's input do.
type Mark = Option<(Role, Option<Shape>)>;

fn marks(graph: &Graph) -> impl Iterator<Item = (String, Mark)> {
    let key = |name: &str| sanitise(undecorated(name));
    let tensors = graph.tensors.iter().map(move |tensor| (key(&tensor.name), Some((tensor.role, tensor.shape))));
    let ops = graph.ops.iter().map(move |op| (format!("op {}", key(&op.name)), None));
    let place = graph.method.iter().zip(graph.partition).map(|(method, number)| (format!("{method} {number}"), None));
    let name = (graph.level <= Level::Traced).then(|| (format!("graph {}", graph.name), None));
    tensors.chain(ops).chain(place).chain(name).collect::<HashMap<_, _>>().into_iter()
}

fn may_join(known: &Graph, index: &Index<TensorId>, new: &Graph) -> bool {
    let twin = |tensor: &Tensor| index.at(Spelling::Sanitised, &tensor.name).first().map(|&id| &known.tensors[id]);
    let is_shared = |tensor: &Tensor| twin(tensor).is_some_and(|twin| !differ(twin.shape, tensor.shape));
    // Neighbouring partitions share one side, and a model's variants differ in shape.
    let shares = |role| {
        let mut ports = new.tensors.iter().filter(|tensor| tensor.role == role).peekable();
        ports.peek().is_none() || ports.any(is_shared)
    };
    let agrees = || match new.level {
        Level::Compiled => known.name == new.name && new.tensors.iter().all(is_shared),
        Level::Converted => shares(Role::Input) && shares(Role::Output),
        level => level != Level::Cpu,
    };
    known.key().may_be(new.key()) && known.level != Level::Cpu && agrees()
}
