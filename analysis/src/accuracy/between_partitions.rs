//! Follows values through the operators that run on the CPU, which no partition's graph has.
//!
//! A partition's input is then no input of the model: it inherits the error of the layers before it.

use foldhash::{HashMap, HashSet};

use super::link::Link;
use super::record::Record;
use super::subject::Subject;
use super::unmatched::{Reason, Unmatched};
use crate::model::graph::{Graph, TensorId};

/// Links each record that a partition takes from the CPU, or that only the CPU has, to the earlier records
/// that the whole model computes it from.
pub(super) fn link(records: &mut [Record], whole_model: Option<&Graph>) {
    let Some(source) = whole_model else { return };
    let by_name = source.tensor_index();
    let mut earlier = HashMap::<TensorId, usize>::default();
    for (id, record) in records.iter_mut().enumerate() {
        let Some(tensor) = by_name.find(&record.pair.reference_name) else { continue };
        let comes_from_outside = record.link.is_input || record.pair.place.is_none();
        if comes_from_outside && !is_copy_of_an_input(source, tensor) {
            trace_back(&mut record.link, source, tensor, &earlier);
        }
        earlier.insert(tensor, id);
    }
}

/// A tensor that one of `cpu_operators` writes is in no partition for that reason, and was not folded away.
pub(crate) fn mark_computed_on_the_cpu(unmatched: &mut [Unmatched], subject: &Subject, cpu_operators: &[&str]) {
    let Some(source) = &subject.whole_model else { return };
    if cpu_operators.is_empty() {
        return;
    }
    let cpu_operators: HashSet<&str> = cpu_operators.iter().copied().collect();
    let by_name = source.tensor_index();
    for tensor in unmatched.iter_mut().filter(|tensor| matches!(tensor.reason, Reason::NotInGraph)) {
        let producer = by_name.find(&tensor.name).and_then(|id| source.producer(id));
        if producer.is_some_and(|op| cpu_operators.contains(op.name.as_str())) {
            tensor.reason = Reason::OnTheCpu;
        }
    }
}

fn is_copy_of_an_input(source: &Graph, mut tensor: TensorId) -> bool {
    while let Some(op) = source.tensors[tensor].producer.map(|op| &source.ops[op]) {
        match op.inputs.first() {
            Some(&input) if op.is_copy() => tensor = input,
            _ => return false,
        }
    }
    true
}

fn trace_back(link: &mut Link, source: &Graph, start: TensorId, earlier: &HashMap<TensorId, usize>) {
    let mut parents = Vec::new();
    // The nearest first, and without copies.
    let mut operators = Vec::new();
    let mut seen = HashSet::default();
    let mut pending = vec![start];
    while let Some(tensor) = pending.pop() {
        if let Some(&record) = earlier.get(&tensor) {
            parents.push(record);
        } else if let Some(id) = source.tensors[tensor].producer.filter(|&id| seen.insert(id)) {
            let op = &source.ops[id];
            pending.extend(&op.inputs);
            if !op.is_copy() {
                operators.push(op);
            }
        }
    }
    parents.sort_unstable();
    parents.dedup();

    link.is_input = false;
    link.is_from_outside = true;
    link.parents = parents;
    link.next_better = None;
    link.is_copy = operators.is_empty();
    link.after_gap = operators.len() > 1;
    link.after_weights = operators.iter().any(|op| source.has_weights(op));
    if let Some(op) = operators.first() {
        link.is_bounded = op.class.has_fixed_range();
    }
}
