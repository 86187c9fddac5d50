//! NumPy's `.npy` header.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till};
use nom::character::complete::multispace0;
use nom::combinator::value;
use nom::sequence::{delimited, terminated};
use nom::{IResult, Parser};

use crate::model::{DataType, Shape};
use crate::syntax::bytes::{offset, read, take};
use crate::{Error, Result};

/// The first bytes of every `.npy` file.
pub const MAGIC: &[u8] = b"\x93NUMPY";

/// The magic is followed by a major and a minor version, and then by the length of the header's text.
const VERSION_AT: usize = MAGIC.len();
const LENGTH_AT: usize = VERSION_AT + 2;

/// NumPy's code for each type that it has, without the byte order.
const TYPE_CODES: &[(DataType, &str)] = &[
    (DataType::BOOL8, "b1"),
    (DataType::U8, "u1"),
    (DataType::I8, "i1"),
    (DataType::U16, "u2"),
    (DataType::I16, "i2"),
    (DataType::U32, "u4"),
    (DataType::I32, "i4"),
    (DataType::U64, "u8"),
    (DataType::I64, "i8"),
    (DataType::F16, "f2"),
    (DataType::F32, "f4"),
    (DataType::F64, "f8"),
];

/// NumPy's code for the type that stores `data_type`, such as `u1`; `None` for bf16.
pub fn type_code(data_type: DataType) -> Option<&'static str> {
    let stores_it = |known: DataType| known != DataType::BOOL8 && known.storage() == data_type.storage();
    let (_, code) = TYPE_CODES.iter().find(|&&(known, _)| known == data_type || stores_it(known))?;
    Some(code)
}

/// What a `.npy` file says of its array.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Header {
    /// The element type.
    pub data_type: DataType,
    /// The array's dimensions.
    pub shape: Shape,
    /// Whether the first dimension, not the last, varies fastest.
    pub fortran_order: bool,
    /// Whether each element's bytes are stored most significant first.
    pub big_endian: bool,
    /// The byte at which the elements start.
    pub data_start: usize,
}

impl Header {
    /// Reads versions 1 to 3 from the start of a file. Nothing is ever unpickled.
    ///
    /// ```
    /// let file = b"\x93NUMPY\x01\x00\x36\x00{'descr': '<f4', 'fortran_order': False, 'shape':(2,)}";
    /// assert_eq!(*qnnscope_core::format::npy::Header::parse(file)?.shape, [2]);
    /// # Ok::<(), qnnscope_core::Error>(())
    /// ```
    pub fn parse(file: &[u8]) -> Result<Self> {
        const WHAT: &str = "the .npy header";
        if take(file, 0, MAGIC.len(), WHAT)? != MAGIC {
            return Err(Error::Malformed { at: 0, what: "it does not start as a .npy file does" });
        }
        let (at, len) = match read::<u8>(file, VERSION_AT, WHAT)? {
            1 => (LENGTH_AT + size_of::<u16>(), read::<u16>(file, LENGTH_AT, WHAT)?.into()),
            2 | 3 => (LENGTH_AT + size_of::<u32>(), offset(read::<u32>(file, LENGTH_AT, WHAT)?)),
            found => return Err(Error::Unsupported { what: ".npy version", found: found.into() }),
        };
        let text = take(file, at, len, WHAT)?;
        let malformed = Error::Malformed { at, what: "the .npy header lacks its type, order or shape" };
        let (data_type, big_endian) = element_type(field(text, b"descr").ok_or(malformed)?)?;
        let order_text = field(text, b"fortran_order").ok_or(malformed)?;
        let (_, fortran_order) = boolean(order_text).map_err(|_| malformed)?;
        let shape = shape(field(text, b"shape").ok_or(malformed)?, malformed)?;
        Ok(Self { data_type, shape, fortran_order, big_endian, data_start: at + len })
    }
}

fn quoted(text: &[u8]) -> IResult<&[u8], &[u8], ()> {
    let quote = || alt((tag("'"), tag("\"")));
    delimited(quote(), take_till(|b| b == b'\'' || b == b'"'), quote()).parse(text)
}

fn boolean(text: &[u8]) -> IResult<&[u8], bool, ()> {
    alt((value(true, tag("True")), value(false, tag("False")))).parse(text)
}

// nom's parsers of single characters keep paths that panic.
fn mark<'a>(mark: &'static str) -> impl Parser<&'a [u8], Output = &'a [u8], Error = ()> {
    delimited(multispace0, tag(mark), multispace0)
}

/// The text from the value of `key` on.
fn field<'a>(mut text: &'a [u8], key: &[u8]) -> Option<&'a [u8]> {
    loop {
        match terminated(quoted, mark(":")).parse(text) {
            Ok((rest, found)) if found == key => return Some(rest),
            _ => text = text.get(1..)?,
        }
    }
}

/// The type, and whether it is big-endian.
fn element_type(text: &[u8]) -> Result<(DataType, bool)> {
    let (_, description) = quoted(text).unwrap_or_default();
    let (big_endian, code) = match description {
        [order @ (b'<' | b'>' | b'|' | b'='), code @ ..] => (*order == b'>', code),
        code => (false, code),
    };
    let what = match code {
        [b'O', ..] => "the array holds pickled Python objects, which are never loaded; save a numeric array",
        _ => "the array holds no plain integers or floats; save it with `.astype(numpy.float32)`",
    };
    let known = TYPE_CODES.iter().find(|(_, known)| known.as_bytes() == code);
    let &(data_type, _) = known.ok_or(Error::Invalid { what })?;
    Ok((data_type, big_endian))
}

/// From a Python tuple, such as `(3, 4)`, `(5,)` or `()`.
fn shape(text: &[u8], malformed: Error) -> Result<Shape> {
    let opened = text.strip_prefix(b"(").ok_or(malformed)?;
    let end = opened.iter().position(|&byte| byte == b')').ok_or(malformed)?;
    let inside = opened.get(..end).unwrap_or_default().trim_ascii();
    if inside.is_empty() {
        return Ok(Shape::default());
    }
    let items = inside.strip_suffix(b",").unwrap_or(inside).split(|&byte| byte == b',');
    if items.clone().any(|item| dimension(item).is_none()) {
        return Err(malformed);
    }
    Shape::new(items.filter_map(dimension))
}

fn dimension(item: &[u8]) -> Option<u32> {
    let item = item.trim_ascii();
    // Python 2 wrote `3L`.
    let digits = item.strip_suffix(b"L").unwrap_or(item);
    str::from_utf8(digits).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(version: u8, text: &str) -> Vec<u8> {
        let len = &(text.len() as u32).to_le_bytes()[..if version == 1 { 2 } else { 4 }];
        [MAGIC, &[version, 0], len, text.as_bytes()].concat()
    }

    #[test]
    fn every_version_and_spelling_is_read() {
        let cases: [(_, _, _, &[u32], _); 3] = [
            (1, "{'descr': '<f2', 'fortran_order': False, 'shape': (), }  \n", DataType::F16, &[], false),
            (2, "{'shape': (3L, 4L), 'fortran_order': True, 'descr': '>i8'}", DataType::I64, &[3, 4], true),
            (3, r#"{"descr":"|b1","fortran_order":False,"shape":( 5 , )}"#, DataType::BOOL8, &[5], false),
        ];
        for (version, text, data_type, dims, is_unusual) in cases {
            let (file, shape) = (file(version, text), Shape::new(dims.iter().copied()).unwrap());
            let expected =
                Header { data_type, shape, fortran_order: is_unusual, big_endian: is_unusual, data_start: file.len() };
            assert_eq!(Header::parse(&file), Ok(expected));
            assert!((0..file.len()).all(|len| matches!(Header::parse(&file[..len]), Err(Error::Truncated { .. }))));
        }
    }

    #[test]
    fn what_is_no_tensor_is_refused() {
        let deep = format!("({})", "1,".repeat(17));
        let cases = [
            ("'|O'", "(1,)", "pickled"),
            ("[('a', '<f4')]", "(1,)", "no plain"),
            ("'<c8'", "(1,)", "no plain"),
            ("'<f4'", "(-1,)", "shape"),
            ("'<f4'", "(4294967296,)", "shape"),
            ("'<f4'", &deep, "rank"),
        ];
        for (description, shape, cause) in cases {
            let text = format!("{{'descr': {description}, 'fortran_order': False, 'shape': {shape}}}");
            assert!(Header::parse(&file(1, &text)).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
