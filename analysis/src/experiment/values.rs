//! One tensor in every sample. It says where the values are, and holds none of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use qnnscope_core::format::results::folder_name;
use qnnscope_core::layout::Order;
use qnnscope_core::model::{Affine, DataType, Permutation, Samples, Shape, Storage};
use qnnscope_core::quant::{Rounding, Transpose, dequantize, quantize};

use crate::bytes::Bytes;
use crate::error::{Error, InFile, Result};
use crate::model::samples::{Stored, walk};
use crate::workspace::Workspace;

#[derive(Debug, Clone)]
pub struct Values {
    pub name: String,
    pub data_type: DataType,
    pub encoding: Option<Affine>,
    /// In the first sample.
    pub shape: Shape,
    source: Source,
}

#[derive(Debug, Clone)]
enum Source {
    /// A file for each sample, of any type.
    Listed(Arc<[Stored]>),
    /// The same file in each `Result_<n>` folder of a tree.
    Saved {
        workspace: Workspace,
        tree: PathBuf,
        file: String,
        /// By sample, where it is not the first one's.
        other_shapes: BTreeMap<usize, Shape>,
    },
    /// These samples of other values, in this order.
    Picked(Box<Values>, Arc<[usize]>),
    /// For each sample, values that have only that one.
    Chained(Arc<[Values]>),
    /// Other values, in another type.
    Converted(Box<Values>),
    /// Other values, in another shape. Without a permutation, no element moves.
    Rearranged(Box<Values>, Option<Permutation>),
}

/// One sample of a tensor.
#[derive(Debug, Clone)]
pub struct Array {
    pub shape: Shape,
    /// In the tensor's type.
    pub bytes: Bytes,
}

impl Values {
    /// A file for each sample, to be read as `data_type`. There is at least one, and each has its shape.
    pub(super) fn listed(name: &str, data_type: DataType, files: Vec<Stored>) -> Self {
        let shape = files.first().and_then(|first| first.shape()).unwrap_or_default();
        Self { name: name.to_owned(), data_type, encoding: None, shape, source: Source::Listed(files.into()) }
    }

    /// A list of `data_type` values for each sample, all equally long.
    pub(super) fn in_memory(name: &str, data_type: DataType, length: u32, samples: Vec<Bytes>) -> Self {
        let mut files = Vec::new();
        for bytes in samples {
            let mut stored = Stored::in_memory(Path::new(name), bytes, data_type);
            stored.set_shape(Shape::new([length]).ok());
            files.push(stored);
        }
        Self::listed(name, data_type, files)
    }

    /// Of one sample.
    pub(super) fn of_array(name: &str, data_type: DataType, Array { shape, bytes }: Array) -> Self {
        let mut stored = Stored::in_memory(Path::new(name), bytes, data_type);
        stored.set_shape(Some(shape));
        Self::listed(name, data_type, vec![stored])
    }

    /// There is at least one, and they differ in their values alone.
    pub(super) fn chained(samples: Vec<Self>) -> Self {
        let first = samples[0].clone();
        Self { source: Source::Chained(samples.into()), ..first }
    }

    pub(super) fn picked(&self, samples: &[usize]) -> Self {
        Self { source: Source::Picked(Box::new(self.clone()), samples.into()), ..self.clone() }
    }

    /// One sample's real values.
    pub(super) fn floats(&self, sample: usize) -> Result<Vec<f32>> {
        let bytes = self.read(sample)?.bytes;
        let stored = Samples::new(&bytes, self.data_type, self.encoding).in_file(self.place())?;
        let mut floats = vec![0.0; stored.len()];
        dequantize(stored, &mut floats).in_file(self.place())?;
        Ok(floats)
    }

    /// What an executor saves as `tree/Result_<n>/file`, in `data_type`.
    pub fn saved(
        workspace: &Workspace,
        tree: &Path,
        file: String,
        name: &str,
        data_type: DataType,
        shape: Shape,
    ) -> Self {
        let source =
            Source::Saved { workspace: workspace.clone(), tree: tree.to_owned(), file, other_shapes: BTreeMap::new() };
        Self { name: name.to_owned(), data_type, encoding: None, shape, source }
    }

    /// Notes the shape of a saved sample. On the CPU each may have its own.
    pub fn set_shape(&mut self, sample: usize, shape: Shape) {
        if let Source::Saved { other_shapes, .. } = &mut self.source
            && shape != self.shape
        {
            other_shapes.insert(sample, shape);
        }
    }

    /// The file that an executor saved for a sample, which holds just what [`Self::read`] gives.
    pub fn saved_file(&self, sample: usize) -> Option<PathBuf> {
        match &self.source {
            Source::Saved { tree, file, .. } => Some(tree.join(folder_name(sample as u32).to_string()).join(file)),
            _ => None,
        }
    }

    pub(super) fn named(&self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self.clone() }
    }

    /// In another type. Floats are quantized with `encoding`. Codes of that width stay as they are, as they do
    /// between the steps of a real runtime.
    pub fn converted(&self, data_type: DataType, encoding: Option<Affine>) -> Self {
        if data_type.storage() == self.data_type.storage() && !matches!(self.source, Source::Listed(_)) {
            return Self { data_type, encoding, ..self.clone() };
        }
        let source = Source::Converted(Box::new(self.clone()));
        Self { name: self.name.clone(), data_type, encoding, shape: self.shape, source }
    }

    /// In the shape that a graph takes: permuted as a converter would have it, or else only reshaped.
    pub fn rearranged(&self, shape: Shape) -> Result<Self> {
        if shape.elements() != self.shape.elements() {
            let Self { name, shape: given, .. } = self;
            return Err(Error::usage(format_args!(
                "{name} is {given} in the float model, and {shape} in the quantized one"
            ))
            .next("Check that both are the same model, and the size of each input file."));
        }
        let source = Source::Rearranged(Box::new(self.clone()), Permutation::likeliest_between(&self.shape, &shape));
        Ok(Self { name: self.name.clone(), data_type: self.data_type, encoding: self.encoding, shape, source })
    }

    pub fn read(&self, sample: usize) -> Result<Array> {
        match &self.source {
            Source::Listed(files) => self.read_converted(&files[sample]),
            Source::Saved { workspace, other_shapes, .. } => {
                let path = self.saved_file(sample).unwrap_or_default();
                let shape = other_shapes.get(&sample).copied().unwrap_or(self.shape);
                Ok(Array { shape, bytes: workspace.read(&path)? })
            }
            Source::Picked(original, samples) => original.read(samples[sample]),
            Source::Chained(samples) => samples[sample].read(0),
            Source::Converted(original) => {
                let Array { shape, bytes } = original.read(sample)?;
                let mut stored = Stored::in_memory(self.place(), bytes, original.data_type);
                stored.encoding = original.encoding;
                stored.set_shape(Some(shape));
                self.read_converted(&stored)
            }
            Source::Rearranged(original, permutation) => self.read_rearranged(original, *permutation, sample),
        }
    }

    /// Whether both hold the same bits, in each of `samples`.
    pub(super) fn equals(&self, other: &Self, samples: usize) -> Result<bool> {
        for sample in 0..samples {
            if *self.read(sample)?.bytes != *other.read(sample)?.bytes {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Stands for a file in messages.
    fn place(&self) -> &Path {
        Path::new(&self.name)
    }

    pub(super) fn storage(&self) -> Result<Storage> {
        Ok(Samples::new(&[], self.data_type, None).in_file(self.place())?.storage())
    }

    fn read_converted(&self, stored: &Stored) -> Result<Array> {
        let width = self.storage()?.size();
        let mut bytes = vec![0; stored.elements()? as usize * width];
        let mut outcome = Ok(());
        walk(stored, stored, &Order::Same, |first, run, _| {
            if outcome.is_ok() {
                let target = &mut bytes[first as usize * width..][..run.len() * width];
                outcome = convert(run, self.data_type, self.encoding, target);
            }
        })?;
        outcome.in_file(&stored.path)?;
        Ok(Array { shape: stored.shape().unwrap_or(self.shape), bytes: Bytes::new(bytes) })
    }

    fn read_rearranged(&self, original: &Self, permutation: Option<Permutation>, sample: usize) -> Result<Array> {
        let Array { shape, mut bytes } = original.read(sample)?;
        if shape != original.shape {
            let (name, first) = (&self.name, original.shape);
            return Err(Error::usage(format_args!("{name} is {first} in sample 0, and {shape} in sample {sample}"))
                .next("A graph is compiled for one size. Pad the inputs alike, or give each size a list of its own."));
        }
        if let Some(permutation) = permutation.filter(|permutation| !permutation.is_identity()) {
            let transpose = Transpose::with(&shape, &permutation).in_file(self.place())?;
            let mut moved = vec![0; bytes.len()];
            transpose.apply(self.storage()?, &bytes, &mut moved).in_file(self.place())?;
            bytes = Bytes::new(moved);
        }
        Ok(Array { shape: self.shape, bytes })
    }
}

fn convert(run: Samples<'_>, to: DataType, encoding: Option<Affine>, out: &mut [u8]) -> qnnscope_core::Result<()> {
    match (run.storage(), to.storage()) {
        (from, Some(to)) if from == to => out.copy_from_slice(run.bytes()),
        // Indices pass between these two widths, and a float32 holds only 24 bits of them.
        (Storage::I32, Some(Storage::I64)) => {
            for (narrow, wide) in run.bytes().as_chunks().0.iter().zip(out.as_chunks_mut().0) {
                *wide = i64::from(i32::from_le_bytes(*narrow)).to_le_bytes();
            }
        }
        (Storage::I64, Some(Storage::I32)) => {
            for (wide, narrow) in run.bytes().as_chunks().0.iter().zip(out.as_chunks_mut().0) {
                let nearest = i64::from_le_bytes(*wide).clamp(i32::MIN.into(), i32::MAX.into());
                *narrow = (nearest as i32).to_le_bytes();
            }
        }
        _ => {
            let mut floats = vec![0.0; run.len()];
            dequantize(run, &mut floats)?;
            quantize(&floats, to, encoding, Rounding::default(), out)?;
        }
    }
    Ok(())
}
