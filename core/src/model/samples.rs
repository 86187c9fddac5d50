use super::{Affine, DataType, Storage};
use crate::{Error, Result};

/// A run of a tensor's elements as they are stored, with what it takes to read them. The bytes may
/// have any alignment.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Samples<'a> {
    bytes: &'a [u8],
    data_type: DataType,
    storage: Storage,
    encoding: Option<Affine>,
}

impl<'a> Samples<'a> {
    /// Integers without an encoding stand for themselves; a float type ignores the encoding.
    pub fn new(bytes: &'a [u8], data_type: DataType, encoding: Option<Affine>) -> Result<Self> {
        let storage = data_type.storage().ok_or(Error::Unsupported { what: "data type", found: data_type.0.into() })?;
        let spare = bytes.len().checked_rem(storage.size()).unwrap_or(0);
        if spare != 0 {
            return Err(Error::LengthMismatch { expected: bytes.len() - spare, found: bytes.len() });
        }
        let encoding = if data_type.is_float() { None } else { encoding };
        Ok(Self { bytes, data_type, storage, encoding })
    }

    /// Views floats that are already in memory.
    pub fn from_f32(values: &'a [f32]) -> Self {
        Self { bytes: bytemuck::cast_slice(values), data_type: DataType::F32, storage: Storage::F32, encoding: None }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.bytes.len().checked_div(self.storage.size()).unwrap_or(0)
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Up to `len` elements from `start` on.
    pub fn slice(&self, start: usize, len: usize) -> Self {
        let size = self.storage.size();
        let rest = self.bytes.get(start.saturating_mul(size)..).unwrap_or_default();
        Self { bytes: rest.get(..len.saturating_mul(size)).unwrap_or(rest), ..*self }
    }

    /// The stored bytes.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The element type.
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// How an element lies in memory.
    pub fn storage(&self) -> Storage {
        self.storage
    }

    /// The encoding, where the elements are codes.
    pub fn encoding(&self) -> Option<Affine> {
        self.encoding
    }
}
