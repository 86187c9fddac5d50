use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use qnnscope_core::format::npy;
use qnnscope_core::model::{Affine, DataType, Shape, Storage};

use crate::bytes::Bytes;
use crate::error::{Error, InFile, Result};
use crate::text::grouped;
use crate::workspace::{ReadAt, Workspace};

/// Where a tensor's elements lie, and how to read them. It holds no open file.
#[derive(Debug, Clone)]
pub struct Stored {
    /// Shared, as a pair holds a copy of each of its files.
    pub path: Arc<Path>,
    /// For a file that does not state it, f32 until the caller knows better.
    pub data_type: DataType,
    pub encoding: Option<Affine>,
    /// Not inline, as there is a `Stored` for every file and most files state none.
    shape: Option<Arc<Shape>>,
    /// Whether the file itself stated the type and the shape.
    pub has_header: bool,
    pub(super) place: Place,
    pub(super) big_endian: bool,
    /// The shape as stored, which is reversed, of an array in Fortran order.
    pub(super) fortran_shape: Option<Box<Shape>>,
}

#[derive(Debug, Clone)]
pub(super) enum Place {
    File(Workspace, Range<u64>),
    Memory(Bytes),
    Member(Arc<dyn Member>, Range<u64>),
}

/// A file inside an archive.
pub(crate) trait Member: Send + Sync {
    /// What holds its content, and at which offset.
    fn open(&self) -> Result<(Box<dyn ReadAt>, u64)>;

    fn workspace(&self) -> &Workspace;
}

impl std::fmt::Debug for dyn Member {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Member").finish_non_exhaustive()
    }
}

impl Stored {
    /// Bare elements in a range of a file's bytes.
    pub fn in_file(workspace: &Workspace, path: &Path, bytes: Range<u64>, data_type: DataType) -> Self {
        Self::bare(path, Place::File(workspace.clone(), bytes), data_type)
    }

    /// Bare elements in memory. `path` names them in messages.
    pub fn in_memory(path: &Path, bytes: Bytes, data_type: DataType) -> Self {
        Self::bare(path, Place::Memory(bytes), data_type)
    }

    /// All `len` bytes of a member. `path` names it in messages.
    pub(crate) fn in_archive(path: &Path, member: Arc<dyn Member>, len: u64) -> Self {
        Self::bare(path, Place::Member(member, 0..len), DataType::F32)
    }

    fn bare(path: &Path, place: Place, data_type: DataType) -> Self {
        Self {
            path: path.into(),
            data_type,
            encoding: None,
            shape: None,
            has_header: false,
            place,
            big_endian: false,
            fortran_shape: None,
        }
    }

    /// Takes the type and the shape from `head`, its first bytes, if it is a NumPy array.
    pub fn with_header(self, head: &[u8]) -> Result<Self> {
        // A file cut inside its signature would otherwise pass for one float.
        let is_cut_magic = head.len() > 2 && npy::MAGIC.starts_with(head);
        if !head.starts_with(npy::MAGIC) && !is_cut_magic {
            return Ok(self);
        }
        let header = npy::Header::parse(head).in_file(&self.path)?;
        let is_reordered = header.fortran_order && header.shape.iter().filter(|&&dim| dim > 1).count() > 1;
        let fortran_shape = if is_reordered { Shape::new(header.shape.iter().rev().copied()).ok() } else { None };
        let stored = Self {
            place: match &self.place {
                Place::File(workspace, range) => Place::File(workspace.clone(), header.data_start as u64..range.end),
                Place::Memory(bytes) => Place::Memory(bytes.keep(&bytes[header.data_start..])),
                Place::Member(member, range) => Place::Member(member.clone(), header.data_start as u64..range.end),
            },
            data_type: header.data_type,
            shape: Some(Arc::new(header.shape)),
            has_header: true,
            big_endian: header.big_endian,
            fortran_shape: fortran_shape.map(Box::new),
            ..self
        };
        stored.elements()?;
        Ok(stored)
    }

    pub fn shape(&self) -> Option<Shape> {
        self.shape.as_deref().copied()
    }

    pub(crate) fn shared_shape(&self) -> Option<Arc<Shape>> {
        self.shape.clone()
    }

    /// Takes the copy of its shape that is in `known`, or adds its own: a run has far fewer shapes than files.
    pub(crate) fn share_shape(&mut self, known: &mut HashMap<Vec<u32>, Arc<Shape>>) {
        let Some(shape) = &mut self.shape else { return };
        match known.get(&shape[..]) {
            Some(copy) => *shape = Arc::clone(copy),
            None => known.extend([(shape.to_vec(), Arc::clone(shape))]),
        }
    }

    pub fn set_shape(&mut self, shape: Option<Shape>) {
        self.shape = shape.map(Arc::new);
    }

    pub fn byte_len(&self) -> u64 {
        match &self.place {
            Place::File(_, range) | Place::Member(_, range) => range.end.saturating_sub(range.start),
            Place::Memory(bytes) => bytes.len() as u64,
        }
    }

    /// The bytes of the file at `path` that are its elements, if they are little-endian and in row order there.
    pub fn plain_range(&self) -> Option<Range<u64>> {
        match &self.place {
            Place::File(_, range) if !self.big_endian && self.fortran_shape.is_none() => Some(range.clone()),
            _ => None,
        }
    }

    pub fn storage(&self) -> Result<Storage> {
        let unknown = || Error::file(&self.path, format_args!("data type {} is not supported", self.data_type));
        self.data_type.storage().ok_or_else(unknown)
    }

    /// The number of elements. If the size fits neither the type nor the shape, the error says what would.
    pub fn elements(&self) -> Result<u64> {
        let bytes = self.byte_len();
        let size = self.storage()?.size() as u64;
        let wanted = self.shape().map_or(Some(bytes / size), |shape| shape.elements());
        wanted.filter(|wanted| wanted.checked_mul(size) == Some(bytes)).ok_or_else(|| self.misfit(size))
    }

    fn misfit(&self, size: u64) -> Error {
        let bytes = self.byte_len();
        let data_type = self.data_type;
        let Some(shape) = self.shape() else {
            let what = format!(
                "{} bytes are not a whole number of {data_type} values; {} or {} would be",
                grouped(bytes),
                grouped(bytes / size * size),
                grouped(bytes.next_multiple_of(size))
            );
            return Error::file(&self.path, what).next("Check the type, and that the file was copied whole.");
        };
        let elements = shape.elements().unwrap_or(u64::MAX);
        let needed = grouped(i128::from(elements) * i128::from(size));
        let what = format!("{} bytes of values do not fit {shape} {data_type}, which takes {needed}", grouped(bytes));
        Error::file(&self.path, what).next(self.what_would_fit(elements, size))
    }

    fn what_would_fit(&self, elements: u64, size: u64) -> String {
        let bytes = self.byte_len();
        if self.has_header {
            return "It is cut off or has more after its array: save or copy it again.".into();
        }
        let width = if elements > 0 && bytes.is_multiple_of(elements) { bytes / elements } else { 0 };
        let types = match width {
            1 => "an 8-bit type",
            2 => "a 16-bit type",
            4 => "f32 and 32-bit integers",
            8 => "f64 and 64-bit integers",
            _ if bytes.is_multiple_of(size) => {
                let count = grouped(bytes / size);
                return format!("It would fit {count} {} values. Check that it is this tensor's file.", self.data_type);
            }
            _ => return "Check that it is this tensor's file, and was copied whole.".into(),
        };
        format!("It would fit that shape as {types}.")
    }
}
