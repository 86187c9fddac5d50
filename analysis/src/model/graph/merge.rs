//! Graphs from several files that describe the same graph become one.

use qnnscope_core::model::{Permutation, Role};

use super::encoding::Encoding;
use super::id::TensorId;
use super::key::differ;
use super::names::Spelling;
use super::op::Op;
use super::pairing::partners;
use super::structure::{Graph, Level};
use super::tensor::Tensor;

/// Takes each file's graphs. Two graphs of one file never merge.
pub fn merge(mut files: Vec<Vec<Graph>>) -> Vec<Graph> {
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

impl Graph {
    /// Fills in what this graph lacks from another file's account of it.
    fn absorb(&mut self, other: &Self) {
        self.method = self.method.take().or_else(|| other.method.clone());
        self.partition = self.partition.or(other.partition);
        let twins = self.twins(other);
        for (theirs, id) in other.tensors.iter().zip(&twins).filter_map(|(theirs, twin)| Some((theirs, (*twin)?))) {
            self.tensors[id].absorb(theirs, other.level, self.level == Level::Source);
        }
        if !self.ops.is_empty() {
            return self.annotate_ops(other);
        }
        self.adopt_ops(other, twins);
    }

    fn adopt_ops(&mut self, other: &Self, mut twins: Vec<Option<TensorId>>) {
        for op in self.share_of(other, &twins) {
            let mut ours = |id: &TensorId| {
                *twins[*id].get_or_insert_with(|| {
                    let theirs = &other.tensors[*id];
                    let mut name = theirs.name.clone();
                    // A namesake of another size is another tensor.
                    while self.tensor_id(&name).is_some() {
                        name.push('\'');
                    }
                    let tensor = Tensor { name: name.clone(), producer: None, ..theirs.clone() };
                    *self.entry(&name) = tensor;
                    self.tensors.len() - 1
                })
            };
            let (inputs, outputs) =
                (op.inputs.iter().map(&mut ours).collect(), op.outputs.iter().map(&mut ours).collect());
            self.add_op(Op { inputs, outputs, ..op.clone() });
        }
    }

    /// The operators of `other` that belong to this graph. Of a whole source model, those are the
    /// ones between this partition's inputs and its outputs.
    fn share_of<'a>(&self, other: &'a Self, twins: &[Option<TensorId>]) -> Vec<&'a Op> {
        let is_input = |id: TensorId| twins[id].map(|twin| self.tensors[twin].role == Role::Input);
        let mut is_needed: Vec<bool> = (0..twins.len()).map(|id| is_input(id) == Some(false)).collect();
        if other.level != Level::Source || other.partition.is_some() || !is_needed.contains(&true) {
            return other.ops.iter().collect();
        }
        let mut share = Vec::new();
        for op in other.ops.iter().rev() {
            if op.outputs.iter().any(|&output| is_needed[output]) {
                op.inputs.iter().for_each(|&input| is_needed[input] = is_input(input) != Some(true));
                share.push(op);
            }
        }
        share.reverse();
        share
    }

    /// For each of `other`'s tensors, ours. Namesakes pair off first, then aliases, then looser spellings.
    pub fn twins(&self, other: &Self) -> Vec<Option<TensorId>> {
        let index = self.tensor_index();
        let elements = |tensor: &Tensor| tensor.shape?.elements();
        let may_be = |id: TensorId, tensor: &Tensor| !differ(elements(&self.tensors[id]), elements(tensor));
        let namesake = |tensor: &Tensor| self.tensor_id(&tensor.name).filter(|&id| may_be(id, tensor));
        let mut twins: Vec<_> = other.tensors.iter().map(namesake).collect();
        let mut taken = vec![false; self.tensors.len()];
        twins.iter().flatten().for_each(|&id| taken[id] = true);
        // Among QNN's own names a suffix marks another tensor, such as a transposed copy.
        let loose = (other.level >= Level::Source).then_some(Spelling::Undecorated);
        for spelling in [Spelling::Exact, Spelling::Sanitised].into_iter().chain(loose) {
            for (tensor, twin) in other.tensors.iter().zip(&mut twins).filter(|(_, twin)| twin.is_none()) {
                *twin = std::iter::once(&tensor.name).chain(&tensor.aliases).find_map(|name| {
                    match index.at(spelling, name) {
                        &[id] if !taken[id] && may_be(id, tensor) => Some(id),
                        _ => None,
                    }
                });
                twin.iter().for_each(|&id| taken[id] = true);
            }
        }
        twins
    }

    fn annotate_ops(&mut self, other: &Self) {
        let index = other.op_index();
        for op in &mut self.ops {
            let Some(theirs) = index.find(&op.name).map(|id| &other.ops[id]) else { continue };
            // A layout pass gives its Transposes the names that the source's own have.
            if other.level == Level::Source && op.is_copy() && !theirs.is_copy() {
                continue;
            }
            add_aliases(&op.name, &mut op.aliases, &theirs.name, &theirs.aliases);
            op.origin = op.origin.take().or_else(|| theirs.origin.clone());
            op.debug_handle = op.debug_handle.or(theirs.debug_handle);
            op.permutation = op.permutation.or(theirs.permutation);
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
            self.to_source_order = self.to_source_order.or_else(|| Permutation::evident_between(&ours, &source));
        }
        // Overrides, or a quantized copy, say what a float model's tensors will become.
        let is_retyped = level == Level::Overrides || other.encoding != Encoding::None;
        if is_source && is_retyped && self.data_type.is_some_and(|ours| ours.is_float()) {
            (self.data_type, self.data) = (other.data_type, None);
        }
        self.data_type = self.data_type.or(other.data_type);
        self.shape = self.shape.or(other.shape);
        self.to_source_order = self.to_source_order.or(other.to_source_order);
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
