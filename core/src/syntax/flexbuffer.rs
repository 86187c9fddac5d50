//! A FlexBuffer whose root is a small map of integers and strings.

use super::bytes::{self, offset};

// The types of value that are read here.
const INT: u8 = 1;
const UINT: u8 = 2;
const STRING: u8 = 5;
const MAP: u8 = 9;

/// Every method answers `None` for a damaged buffer; the caller knows what was missing.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Map<'a> {
    buffer: &'a [u8],
    values: usize,
    width: usize,
}

fn number(buffer: &[u8], at: usize, width: usize) -> Option<usize> {
    if !(1..=size_of::<u64>()).contains(&width) {
        return None;
    }
    let mut number = 0u64;
    for &byte in buffer.get(at..)?.get(..width)?.iter().rev() {
        number = number << 8 | u64::from(byte);
    }
    Some(offset(number))
}

/// Offsets point backwards.
fn follow(buffer: &[u8], at: usize, width: usize) -> Option<usize> {
    at.checked_sub(number(buffer, at, width)?)
}

/// A packed type has the type in its high six bits, and the logarithm of a width in its low two.
fn type_of(packed_type: u8) -> u8 {
    packed_type >> 2
}

fn width_of(packed_type: u8) -> usize {
    1 << (packed_type & 3)
}

impl<'a> Map<'a> {
    pub(crate) fn root(buffer: &'a [u8]) -> Option<Self> {
        let &[ref before @ .., packed_type, root_width] = buffer else { return None };
        if type_of(packed_type) != MAP {
            return None;
        }
        let root_at = before.len().checked_sub(root_width.into())?;
        let values = follow(buffer, root_at, root_width.into())?;
        Some(Self { buffer, values, width: width_of(packed_type) })
    }

    /// The position and the packed type of a key's value.
    fn find(&self, key: &str) -> Option<(usize, u8)> {
        let Self { buffer, values, width } = *self;
        // Before the values stand the offset of the keys, their width and the count. After them, the types.
        let before = |words: usize| values.checked_sub(words * width);
        let keys = follow(buffer, before(3)?, width)?;
        let key_width = number(buffer, before(2)?, width)?;
        let count = number(buffer, before(1)?, width)?;
        let types_at = values.checked_add(count.checked_mul(width)?)?;
        let types = buffer.get(types_at..)?.get(..count)?;
        let key_onwards = |index: usize| {
            let offset_at = keys.checked_add(index.checked_mul(key_width)?)?;
            buffer.get(follow(buffer, offset_at, key_width)?..)
        };
        for (index, &packed_type) in types.iter().enumerate() {
            // A key ends with a NUL.
            if let Some(text) = key_onwards(index)
                && let Some([0, ..]) = text.strip_prefix(key.as_bytes())
            {
                return Some((values + index * width, packed_type));
            }
        }
        None
    }

    pub(crate) fn size(&self, key: &str) -> Option<usize> {
        let (at, packed_type) = self.find(key)?;
        match type_of(packed_type) {
            INT | UINT => number(self.buffer, at, self.width),
            _ => None,
        }
    }

    pub(crate) fn text(&self, key: &str) -> Option<&'a str> {
        let (at, packed_type) = self.find(key)?;
        if type_of(packed_type) != STRING {
            return None;
        }
        let start = follow(self.buffer, at, self.width)?;
        let width = width_of(packed_type);
        let len = number(self.buffer, start.checked_sub(width)?, width)?;
        bytes::name(self.buffer.get(start..)?.get(..len)?, start).ok()
    }
}
