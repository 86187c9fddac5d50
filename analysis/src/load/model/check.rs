//! What every graph goes through once it is read, so that no analysis need doubt it.

use std::path::Path;

use qnnscope_core::limits::{MAX_NAME_BYTES, MAX_OPERATORS, MAX_RANK, at_most};
use qnnscope_core::model::{Permutation, Shape};

use crate::error::{Error, InFile, Result};
use crate::model::graph::{Encoding, Granularity, Graph, Unordered};

/// After this the graph is within the limits, every axis that it names exists, and its operators are in order.
pub(super) fn check_and_sort(graph: &mut Graph, path: &Path) -> Result<()> {
    at_most(graph.ops.len(), MAX_OPERATORS, "the number of operators").in_file(path)?;
    at_most(longest_name(graph), MAX_NAME_BYTES, "the length of a name").in_file(path)?;
    drop_impossible_axes(graph);
    let why = match graph.sort() {
        Ok(()) => return Ok(()),
        Err(Unordered::WrittenTwice { tensor }) => format!("two operators write the tensor {tensor}"),
        Err(Unordered::Cycle { operator }) => format!("the graph has a cycle, which holds up the operator {operator}"),
    };
    Err(Error::file(path, why).next("Export the model again; QNN runs no such graph."))
}

fn longest_name(graph: &Graph) -> usize {
    let of_tensors = graph.tensors.iter().flat_map(|tensor| tensor.names());
    let of_ops = graph.ops.iter().flat_map(|op| op.names().chain([&op.kind]));
    of_tensors.chain(of_ops).map(String::len).fold(graph.name.len(), usize::max)
}

fn drop_impossible_axes(graph: &mut Graph) {
    for op in &mut graph.ops {
        let shape = op.inputs.first().and_then(|&input| graph.tensors[input].shape);
        drop_unless_of_rank(&mut op.permutation, shape);
    }
    for tensor in &mut graph.tensors {
        drop_unless_of_rank(&mut tensor.to_source_order, tensor.shape);
        let rank = tensor.shape.map_or(MAX_RANK, |shape| shape.len());
        if let Encoding::PerChannel { axis, .. } | Encoding::PerBlock { axis, .. } | Encoding::Lpbq { axis, .. } =
            &mut tensor.encoding
            && axis.is_some_and(|axis| axis >= rank)
        {
            *axis = None;
        }
        if tensor.encoding.bits().is_some() && tensor.encoding.affines().is_empty() {
            tensor.encoding = Encoding::Unknown(Granularity::Channel);
        }
    }
}

fn drop_unless_of_rank(permutation: &mut Option<Permutation>, shape: Option<Shape>) {
    if let (Some(order), Some(shape)) = (*permutation, shape)
        && order.rank() != shape.len()
    {
        *permutation = None;
    }
}
