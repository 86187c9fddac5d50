//! Which tensors of a partition to tap, and in which batches.

use std::collections::BTreeSet;

use foldhash::HashSet;
use indexmap::IndexMap;
use qnnscope_core::model::Role;

use super::{Executor, Note, Run, Values, Variant};
use crate::error::Result;
use crate::load::Input;
use crate::model::graph::names::Index;
use crate::model::graph::{Graph, Tensor};

/// Finds the float model's layer that a tensor of the quantized model stands for.
pub(super) struct Layers<'a> {
    layers: &'a [Values],
    by_name: Index<usize>,
    aliases: Index<&'a Vec<String>>,
}

impl<'a> Layers<'a> {
    /// `graphs` give each tensor's other names.
    pub(super) fn new(layers: &'a [Values], graphs: &'a [Graph]) -> Self {
        let tensors = graphs.iter().flat_map(|graph| &graph.tensors);
        Self {
            layers,
            by_name: Index::new(layers.iter().map(|layer| &layer.name).zip(0..)),
            aliases: Index::new(tensors.map(|tensor| (&tensor.name, &tensor.aliases))),
        }
    }

    pub(super) fn find(&self, tensor: &str) -> Option<&'a Values> {
        let mut names = vec![tensor];
        if let Some((_, namesakes)) = self.aliases.closest(tensor) {
            names.extend(namesakes.iter().copied().flatten().map(String::as_str));
        }
        let found = names.into_iter().find_map(|name| self.by_name.find(name))?;
        Some(&self.layers[found])
    }
}

/// The tensors worth their room, in the graph's order: those that the float model also has, and not their
/// transposed or reshaped copies.
pub(super) fn worth_tapping<'g>(graph: &'g Graph, layers: &Layers<'_>) -> Vec<&'g Tensor> {
    let mut seen = HashSet::default();
    let mut chosen = Vec::new();
    for &output in graph.ops.iter().flat_map(|op| &op.outputs) {
        let tensor = &graph.tensors[output];
        let Some(layer) = layers.find(&tensor.name) else { continue };
        // A copy in another encoding has an error of its own.
        let encoding = tensor.encoding.per_tensor().map(|affine| (affine.scale.to_bits(), affine.offset));
        let is_first = seen.insert((&layer.name, encoding));
        if is_first && tensor.role == Role::Intermediate {
            chosen.push(tensor);
        }
    }
    chosen
}

/// Runs of tensors that take at most `budget` bytes. One that is larger has a batch to itself.
fn batches(tensors: &[&Tensor], budget: u64) -> Vec<Vec<String>> {
    let mut batches: Vec<Vec<String>> = Vec::new();
    let mut used = 0u64;
    for tensor in tensors {
        let size = size_in_bytes(tensor).unwrap_or(0);
        match batches.last_mut() {
            Some(batch) if used.saturating_add(size) <= budget => {
                batch.push(tensor.name.clone());
                used = used.saturating_add(size);
            }
            _ => {
                batches.push(vec![tensor.name.clone()]);
                used = size;
            }
        }
    }
    batches
}

fn size_in_bytes(tensor: &Tensor) -> Option<u64> {
    let width = tensor.data_type?.storage()?.size();
    Some(tensor.shape?.elements()?.saturating_mul(width as u64))
}

/// Taps one partition after another, and keeps count of how that went.
pub(super) struct Tapping {
    /// The most bytes of taps in one inference.
    budget: u64,
    samples: usize,
    partitions: usize,
    batches: usize,
    changed_outputs: BTreeSet<String>,
}

impl Tapping {
    pub(super) fn new(budget: u64, samples: usize) -> Self {
        Self { budget, samples, partitions: 0, batches: 0, changed_outputs: BTreeSet::new() }
    }

    /// The values of `tensors`, on the inputs of the partition's `untapped` run.
    pub(super) fn tap(
        &mut self,
        dlc: &Input,
        tensors: &[&Tensor],
        untapped: &Run,
        npu: &mut dyn Executor,
    ) -> Result<Vec<Values>> {
        let mut pending = batches(tensors, self.budget);
        if !pending.is_empty() {
            self.partitions += 1;
        }
        let mut tapped = Vec::new();
        while let Some(taps) = pending.pop() {
            let variant = Variant { taps: &taps, ..Variant::of(dlc) };
            match npu.run(&variant, &untapped.inputs, self.samples) {
                Ok(run) => {
                    let mut outputs: IndexMap<String, Values> =
                        run.outputs.into_iter().map(|values| (values.name.clone(), values)).collect();
                    self.note_changes(untapped, &outputs)?;
                    tapped.extend(taps.iter().filter_map(|name| outputs.swap_remove(name)));
                    self.batches += 1;
                }
                // The untapped graph ran, so it is the taps that did not fit.
                Err(error) if error.is_runtime_failure() && taps.len() > 1 => {
                    let (first, second) = taps.split_at(taps.len().div_ceil(2));
                    pending.extend([first.to_vec(), second.to_vec()]);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(tapped)
    }

    fn note_changes(&mut self, untapped: &Run, tapped: &IndexMap<String, Values>) -> Result<()> {
        for output in &untapped.outputs {
            let is_unchanged = match tapped.get(&output.name) {
                Some(twin) => output.equals(twin, self.samples)?,
                None => false,
            };
            if !is_unchanged {
                self.changed_outputs.insert(output.name.clone());
            }
        }
        Ok(())
    }

    /// `None` if there was nothing to tap.
    pub(super) fn note(self) -> Option<Note> {
        let Self { partitions, batches, changed_outputs, .. } = self;
        if batches == 0 {
            return None;
        }
        Some(Note::Tapped { partitions, batches, changed_outputs: changed_outputs.into_iter().collect() })
    }
}
