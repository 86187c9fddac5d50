//! Protocol buffers, read by field number.

use super::bytes::{self, offset};
use crate::{Error, Result};

/// A field's key is its number, and then this many bits that say how its value is stored.
const WIRE_TYPE_BITS: u32 = 3;
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

/// Set in each byte of a varint but the last. The other seven bits are a digit.
const CONTINUES: u8 = 0x80;
/// Enough digits for 64 bits.
const LONGEST_VARINT: usize = 10;

/// A message, a string or a packed list: the wire format does not tell them apart.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Message<'a> {
    pub(crate) bytes: &'a [u8],
    /// Where it starts in its file.
    pub(crate) at: usize,
}

#[derive(Debug, Clone, Copy)]
enum Value<'a> {
    Number(u64),
    Delimited(Message<'a>),
}

/// How the elements of a packed list are stored.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Packing {
    Varint,
    Fixed(usize),
}

impl<'a> Message<'a> {
    fn advance(&mut self, len: usize) -> Result<Self> {
        let (head, rest) = self.bytes.split_at_checked(len).ok_or(Error::Truncated { at: self.at, what: "a field" })?;
        let head = Self { bytes: head, at: self.at };
        *self = Self { bytes: rest, at: self.at.saturating_add(len) };
        Ok(head)
    }

    fn next_number(&mut self, packing: Packing) -> Result<u64> {
        let (len, digit_bits, digit_mask) = match packing {
            Packing::Fixed(len) => (len, 8, u8::MAX),
            Packing::Varint => {
                let continuing = self.bytes.iter().take(LONGEST_VARINT).take_while(|&&byte| byte >= CONTINUES);
                (continuing.count() + 1, 7, !CONTINUES)
            }
        };
        if len > LONGEST_VARINT {
            return Err(Error::Malformed { at: self.at, what: "a number is longer than 64 bits" });
        }
        let mut number = 0;
        for &byte in self.advance(len)?.bytes.iter().rev() {
            number = number << digit_bits | u64::from(byte & digit_mask);
        }
        Ok(number)
    }

    fn next_field(&mut self) -> Result<(u64, Value<'a>)> {
        let at = self.at;
        let key = self.next_number(Packing::Varint)?;
        let number = key >> WIRE_TYPE_BITS;
        let wire_type = key & ((1 << WIRE_TYPE_BITS) - 1);
        if number == 0 {
            return Err(Error::Malformed { at, what: "a field has no number" });
        }
        let value = match wire_type {
            VARINT => Value::Number(self.next_number(Packing::Varint)?),
            FIXED_64 => Value::Number(self.next_number(Packing::Fixed(8))?),
            FIXED_32 => Value::Number(self.next_number(Packing::Fixed(4))?),
            DELIMITED => {
                let len = self.next_number(Packing::Varint)?;
                Value::Delimited(self.advance(offset(len))?)
            }
            _ => return Err(Error::Malformed { at, what: "a field has an unknown wire type" }),
        };
        Ok((number, value))
    }

    /// Reads to the end with `read`, or to its first error.
    fn drain<T>(mut self, read: impl Fn(&mut Self) -> Result<T>) -> impl Iterator<Item = Result<T>> {
        core::iter::from_fn(move || {
            if self.bytes.is_empty() {
                return None;
            }
            let item = read(&mut self);
            if item.is_err() {
                self.bytes = &[];
            }
            Some(item)
        })
    }

    fn values(self, field: u64) -> impl Iterator<Item = Result<Value<'a>>> {
        self.drain(Self::next_field).filter_map(move |found| match found {
            Ok((number, value)) if number == field => Some(Ok(value)),
            Ok(_) => None,
            Err(error) => Some(Err(error)),
        })
    }

    /// Each occurrence of a message or string field.
    pub(crate) fn repeated(self, field: u64) -> impl Iterator<Item = Result<Self>> {
        self.values(field).map(move |value| match value? {
            Value::Delimited(message) => Ok(message),
            Value::Number(_) => Err(Error::Malformed { at: self.at, what: "a field has the wrong wire type" }),
        })
    }

    /// The elements of a list of numbers, packed or not.
    pub(crate) fn numbers(self, field: u64, packing: Packing) -> impl Iterator<Item = Result<u64>> {
        self.values(field).flat_map(move |value| {
            let (single, packed) = match value {
                Ok(Value::Delimited(packed)) => (None, packed),
                Ok(Value::Number(number)) => (Some(Ok(number)), Self::default()),
                Err(error) => (Some(Err(error)), Self::default()),
            };
            single.into_iter().chain(packed.drain(move |rest| rest.next_number(packing)))
        })
    }

    /// Of a field that occurs more than once, the last counts.
    pub(crate) fn child(self, field: u64) -> Result<Option<Self>> {
        last(self.repeated(field))
    }

    pub(crate) fn number(self, field: u64) -> Result<Option<u64>> {
        last(self.numbers(field, Packing::Varint))
    }

    /// Empty where absent.
    pub(crate) fn text(self, field: u64) -> Result<&'a str> {
        self.child(field)?.unwrap_or_default().as_text()
    }

    pub(crate) fn as_text(self) -> Result<&'a str> {
        bytes::name(self.bytes, self.at)
    }
}

/// The last item, unless there is an error before it.
fn last<T>(items: impl Iterator<Item = Result<T>>) -> Result<Option<T>> {
    let mut last = None;
    for item in items {
        last = Some(item?);
    }
    Ok(last)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(bytes: &[u8]) -> Message<'_> {
        Message { bytes, at: 0 }
    }

    #[test]
    fn a_list_reads_alike_packed_and_not() {
        for bytes in [&[0x08, 0x96, 0x01, 0x08, 0x03][..], &[0x0A, 3, 0x96, 0x01, 0x03]] {
            assert_eq!(message(bytes).numbers(1, Packing::Varint).collect::<Result<Vec<_>>>(), Ok(vec![150, 3]));
        }
    }

    #[test]
    fn a_bad_field_is_an_error_at_its_place() {
        assert_eq!(message(&[0x12, 5, b'a']).text(2), Err(Error::Truncated { at: 2, what: "a field" }));
        assert!(matches!(message(&[0xFF; 12]).number(1), Err(Error::Malformed { at: 0, .. })));
    }
}
