//! What the converter made of an encodings file.

use foldhash::HashMap;
use qnnscope_core::model::DataType;

use super::encoding::{EncodingChange, REDERIVING, encoding_change};
use crate::model::graph::names::{Index, sanitise};
use crate::model::graph::{Encoding, Graph, Level, Tensor, TensorId};

/// Each override, by what became of it. An override is a tensor of the encodings file.
#[derive(Default)]
pub(crate) struct Fates<'a> {
    /// How many the file has. One may apply in several graphs.
    pub overrides: usize,
    pub kept: Vec<Applied<'a>>,
    pub changed: Vec<Applied<'a>>,
    pub folded: Vec<Folded<'a>>,
    /// The graph has the tensor, and its file does not hold the scales.
    pub without_scales: Vec<Applied<'a>>,
    /// The graph's file does not list its inner tensors.
    pub hidden: Vec<&'a Tensor>,
    /// The graph's tensors that are quantized and have no override.
    pub calibrated: Vec<&'a Tensor>,
}

/// An override, and the graph's tensor that it names.
pub(crate) struct Applied<'a> {
    pub wanted: &'a Tensor,
    pub found: &'a Tensor,
    pub change: Option<EncodingChange>,
}

/// An override that names no tensor of the graph.
pub(crate) struct Folded<'a> {
    pub wanted: &'a Tensor,
    /// The renamed copy that has its encoding.
    pub passed_on_to: Option<&'a Tensor>,
}

impl<'a> Fates<'a> {
    pub(super) fn new(overrides: &'a Graph, graphs: &'a [Graph]) -> Self {
        let mut fates = Self { overrides: overrides.tensors.len(), ..Self::default() };
        let index = overrides.tensor_index();
        let mut is_found = vec![false; overrides.tensors.len()];
        for graph in graphs {
            for (id, found) in fates.match_tensors(graph, &index).into_iter().enumerate() {
                if let Some(found) = found {
                    is_found[id] = true;
                    fates.judge(&overrides.tensors[id], found);
                }
            }
        }

        let lists_every_tensor = !graphs.is_empty() && graphs.iter().all(|graph| graph.level != Level::Compiled);
        for (wanted, is_found) in overrides.tensors.iter().zip(is_found) {
            if is_found {
                continue;
            }
            if lists_every_tensor {
                fates.folded.push(Folded { wanted, passed_on_to: None });
            } else {
                fates.hidden.push(wanted);
            }
        }
        fates.follow_renames();
        fates
    }

    /// Whether the graph departs from an override.
    pub(crate) fn differs(&self) -> bool {
        !self.changed.is_empty() || !self.folded.is_empty()
    }

    /// For each override, the graph's tensor that it names. Those that none names are noted as calibrated.
    fn match_tensors(&mut self, graph: &'a Graph, overrides: &Index<TensorId>) -> Vec<Option<&'a Tensor>> {
        let mut found: Vec<Option<&Tensor>> = vec![None; self.overrides];
        // Going from the graph's side finds a layout copy's override too, which is its source's.
        for tensor in &graph.tensors {
            if let Some(id) = tensor.names().find_map(|name| overrides.find(name)) {
                if found[id].is_none_or(|earlier| is_better_match(tensor, earlier)) {
                    found[id] = Some(tensor);
                }
            } else if tensor.encoding != Encoding::None && !is_inherited(graph, tensor) {
                self.calibrated.push(tensor);
            }
        }
        found
    }

    fn judge(&mut self, wanted: &'a Tensor, found: &'a Tensor) {
        let applied = Applied { wanted, found, change: encoding_change(wanted, found, REDERIVING) };
        let is_other_float = is_float(wanted) && is_float(found) && wanted.data_type != found.data_type;
        if applied.change.is_some() || is_other_float {
            self.changed.push(applied);
        } else if matches!(found.encoding, Encoding::Unknown(_)) {
            self.without_scales.push(applied);
        } else {
            self.kept.push(applied);
        }
    }

    /// The converter may fold a weight into a copy, such as `fc_weight_permute`, which keeps its override.
    fn follow_renames(&mut self) {
        let mut folded_by_name = HashMap::default();
        for (index, folded) in self.folded.iter().enumerate() {
            folded_by_name.insert(sanitise(&folded.wanted.name), index);
        }
        for copy in std::mem::take(&mut self.calibrated) {
            if let Some((stem, _suffix)) = copy.name.rsplit_once('_')
                && let Some(&index) = folded_by_name.get(&sanitise(stem))
                && looks_alike(&self.folded[index].wanted.encoding, &copy.encoding)
            {
                self.folded[index].passed_on_to = Some(copy);
            } else {
                self.calibrated.push(copy);
            }
        }
    }
}

/// Of the tensors that one override names, a quantized one is meant, and the original before its copies,
/// whose names are longer.
fn is_better_match(tensor: &Tensor, other: &Tensor) -> bool {
    let is_quantized = tensor.encoding != Encoding::None;
    if is_quantized != (other.encoding != Encoding::None) {
        return is_quantized;
    }
    tensor.name.len() < other.name.len()
}

/// Whether they agree in outline. A transposed copy may hold its many scales in another order.
fn looks_alike(source: &Encoding, copy: &Encoding) -> bool {
    source.to_string() == copy.to_string()
}

fn is_float(tensor: &Tensor) -> bool {
    tensor.data_type.is_some_and(DataType::is_float)
}

/// Whether a copy only passes its input's encoding on.
fn is_inherited(graph: &Graph, tensor: &Tensor) -> bool {
    let Some(producer) = tensor.producer else { return false };
    let op = &graph.ops[producer];
    op.class.is_copy() && op.inputs.first().is_some_and(|&source| graph.tensors[source].encoding == tensor.encoding)
}
