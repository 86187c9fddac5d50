//! The tensors that a run left behind, by name and sample, whichever tool wrote them.

mod etdump;
mod folder;

use std::path::{Path, PathBuf};

pub(crate) use folder::{holds_tensors, is_sample_folder, is_tensor_file, sample_folders};

use super::samples::{Order, Stored, Walk};
use super::{Holds, Input, Kind};
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Side {
    Reference,
    Device,
}

#[derive(Debug)]
pub(crate) struct Results {
    pub(crate) path: PathBuf,
    pub(crate) tensors: Vec<Series>,
    /// Whether these are a debugger's copies of inner tensors, which no application reads.
    pub(crate) is_dump: bool,
}

/// One tensor in every sample that has it.
#[derive(Debug)]
pub(crate) struct Series {
    pub(crate) name: String,
    pub(crate) partition: Option<u32>,
    /// Whether its name says that it holds the graph's own type, and not floats.
    pub(crate) is_native: bool,
    /// In rising order. A file that cannot be read spoils only its own tensor.
    pub(crate) samples: indexmap::IndexMap<u32, Result<Stored>>,
}

impl Results {
    /// A folder of tensors, one tensor's file, or an ETDump with its debug buffer.
    pub(crate) fn open(path: &Path, side: Side, debug_buffer: Option<&Path>) -> Result<Self> {
        // Bare elements can look like anything, so a file that is named as a tensor is taken for one.
        let input = (path.is_file() && !is_tensor_file(path)).then(|| Input::open(path)).transpose()?;
        let (tensors, is_dump) = match input {
            Some(input) if input.kind == Kind::EtDump => (etdump::read(&input, debug_buffer)?, true),
            Some(input) if input.kind == Kind::EtRecord => {
                return Err(input.wrong_kind("a tensor").next("Write references as docs/wrong.md shows, then run `qnnscope compare REFERENCE ETDUMP --graph PTE --graph ETRECORD`."));
            }
            Some(input) if matches!(input.kind.holds(), Holds::Graph | Holds::Events) => {
                return Err(input.wrong_kind("a tensor"));
            }
            _ if path.is_dir() => (folder::read(path, side)?, false),
            _ => (vec![folder::read_one(path)?], false),
        };
        Ok(Self { path: path.to_owned(), tensors, is_dump })
    }

    pub(crate) fn is_one_file(&self) -> bool {
        !self.is_dump && !self.path.is_dir()
    }

    /// Whether it is a file or a folder of one sample, and not a whole run.
    pub(crate) fn is_one_sample(&self) -> bool {
        let in_a_tree = |file: &Path| file.ancestors().take_while(|folder| *folder != self.path).any(is_sample_folder);
        !self.is_dump && !self.first_file().is_some_and(in_a_tree)
    }

    /// Makes its one sample the first, whichever `Result_<n>` folder it came from.
    pub(crate) fn renumber(&mut self) {
        for series in &mut self.tensors {
            series.samples = (0..).zip(std::mem::take(&mut series.samples).into_values()).collect();
        }
    }

    pub(crate) fn is_native(&self) -> bool {
        self.tensors.iter().any(|series| series.is_native)
    }

    fn files(&self) -> impl Iterator<Item = &Stored> {
        self.tensors.iter().filter_map(|series| series.samples.values().flatten().next())
    }

    pub(crate) fn first_file(&self) -> Option<&Path> {
        self.files().next().map(|stored| stored.path.as_path())
    }

    /// The number of distinct values in a piece of the largest tensor. A quantized one has fewer.
    pub(super) fn variety(&self) -> usize {
        let mut distinct = foldhash::HashSet::default();
        let mut note = |_, values: qnnscope_core::model::Samples<'_>, _: qnnscope_core::model::Samples<'_>| {
            distinct.extend(values.bytes().chunks(values.storage().size()).map(<[u8]>::to_vec));
        };
        let largest = self.files().max_by_key(|stored| stored.byte_len());
        let walk = largest.and_then(|stored| Walk::new(stored, stored, &Order::Same).ok());
        // A file that cannot be read has none, and is reported when it is compared.
        walk.map(|walk| walk.visit(walk.sample(1), &mut note));
        distinct.len()
    }
}
