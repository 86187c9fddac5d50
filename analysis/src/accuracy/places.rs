//! A name's place in the graphs.

use qnnscope_core::model::Role;

use crate::model::graph::names::Index;
use crate::model::graph::{Graph, Tensor, TensorId};

/// A graph, and a tensor in it.
pub(super) type Place = (usize, TensorId);

/// Finds tensors by name in all the graphs.
pub(super) struct Places<'a> {
    pub(super) graphs: &'a [Graph],
    index: Index<Place>,
}

impl<'a> Places<'a> {
    pub(super) fn new(graphs: &'a [Graph]) -> Self {
        let tensors = graphs
            .iter()
            .enumerate()
            .flat_map(|(g, graph)| graph.tensors.iter().enumerate().map(move |(t, tensor)| (tensor, (g, t))));
        let names = tensors.flat_map(|(tensor, place)| {
            std::iter::once(&tensor.name).chain(&tensor.aliases).map(move |name| (name, place))
        });
        Self { graphs, index: Index::new(names) }
    }

    pub(super) fn tensor(&self, (graph, tensor): Place) -> &'a Tensor {
        &self.graphs[graph].tensors[tensor]
    }

    pub(super) fn is_copy(&self, place: Place) -> bool {
        self.tensor(place).producer.is_some_and(|op| self.graphs[place.0].ops[op].is_copy())
    }

    /// The best fit for a name. `Err` lists tensors that it fits equally well and that differ.
    pub(super) fn find(
        &self,
        name: &str,
        partition: Option<u32>,
        bytes: Option<u64>,
    ) -> Result<Option<Place>, Vec<&'a str>> {
        let Some((spelling, places)) = self.index.closest(name) else { return Ok(None) };
        let merit = |&place: &Place| {
            let tensor = self.tensor(place);
            let size = |width: u64| tensor.shape?.elements()?.checked_mul(width);
            let native = tensor.data_type.and_then(|data_type| size(data_type.storage()?.size() as u64));
            let fits = bytes.is_some() && (bytes == native || bytes == size(4));
            (
                self.graphs[place.0].partition == partition,
                spelling.same(&tensor.name, name),
                fits,
                tensor.role != Role::Input,
            )
        };
        let best = places.iter().map(merit).max();
        let tied: Vec<Place> = places.iter().copied().filter(|place| Some(merit(place)) == best).collect();
        let first = self.tensor(tied[0]);
        let differs = |&place: &Place| {
            (&self.tensor(place).encoding, self.tensor(place).data_type) != (&first.encoding, first.data_type)
        };
        if tied.iter().any(differs) {
            Err(tied.iter().map(|&place| self.tensor(place).name.as_str()).collect())
        } else {
            Ok(Some(tied[0]))
        }
    }
}
