//! The tensors that a run left behind, by name and sample, whichever tool wrote them.

use std::path::{Path, PathBuf};

use qnnscope_core::format::results;
use qnnscope_core::layout::Order;
use qnnscope_core::model::Shape;

use super::samples::{BySample, Stored, Walk};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Reference,
    Device,
}

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::Reference => Self::Device,
            Self::Device => Self::Reference,
        }
    }

    /// What ExecuTorch's debugger ends this side's file names with.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Reference => "_cpu",
            Self::Device => "_qnn",
        }
    }

    /// The side that a file's name is marked as, and the name without the mark.
    pub fn of_marked(stem: &str) -> Option<(Self, &str)> {
        [Self::Reference, Self::Device].into_iter().find_map(|side| Some((side, stem.strip_suffix(side.mark())?)))
    }
}

/// The two sets of tensors that are compared.
#[derive(Debug)]
pub struct Sides {
    pub reference: Results,
    pub device: Results,
}

#[derive(Debug)]
pub struct Results {
    pub path: PathBuf,
    pub tensors: Vec<Series>,
    /// Whether these are a debugger's copies of inner tensors, which no application reads.
    pub is_dump: bool,
    /// Whether it is a folder or a file of several tensors, in which names tell them apart.
    pub is_set: bool,
    /// Whether qnnscope's module for ExecuTorch says that it computed them with the float weights.
    pub has_float_weights: bool,
}

/// One tensor in every sample that has it.
#[derive(Debug)]
pub struct Series {
    pub name: String,
    pub partition: Option<u32>,
    /// Whether its name says that it holds the graph's own type, and not floats.
    pub is_native: bool,
    pub samples: BySample,
}

impl Results {
    pub fn is_one_file(&self) -> bool {
        !self.is_dump && !self.is_set
    }

    /// Whether it is a file or a folder of one sample, and not a whole run.
    pub fn is_one_sample(&self) -> bool {
        let in_a_tree = |file: &Path| file.ancestors().take_while(|folder| *folder != self.path).any(is_sample_folder);
        !self.is_dump && !self.first_file().is_some_and(in_a_tree)
    }

    /// Makes its one sample the first, whichever `Result_<n>` folder it came from.
    pub fn renumber(&mut self) {
        for series in &mut self.tensors {
            series.samples.renumber();
        }
    }

    pub fn is_native(&self) -> bool {
        self.tensors.iter().any(|series| series.is_native)
    }

    fn files(&self) -> impl Iterator<Item = &Stored> {
        self.tensors.iter().filter_map(|series| series.samples.values().flatten().next())
    }

    /// The file of each sample of each tensor that can be read.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.tensors.iter().flat_map(|series| series.samples.values().flatten()).map(|stored| &*stored.path)
    }

    pub fn first_file(&self) -> Option<&Path> {
        self.files().next().map(|stored| &*stored.path)
    }

    /// The side that its files' names are marked as, if they are.
    pub fn marked_side(&self) -> Option<Side> {
        let stem = self.first_file()?.file_stem()?.to_str()?;
        Side::of_marked(stem).map(|(side, _)| side)
    }

    /// The number of distinct values in a piece of the largest tensor. A file that cannot be read
    /// has none, and is reported when it is compared.
    pub fn distinct_values(&self) -> usize {
        let Some(largest) = self.files().max_by_key(|stored| stored.byte_len()) else { return 0 };
        let Ok(walk) = Walk::new(largest, largest, &Order::Same) else { return 0 };
        let mut distinct = foldhash::HashSet::default();
        let visited = walk.visit(walk.sample(1), |_, values, _| {
            distinct.extend(values.bytes().chunks(values.storage().size()).map(<[u8]>::to_vec));
        });
        if visited.is_ok() { distinct.len() } else { 0 }
    }
}

pub fn sample_folder(number: u32) -> PathBuf {
    results::folder_name(number).to_string().into()
}

pub fn sample_number(folder: &Path) -> Option<u32> {
    results::sample_number(folder.file_name()?.to_str()?)
}

pub fn is_sample_folder(folder: &Path) -> bool {
    sample_number(folder).is_some()
}

/// The tensors in a tree that qnnscope wrote. A file's name has lost its tensor's punctuation, so several
/// tensors may look alike there; this has their true names.
#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Listing {
    /// The first release listed only a reference's.
    #[serde(default)]
    pub tensors: Vec<Listed>,
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Listed {
    pub name: String,
    /// In each `Result_<n>` folder.
    pub file: String,
    /// In the first sample.
    pub shape: Vec<u32>,
    /// Whether the file holds the tensor's own type, and not float32.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub native: bool,
}

impl Listing {
    /// It lies beside the `Result_<n>` folders, and marks them as qnnscope's to replace.
    pub const FILE: &str = "qnnscope-tensors.json";
}

impl Listed {
    pub fn shape(&self) -> Option<Shape> {
        Shape::new(self.shape.iter().copied()).ok()
    }
}
