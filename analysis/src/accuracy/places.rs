//! A name's place in the graphs.

use qnnscope_core::model::Role;

use crate::model::graph::names::Index;
use crate::model::graph::{Graph, Tensor, TensorPlace};

/// Finds tensors by name in all the graphs.
pub(super) struct Places<'a> {
    pub(super) graphs: &'a [Graph],
    index: Index<TensorPlace>,
}

/// How well a tensor fits what is sought. An earlier field decides.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    is_in_the_partition: bool,
    /// The name is its own, and no alias.
    has_the_name: bool,
    has_the_size: bool,
    /// A partition's input is only a copy of another's output.
    is_no_input: bool,
}

impl<'a> Places<'a> {
    pub(super) fn new(graphs: &'a [Graph]) -> Self {
        let mut names = Vec::new();
        for (graph, Graph { tensors, .. }) in graphs.iter().enumerate() {
            for (id, tensor) in tensors.iter().enumerate() {
                names.extend(tensor.names().map(|name| (name, TensorPlace { graph, tensor: id })));
            }
        }
        Self { graphs, index: Index::new(names) }
    }

    pub(super) fn tensor(&self, place: TensorPlace) -> &'a Tensor {
        place.get(self.graphs)
    }

    pub(super) fn is_copy(&self, place: TensorPlace) -> bool {
        self.graphs[place.graph].producer(place.tensor).is_some_and(|op| op.class.is_copy())
    }

    /// The best fit for a name. `Err` lists tensors that it fits equally well and that differ.
    pub(super) fn find(
        &self,
        name: &str,
        partition: Option<u32>,
        bytes: Option<u64>,
    ) -> Result<Option<TensorPlace>, Vec<&'a str>> {
        let Some((spelling, places)) = self.index.closest(name) else { return Ok(None) };
        let merit = |&place: &TensorPlace| {
            let tensor = self.tensor(place);
            Merit {
                is_in_the_partition: self.graphs[place.graph].partition == partition,
                has_the_name: spelling.same(&tensor.name, name),
                has_the_size: bytes.is_some_and(|bytes| could_fill(tensor, bytes)),
                is_no_input: tensor.role != Role::Input,
            }
        };
        let best = places.iter().map(merit).max();
        let tied: Vec<TensorPlace> = places.iter().copied().filter(|place| Some(merit(place)) == best).collect();
        let first = self.tensor(tied[0]);
        let tensors = tied.iter().map(|&place| self.tensor(place));
        if tensors.clone().all(|tensor| tensor.encoding == first.encoding && tensor.data_type == first.data_type) {
            Ok(Some(tied[0]))
        } else {
            Err(tensors.map(|tensor| tensor.name.as_str()).collect())
        }
    }
}

/// Whether a file of this size could hold it, in its own type or as floats.
fn could_fill(tensor: &Tensor, bytes: u64) -> bool {
    let Some(elements) = tensor.shape.and_then(|shape| shape.elements()) else { return false };
    let fills = |width: usize| elements.checked_mul(width as u64) == Some(bytes);
    let storage = tensor.data_type.and_then(|data_type| data_type.storage());
    fills(size_of::<f32>()) || storage.is_some_and(|storage| fills(storage.size()))
}
