//! Graphs from several files that describe the same graph become one.

use foldhash::HashMap;
use qnnscope_core::model::{Role, Shape};

use super::names::{Index, Spelling, sanitise, undecorated};
use super::{Encoding, Graph, Level, Op, Tensor, TensorId};

/// A name that more graphs than this share says nothing about which of them is meant.
const MOST_SHARERS: usize = 64;

/// Takes each file's graphs. Two graphs of one file never merge, and neither do two compiled ones.
pub(crate) fn merge(mut files: Vec<Vec<Graph>>) -> Vec<Graph> {
    files.sort_by_key(|graphs| graphs.iter().map(|graph| graph.level).min());
    let mut merged: Vec<Graph> = Vec::new();
    for graphs in files {
        let partners = partners(&merged, &graphs);
        for (graph, partners) in graphs.into_iter().zip(partners) {
            partners.iter().for_each(|&partner| merged[partner].absorb(&graph));
            merged.extend(partners.is_empty().then_some(graph));
        }
    }
    merged
}

/// For each of `new`, the graphs of `known` that it describes.
fn partners(known: &[Graph], new: &[Graph]) -> Vec<Vec<usize>> {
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
    let mut pairs = Vec::new();
    for (id, graph) in new.iter().enumerate() {
        let mut scores = HashMap::<usize, usize>::default();
        for (key, mark) in marks(graph) {
            for (holder, theirs) in holders.get(&key).filter(|all| all.len() <= MOST_SHARERS).into_iter().flatten() {
                *scores.entry(*holder).or_default() += 1 + 2 * usize::from(mark == *theirs);
            }
        }
        for (partner, score) in scores.into_iter().filter(|&(partner, _)| may_join(&known[partner], graph)) {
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

fn differ<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
    a.is_some() && b.is_some() && a != b
}

fn may_join(known: &Graph, new: &Graph) -> bool {
    let same_ports = || {
        let same =
            |tensor: &Tensor| known.tensor_id(&tensor.name).is_some_and(|id| known.tensors[id].shape == tensor.shape);
        known.name == new.name && new.tensors.iter().all(same)
    };
    !differ(&known.method, &new.method)
        && !differ(&known.partition, &new.partition)
        && known.level != Level::Cpu
        && new.level != Level::Cpu
        && (new.level != Level::Compiled || same_ports())
}

impl Graph {
    /// Fills in what this graph lacks from another file's account of it.
    fn absorb(&mut self, other: &Self) {
        self.method = self.method.take().or_else(|| other.method.clone());
        self.partition = self.partition.or(other.partition);
        let adopts_ops = other.level != Level::Overrides && self.ops.iter().all(|op| op.outputs.is_empty());
        let mut twins = self.twins(other);
        for (theirs, twin) in other.tensors.iter().zip(&mut twins) {
            match *twin {
                Some(id) => self.tensors[id].absorb(theirs, other.level, self.level == Level::Source),
                None if adopts_ops && self.tensor_id(&theirs.name).is_none() => {
                    *self.entry(&theirs.name) = Tensor { producer: None, ..theirs.clone() };
                    *twin = self.tensor_id(&theirs.name);
                }
                None => {}
            }
        }
        if adopts_ops && self.ops.is_empty() {
            let ours = |ids: &[TensorId]| ids.iter().filter_map(|&id| twins[id]).collect();
            for op in &other.ops {
                self.add_op(Op { inputs: ours(&op.inputs), outputs: ours(&op.outputs), ..op.clone() });
            }
        } else {
            self.annotate_ops(other);
        }
    }

    /// For each of `other`'s tensors, ours. Closer spellings pair off first.
    pub(crate) fn twins(&self, other: &Self) -> Vec<Option<TensorId>> {
        let index = self.tensor_index();
        let elements = |tensor: &Tensor| tensor.shape?.elements();
        let mut twins = vec![None; other.tensors.len()];
        let mut taken = vec![false; self.tensors.len()];
        // Among QNN's own names a suffix marks another tensor, such as a transposed copy.
        let loose = (other.level >= Level::Source).then_some(Spelling::Undecorated);
        for spelling in [Spelling::Exact, Spelling::Sanitised].into_iter().chain(loose) {
            for (tensor, twin) in other.tensors.iter().zip(&mut twins).filter(|(_, twin)| twin.is_none()) {
                *twin = std::iter::once(&tensor.name).chain(&tensor.aliases).find_map(|name| {
                    match index.at(spelling, name) {
                        &[id] if !taken[id] && !differ(&elements(&self.tensors[id]), &elements(tensor)) => Some(id),
                        _ => None,
                    }
                });
                twin.iter().for_each(|&id| taken[id] = true);
            }
        }
        twins
    }

    fn annotate_ops(&mut self, other: &Self) {
        let index: Index<usize> = other.op_index();
        for op in &mut self.ops {
            let Some(theirs) = index.find(&op.name).map(|id| &other.ops[id]) else { continue };
            // A layout pass gives its Transposes the names that the source's own have.
            if other.level == Level::Source && op.is_copy() && !theirs.is_copy() {
                continue;
            }
            add_aliases(&op.name, &mut op.aliases, &theirs.name, &theirs.aliases);
            op.origin = op.origin.take().or_else(|| theirs.origin.clone());
            op.debug_handle = op.debug_handle.or(theirs.debug_handle);
            op.permutation = op.permutation.take().or_else(|| theirs.permutation.clone());
        }
    }
}

impl Tensor {
    fn absorb(&mut self, other: &Self, level: Level, is_source: bool) {
        add_aliases(&self.name, &mut self.aliases, &other.name, &other.aliases);
        // A tapped binary calls every layer an output.
        if level == Level::Converted {
            self.role = other.role;
        }
        if level == Level::Source
            && let (Some(ours), Some(source)) = (self.shape, other.shape)
        {
            self.to_source_order = self.to_source_order.take().or_else(|| order_between(&ours, &source));
        }
        // Overrides say what a float model's tensors will become.
        if level == Level::Overrides && self.data_type.is_some_and(|ours| ours.is_float()) && is_source {
            (self.data_type, self.data) = (other.data_type, None);
        }
        self.data_type = self.data_type.or(other.data_type);
        self.shape = self.shape.or(other.shape);
        self.to_source_order = self.to_source_order.take().or_else(|| other.to_source_order.clone());
        // A source model's weights are in another order, and its codes may be of another type.
        let same_codes = level < Level::Source || (self.data_type == other.data_type && self.shape == other.shape);
        if same_codes {
            self.data = self.data.take().or_else(|| other.data.clone());
        }
        let lacks_scales = matches!(self.encoding, Encoding::None | Encoding::Unknown(_));
        if lacks_scales && self.data_type == other.data_type && other.encoding != Encoding::None {
            self.encoding = if same_codes { other.encoding.clone() } else { other.encoding.clone().without_axis() };
        }
    }
}

fn add_aliases(own: &str, aliases: &mut Vec<String>, name: &String, more: &[String]) {
    let mut seen: foldhash::HashSet<String> = aliases.iter().cloned().chain([own.to_owned()]).collect();
    aliases.extend(std::iter::once(name).chain(more).filter(|&name| seen.insert(name.clone())).cloned());
}

/// The transpose from `ours` to `source`, where exactly one of "as is" and "channels last" fits.
fn order_between(ours: &[u32], source: &[u32]) -> Option<Vec<usize>> {
    let rank = ours.len();
    if rank < 3 {
        return None;
    }
    let as_is: Vec<usize> = (0..rank).collect();
    let channels_first: Vec<usize> = [0, rank - 1].into_iter().chain(1..rank - 1).collect();
    let fits = |order: &[usize]| order.iter().map(|&axis| &ours[axis]).eq(source);
    match (fits(&as_is), fits(&channels_first)) {
        (true, false) => Some(as_is),
        (false, true) => Some(channels_first),
        _ => None,
    }
}
