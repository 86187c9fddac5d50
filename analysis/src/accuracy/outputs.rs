//! Which of the compared tensors are the model's own outputs: what an application gets, from end to end.

use qnnscope_core::model::Role;

use super::record::Record;
use crate::model::graph::names::Index;
use crate::model::graph::{Graph, OpId, Tensor, TensorId};

/// One output of the whole model.
#[derive(Debug, Clone)]
pub struct Output {
    /// The model's name for it.
    pub name: String,
    /// An index into the records.
    pub record: usize,
}

/// Those that were compared.
pub(super) fn find(records: &[Record], whole_model: Option<&Graph>, graphs: &[Graph]) -> Vec<Output> {
    let Some(whole_model) = whole_model else { return of_the_only_graph(records, graphs) };
    let by_reference = Index::new(records.iter().map(|record| &record.pair.reference_name).zip(0..));
    let mut outputs = Vec::new();
    for Tensor { name, .. } in whole_model.tensors.iter().filter(|tensor| tensor.role == Role::Output) {
        let Some((_, copies)) = by_reference.closest(name) else { continue };
        // Its codes before the last Dequantize have the same reference, but they come from a tapped binary.
        let is_the_output_itself = |&id: &usize| (!records[id].pair.renamed, records[id].pair.role == Role::Output);
        if let Some(record) = copies.iter().copied().max_by_key(is_the_output_itself) {
            outputs.push(Output { name: name.clone(), record });
        }
    }
    outputs
}

/// Of several partitions, nothing tells which outputs only go on to the CPU. And a tapped graph calls every layer
/// an output, so here only those count that nothing more is computed from.
fn of_the_only_graph(records: &[Record], graphs: &[Graph]) -> Vec<Output> {
    let [graph] = graphs else { return Vec::new() };
    let readers = graph.consumers();
    let mut outputs = Vec::new();
    for (id, record) in records.iter().enumerate() {
        let Some(place) = record.pair.place else { continue };
        if record.pair.role == Role::Output && ends_the_graph(graph, &readers, place.tensor) {
            outputs.push(Output { name: record.pair.reference_name.clone(), record: id });
        }
    }
    outputs
}

/// Whether no operator reads it, or the tensor that it is a transposed or dequantized copy of.
fn ends_the_graph(graph: &Graph, readers: &[Vec<OpId>], mut tensor: TensorId) -> bool {
    if !readers[tensor].is_empty() {
        return false;
    }
    while let Some(op) = graph.tensors[tensor].producer.map(|op| &graph.ops[op])
        && op.is_copy()
        && let Some(&source) = op.inputs.first()
    {
        if readers[source].len() > 1 {
            return false;
        }
        tensor = source;
    }
    true
}
