//! A FlexBuffer whose root is a small map of integers and strings.

use super::bytes::{self, offset};

const MAP: u8 = 9;

/// Every method answers `None` for a damaged buffer; the caller knows what was missing.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Map<'a> {
    buffer: &'a [u8],
    values: usize,
    width: usize,
}

fn number(buffer: &[u8], at: usize, width: usize) -> Option<usize> {
    let bytes = buffer.get(at..)?.get(..width).filter(|_| matches!(width, 1..=8))?;
    Some(offset(bytes.iter().rev().fold(0u64, |number, &byte| number << 8 | u64::from(byte))))
}

/// Offsets point backwards.
fn follow(buffer: &[u8], at: usize, width: usize) -> Option<usize> {
    at.checked_sub(number(buffer, at, width)?)
}

fn width_of(packed_type: u8) -> usize {
    1 << (packed_type & 3)
}

impl<'a> Map<'a> {
    pub(crate) fn root(buffer: &'a [u8]) -> Option<Self> {
        let &[ref before @ .., packed_type, root_width] = buffer else { return None };
        let values = follow(buffer, before.len().checked_sub(root_width.into())?, root_width.into())?;
        (packed_type >> 2 == MAP).then_some(Self { buffer, values, width: width_of(packed_type) })
    }

    /// The position and the packed type of a key's value.
    fn find(&self, key: &str) -> Option<(usize, u8)> {
        let Self { buffer, values, width } = *self;
        let before = |words: usize| values.checked_sub(words * width);
        let (keys, key_width) = (follow(buffer, before(3)?, width)?, number(buffer, before(2)?, width)?);
        let count = number(buffer, before(1)?, width)?;
        let types = buffer.get(values..)?.get(count.checked_mul(width)?..)?.get(..count)?;
        types.iter().enumerate().find_map(|(index, &packed_type)| {
            let name = buffer.get(follow(buffer, keys.checked_add(index.checked_mul(key_width)?)?, key_width)?..)?;
            name.strip_prefix(key.as_bytes())?.starts_with(&[0]).then_some((values + index * width, packed_type))
        })
    }

    pub(crate) fn size(&self, key: &str) -> Option<usize> {
        let (at, packed_type) = self.find(key)?;
        number(self.buffer, at, self.width).filter(|_| matches!(packed_type >> 2, 1 | 2))
    }

    pub(crate) fn text(&self, key: &str) -> Option<&'a str> {
        let (at, packed_type) = self.find(key).filter(|(_, packed_type)| packed_type >> 2 == 5)?;
        let (start, width) = (follow(self.buffer, at, self.width)?, width_of(packed_type));
        let len = number(self.buffer, start.checked_sub(width)?, width)?;
        bytes::name(self.buffer.get(start..)?.get(..len)?, start).ok()
    }
}
