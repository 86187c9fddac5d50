//! `debug`'s runs of one partition: untapped for its cycles, then tapped for its layers.

use std::path::{Path, PathBuf};

use qnnscope_analysis::error::{Error, InFile, Result};
use qnnscope_analysis::load::{Input, files_below, model};
use qnnscope_analysis::model::graph::names::Index;
use qnnscope_analysis::model::graph::{Graph, Tensor};
use qnnscope_analysis::text::{counted, listed};
use qnnscope_core::model::{Role, Shape, Soc, Storage};
use qnnscope_core::quant::Transpose;
use qnnscope_runner::Outputs;

use crate::device::compile::Build;
use crate::device::program::Choice;
use crate::device::{CAPTURE_FILE, Device, Program};
use crate::disk::{ResultTree, disk, write_whole};
use crate::onnx_runtime::{Layer, Reference};

pub(super) struct Tapping<'a> {
    device: &'a Device,
    soc: Option<&'static Soc>,
    /// The most bytes of taps in one inference.
    budget: u64,
    reference: &'a Reference,
    layers: Index<usize>,
    /// The other names of each tensor.
    known: Index<&'a Vec<String>>,
    tree: &'a ResultTree,
    scratch: &'a Path,
    runs: usize,
    /// The outputs that differ between the tapped and the untapped binary.
    changed: std::collections::BTreeSet<String>,
    batches: usize,
    partitions: usize,
    skipped: Vec<String>,
}

impl<'a> Tapping<'a> {
    pub(super) fn new(
        device: &'a Device,
        soc: Option<&'static Soc>,
        budget: u64,
        reference: &'a Reference,
        graphs: &'a [Graph],
        tree: &'a ResultTree,
        scratch: &'a Path,
    ) -> Self {
        let layers = Index::new(reference.layers.iter().map(|layer| &layer.name).zip(0..));
        let known =
            Index::new(graphs.iter().flat_map(|graph| &graph.tensors).map(|tensor| (&tensor.name, &tensor.aliases)));
        Self {
            device,
            soc,
            budget,
            reference,
            layers,
            known,
            tree,
            scratch,
            runs: 0,
            changed: Default::default(),
            batches: 0,
            partitions: 0,
            skipped: Vec::new(),
        }
    }

    /// Adds the partition's layers to the tree. Returns the untapped run's capture, or `None` if the
    /// float model has no values for one of its inputs.
    pub(super) fn run_partition(&mut self, dlc: &Path) -> Result<Option<Input>> {
        let plain = self.compile(dlc, Vec::new())?;
        if let Some(input) = plain.inputs.iter().find(|input| self.layer_of(&input.name).is_none()) {
            self.skipped.push(input.name.clone());
            return Ok(None);
        }
        let inputs: Vec<(String, Vec<PathBuf>)> =
            plain.inputs.iter().map(|input| Ok((input.name.clone(), self.files_for(input)?))).collect::<Result<_>>()?;
        let untapped = self.run(&plain, &inputs)?;
        let mut pending = self.batches_of(&model::open(disk(), dlc)?.graphs);
        while let Some(taps) = pending.pop() {
            match self.compile(dlc, taps.clone()).and_then(|program| self.run(&program, &inputs)) {
                Ok(tapped) => {
                    self.note_changes(&untapped, &tapped)?;
                    self.tree.absorb(&tapped)?;
                    self.batches += 1;
                }
                // The untapped graph ran, so it is the taps that did not fit.
                Err(error) if error.is_runtime_failure() && taps.len() > 1 => {
                    pending.extend(taps.chunks(taps.len().div_ceil(2)).map(<[_]>::to_vec))
                }
                Err(error) => return Err(error),
            }
        }
        // The outputs that count are those of the binary that would ship.
        self.tree.absorb(&untapped)?;
        self.partitions += 1;
        Input::open(disk(), &untapped.join(CAPTURE_FILE)).map(Some)
    }

    fn layer_of(&self, name: &str) -> Option<&'a Layer> {
        let aliases = self.known.closest(name).into_iter().flat_map(|(_, aliases)| aliases).copied().flatten();
        let found = std::iter::once(name).chain(aliases.map(String::as_str)).find_map(|name| self.layers.find(name))?;
        Some(&self.reference.layers[found])
    }

    /// Only the layers that the float model also has are worth their room, and not their transposed copies.
    fn batches_of(&self, graphs: &[Graph]) -> Vec<Vec<String>> {
        let bytes = |tensor: &Tensor| {
            Some(tensor.shape?.elements()?.saturating_mul(tensor.data_type?.storage()?.size() as u64))
        };
        let written = graphs
            .iter()
            .take(1)
            .flat_map(|graph| graph.ops.iter().flat_map(|op| &op.outputs).map(|&id| &graph.tensors[id]));
        let (mut batches, mut used) = (Vec::<Vec<_>>::new(), 0u64);
        let mut seen = foldhash::HashSet::default();
        let mut is_new = |tensor: &Tensor| {
            let grid = tensor.encoding.per_tensor().map(|affine| (affine.scale.to_bits(), affine.offset));
            self.layer_of(&tensor.name).is_some_and(|layer| seen.insert((&layer.name, grid)))
        };
        for tensor in written.filter(|tensor| is_new(tensor) && tensor.role == Role::Intermediate) {
            let size = bytes(tensor).unwrap_or(0);
            used = used.saturating_add(size);
            match batches.last_mut().filter(|_| used <= self.budget) {
                Some(batch) => batch.push(tensor.name.clone()),
                None => (batches.push(vec![tensor.name.clone()]), used = size).0,
            }
        }
        batches
    }

    fn compile(&self, dlc: &Path, taps: Vec<String>) -> Result<Program> {
        Program::open(
            dlc,
            self.device,
            &Choice { soc: self.soc, build: Build { taps, ..Build::default() }, ..Choice::default() },
        )
    }

    /// Each sample's file for an input, in the graph's own order.
    fn files_for(&self, input: &Tensor) -> Result<Vec<PathBuf>> {
        let layer = self.layer_of(&input.name).expect("checked by the caller");
        let files = (0..self.reference.samples).map(|sample| self.reference.path(sample, layer));
        let wanted = input.shape.unwrap_or(layer.shape);
        let Some(permutation) = order_between(&layer.shape, &wanted) else {
            let (source, name) = (layer.shape, &layer.name);
            return Err(Error::usage(format_args!(
                "{name} is {source} in the float model, and {wanted} in the quantized one"
            ))
            .next("Check that both are the same model, and the size of each input file."));
        };
        let transpose = Transpose::new(&layer.shape, &permutation)
            .in_file(self.scratch)
            .ok()
            .filter(|transpose| !transpose.is_identity());
        let permuted = |(sample, source): (usize, PathBuf)| {
            let Some(transpose) = &transpose else { return Ok(source) };
            let (values, target) = (
                crate::disk::map(&source).in_file(&source)?,
                self.scratch.join(format!("inputs_{}_{sample}", self.runs)).join(&layer.file),
            );
            let mut moved = vec![0; values.len()];
            transpose.apply(Storage::F32, &values, &mut moved).in_file(&source)?;
            write_whole(&target, |out| out.write_all(&moved)).map(|()| target)
        };
        files.enumerate().map(permuted).collect()
    }

    fn run(&mut self, program: &Program, inputs: &[(String, Vec<PathBuf>)]) -> Result<PathBuf> {
        let files_of = |tensor: &Tensor| inputs.iter().find(|(name, _)| *name == tensor.name).map(|(_, files)| files);
        let sample = |sample: usize| {
            program.inputs.iter().filter_map(|tensor| Some(files_of(tensor)?[sample].clone())).collect::<Vec<_>>()
        };
        let (mut job, mut outputs) = (program.job(), Outputs::default());
        job.inputs = (0..self.reference.samples).map(|n| program.sample(&sample(n), false)).collect::<Result<_>>()?;
        (outputs.native, outputs.with_inputs) = (true, true);
        job.outputs = Some(outputs);
        self.runs += 1;
        let folder = self.scratch.join(format!("run_{}", self.runs));
        self.device.run_into(program, job, &folder).map(|_| folder)
    }

    fn note_changes(&mut self, untapped: &Path, tapped: &Path) -> Result<()> {
        for file in files_below(disk(), untapped, 1, &|_| false)?
            .iter()
            .filter(|file| qnnscope_analysis::load::results::is_tensor_file(file))
        {
            let twin = tapped.join(file.strip_prefix(untapped).unwrap_or(file));
            if *crate::disk::map(file).in_file(file)? != *crate::disk::map(&twin).in_file(&twin)? {
                self.changed.insert(
                    file.file_stem().unwrap_or_default().to_string_lossy().trim_end_matches("_native").to_owned(),
                );
            }
        }
        Ok(())
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let batches =
            if self.batches > self.partitions { format!(", in {} batches,", self.batches) } else { String::new() };
        let taps = match self.changed.is_empty() {
            true => format!(
                "The taps{batches} left the final output unchanged, bit for bit. Cycles are the untapped binary's."
            ),
            false => format!(
                "The taps{batches} changed {}, so they stopped a fusion: the inner figures are near those of the untapped binary, not equal. Cycles and outputs are the untapped binary's.",
                listed(&self.changed, 4)
            ),
        };
        let skipped = || {
            format!(
                "{} not run: the float model has no tensor for the input {}.",
                counted(self.skipped.len(), "partition"),
                listed(&self.skipped, 4)
            )
        };
        (self.batches > 0).then_some(taps).into_iter().chain((!self.skipped.is_empty()).then(skipped)).collect()
    }
}

/// The transpose from `source` to `wanted`: none if it can be, else channels-last, else the one that
/// keeps equal dimensions in their order. Shapes that differ only in dimensions of 1 need none.
fn order_between(source: &Shape, wanted: &Shape) -> Option<Vec<usize>> {
    let rank = source.len();
    let identity: Vec<usize> = (0..rank).collect();
    let channels_last: Vec<usize> =
        identity.iter().copied().filter(|&axis| axis != 1).chain((rank > 1).then_some(1)).collect();
    let mut unused = identity.clone();
    let by_size = wanted
        .iter()
        .filter_map(|dim| Some(unused.remove(unused.iter().position(|&axis| source[axis] == *dim)?)))
        .collect();
    let fits = |order: &Vec<usize>| order.len() == rank && order.iter().map(|&axis| &source[axis]).eq(wanted.iter());
    let reshaped = (source.elements() == wanted.elements()).then(|| identity.clone());
    [identity, channels_last, by_size].into_iter().find(fits).or(reshaped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_is_permuted_at_any_rank() {
        let cases: [(&[u32], &[u32], &[usize]); 6] = [
            (&[1, 3, 8, 8], &[1, 8, 8, 3], &[0, 2, 3, 1]),
            (&[1, 1, 896], &[1, 896, 1], &[0, 2, 1]),
            (&[2, 3, 4, 5, 6], &[2, 4, 5, 6, 3], &[0, 2, 3, 4, 1]),
            (&[5, 2, 7], &[2, 5, 7], &[1, 0, 2]),
            (&[1, 6], &[6], &[0, 1]),
            (&[1, 6], &[1, 7], &[]),
        ];
        for (source, wanted, order) in cases {
            let shape = |dims: &[u32]| Shape::new(dims.iter().copied()).unwrap();
            assert_eq!(order_between(&shape(source), &shape(wanted)).unwrap_or_default(), order, "{source:?}");
        }
    }
}
