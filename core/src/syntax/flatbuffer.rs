//! FlatBuffers, read by field number. Positions count from the start of the file, so that an error
//! can name the byte.

use super::bytes::{self, Scalar, offset, read, take};
use crate::{Error, Result};

/// An offset, or the length before a vector.
const WORD_BYTES: usize = 4;
/// A field list (a vtable) starts with its own length and its table's.
const FIELD_LIST_HEAD_BYTES: usize = 4;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Table<'a> {
    file: &'a [u8],
    at: usize,
    slots: &'a [[u8; 2]],
}

#[inline]
fn follow(file: &[u8], at: usize) -> Result<usize> {
    Ok(at.saturating_add(offset(read::<u32>(file, at, "an offset")?)))
}

impl<'a> Table<'a> {
    /// The root of the FlatBuffer that starts at byte `start`.
    pub(crate) fn root(file: &'a [u8], start: usize) -> Result<Self> {
        Self::at(file, follow(file, start)?)
    }

    #[inline]
    fn at(file: &'a [u8], at: usize) -> Result<Self> {
        let damaged = Error::Malformed { at, what: "a table has no valid field list" };
        let back = read::<i32>(file, at, "a table")? as isize;
        let vtable = at.checked_sub_signed(back).ok_or(damaged)?;
        let len = read::<u16>(file, vtable, "a field list")?;
        let slots = take(file, vtable, len.into(), "a field list")?.get(FIELD_LIST_HEAD_BYTES..).ok_or(damaged)?;
        Ok(Self { file, at, slots: slots.as_chunks().0 })
    }

    pub(crate) fn position(&self) -> usize {
        self.at
    }

    /// The table at `index` of a vector, where the index comes from the file.
    pub(crate) fn item(&self, field: usize, index: u32) -> Result<Self> {
        let missing = Error::Malformed { at: self.at, what: "an index points past its list" };
        self.tables(field)?.nth(offset(index)).ok_or(missing)?
    }

    #[inline]
    fn slot(&self, field: usize) -> Option<usize> {
        let distance = u16::from_le_bytes(*self.slots.get(field)?);
        (distance != 0).then(|| self.at.saturating_add(distance.into()))
    }

    #[inline]
    fn target(&self, field: usize) -> Result<Option<usize>> {
        self.slot(field).map(|at| follow(self.file, at)).transpose()
    }

    /// `None` where the field is absent, for schemas whose default is not zero.
    #[inline]
    pub(crate) fn optional<T: Scalar>(&self, field: usize) -> Result<Option<T>> {
        self.slot(field).map(|at| read(self.file, at, "a field")).transpose()
    }

    #[inline]
    pub(crate) fn scalar<T: Scalar>(&self, field: usize) -> Result<T> {
        Ok(self.optional(field)?.unwrap_or_default())
    }

    /// A struct of `len` bytes, stored in the table itself.
    pub(crate) fn inline(&self, field: usize, len: usize) -> Result<Option<&'a [u8]>> {
        self.slot(field).map(|at| take(self.file, at, len, "a struct")).transpose()
    }

    #[inline]
    pub(crate) fn table(&self, field: usize) -> Result<Option<Self>> {
        self.target(field)?.map(|at| Self::at(self.file, at)).transpose()
    }

    /// `missing` is the error's text where the field is absent.
    pub(crate) fn required(&self, field: usize, missing: &'static str) -> Result<Self> {
        self.table(field)?.ok_or(Error::Malformed { at: self.at, what: missing })
    }

    /// The position and the content of a vector of `N`-byte elements; empty where absent.
    #[inline]
    fn elements<const N: usize>(&self, field: usize) -> Result<(usize, &'a [[u8; N]])> {
        match self.target(field)? {
            Some(at) => elements_at(self.file, at),
            None => Ok((self.at, &[])),
        }
    }

    /// A vector of `N`-byte numbers or structs; empty where absent.
    #[inline]
    pub(crate) fn vector<const N: usize>(&self, field: usize) -> Result<&'a [[u8; N]]> {
        let (_, elements) = self.elements(field)?;
        Ok(elements)
    }

    /// A vector of 32-bit dimensions or indices; empty where absent.
    #[inline]
    pub(crate) fn words(&self, field: usize) -> Result<impl Iterator<Item = u32> + use<'a>> {
        Ok(self.vector(field)?.iter().copied().map(u32::from_le_bytes))
    }

    #[inline]
    pub(crate) fn bytes(&self, field: usize) -> Result<&'a [u8]> {
        Ok(self.vector::<1>(field)?.as_flattened())
    }

    /// Empty where absent.
    #[inline]
    pub(crate) fn text(&self, field: usize) -> Result<&'a str> {
        let (at, text) = self.elements::<1>(field)?;
        bytes::name(text.as_flattened(), at)
    }

    #[inline]
    pub(crate) fn tables(&self, field: usize) -> Result<Tables<'a>> {
        let (next, offsets) = self.elements::<WORD_BYTES>(field)?;
        Ok(Tables { file: self.file, next, left: offsets.len() })
    }

    /// A vector of strings.
    pub(crate) fn texts(&self, field: usize) -> Result<impl ExactSizeIterator<Item = Result<&'a str>> + use<'a>> {
        let file = self.file;
        let (start, offsets) = self.elements::<WORD_BYTES>(field)?;
        Ok((0..offsets.len()).map(move |i| text_at(file, start + WORD_BYTES * i)))
    }

    /// One element of a vector of strings.
    pub(crate) fn text_at(&self, field: usize, index: usize) -> Result<Option<&'a str>> {
        let (start, offsets) = self.elements::<WORD_BYTES>(field)?;
        if index >= offsets.len() {
            return Ok(None);
        }
        text_at(self.file, start + WORD_BYTES * index).map(Some)
    }
}

fn text_at(file: &[u8], offset_at: usize) -> Result<&str> {
    let (at, text) = elements_at::<1>(file, follow(file, offset_at)?)?;
    bytes::name(text.as_flattened(), at)
}

#[inline]
fn elements_at<const N: usize>(file: &[u8], at: usize) -> Result<(usize, &[[u8; N]])> {
    let len = offset(read::<u32>(file, at, "a vector")?).saturating_mul(N);
    let start = at + WORD_BYTES;
    let (elements, _) = take(file, start, len, "a vector")?.as_chunks();
    Ok((start, elements))
}

/// A vector of tables. Its length has been checked against the file's.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tables<'a> {
    file: &'a [u8],
    next: usize,
    left: usize,
}

impl<'a> Iterator for Tables<'a> {
    type Item = Result<Table<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.nth(0)
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<Self::Item> {
        if n >= self.left {
            self.left = 0;
            return None;
        }
        let at = self.next + WORD_BYTES * n;
        self.next = at + WORD_BYTES;
        self.left -= n + 1;
        Some(Table::root(self.file, at))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Tables<'_> {}
