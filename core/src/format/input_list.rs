//! `qnn-net-run`'s input list: one inference a line, each entry a `path` or `name:=path`.
//!
//! ```
//! use qnnscope_core::format::input_list::InputList;
//!
//! let list = InputList::new("%conv1\nimage:=0.raw mask:=\"my mask.raw\"\n");
//! assert!(list.outputs().eq(["conv1"]));
//! let entry = list.lines().next().unwrap().entries().nth(1).unwrap()?;
//! assert_eq!((entry.name, entry.path), (Some("mask"), "my mask.raw"));
//! # Ok::<(), qnnscope_core::Error>(())
//! ```

use crate::{Error, Result};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A view of an input list.
#[derive(Debug, Clone, Copy)]
pub struct InputList<'a>(&'a [u8]);

/// The inputs of one inference.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// Counted from 1.
    pub number: usize,
    bytes: &'a [u8],
}

/// The file for one input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Entry<'a> {
    /// The input's name. Entries without one are in the graph's order.
    pub name: Option<&'a str>,
    /// The path as written, less any quotes.
    pub path: &'a str,
}

impl<'a> InputList<'a> {
    /// Faults show up in the [`entries`](Line::entries) of their line.
    pub fn new(text: &'a str) -> Self {
        let bytes = text.as_bytes();
        Self(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes))
    }

    /// The layers and tensors whose values leading `#` and `%` lines ask for.
    pub fn outputs(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let requests = self.all_lines().map_while(|line| line.after_mark());
        requests.flat_map(|names| names.split(is_separator)).filter(|name| !name.is_empty()).map(text)
    }

    /// The lines that stand for an inference.
    pub fn lines(&self) -> impl Iterator<Item = Line<'a>> + use<'a> {
        self.all_lines().filter(|line| line.after_mark().is_none())
    }

    fn all_lines(&self) -> impl Iterator<Item = Line<'a>> + use<'a> {
        let ending = if self.0.contains(&b'\n') { b'\n' } else { b'\r' };
        let lines = self.0.split(move |&byte| byte == ending).map(trimmed).zip(1..=usize::MAX);
        lines.filter(|(bytes, _)| !bytes.is_empty()).map(|(bytes, number)| Line { number, bytes })
    }
}

impl<'a> Line<'a> {
    /// The whole line, which may be one path with spaces in it.
    pub fn text(&self) -> &'a str {
        text(self.bytes)
    }

    /// Its entries. A path with spaces needs quotes, unless it follows a name.
    pub fn entries(&self) -> impl Iterator<Item = Result<Entry<'a>>> + use<'a> {
        let mut rest = self.bytes;
        let line = self.number;
        let has_names = assignment(rest).is_some();
        core::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let parsed = if has_names { named_entry(rest) } else { bare_entry(rest) };
            match parsed {
                Ok((entry, after)) => {
                    rest = trimmed(after);
                    Some(Ok(entry))
                }
                Err(what) => {
                    rest = &[];
                    Some(Err(Error::BadLine { line, what }))
                }
            }
        })
    }

    fn after_mark(&self) -> Option<&'a [u8]> {
        self.bytes.strip_prefix(b"#").or(self.bytes.strip_prefix(b"%"))
    }
}

/// Something, and the bytes after it.
type Parsed<'a, T> = core::result::Result<(T, &'a [u8]), &'static str>;

fn bare_entry(bytes: &[u8]) -> Parsed<'_, Entry<'_>> {
    let (path, rest) = quoted_or(bytes, || bytes.iter().position(u8::is_ascii_whitespace))?;
    Ok((Entry { name: None, path }, rest))
}

fn named_entry(bytes: &[u8]) -> Parsed<'_, Entry<'_>> {
    let (name, value) = assignment(bytes).ok_or("either every entry of a line has a name, or none has")?;
    let before_next_name = || {
        let (path_and_name, _) = assignment(value)?;
        Some(path_and_name.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0))
    };
    let (path, rest) = quoted_or(value, before_next_name)?;
    Ok((Entry { name: Some(text(name)), path }, rest))
}

/// The two sides of the first `:=`.
fn assignment(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().zip(bytes.iter().skip(1)).position(|pair| pair == (&b':', &b'='))?;
    let (name, rest) = bytes.split_at_checked(at)?;
    Some((name.trim_ascii(), rest.strip_prefix(b":=")?.trim_ascii()))
}

/// A path in quotes, or else the bytes before `end`.
fn quoted_or(bytes: &[u8], end: impl FnOnce() -> Option<usize>) -> Parsed<'_, &str> {
    let (path, rest) = match bytes.split_first() {
        Some((quote @ (b'"' | b'\''), inside)) => {
            let mut parts = inside.splitn(2, |byte| byte == quote);
            parts.next().zip(parts.next()).ok_or("a quote is not closed")?
        }
        _ => {
            let (path, rest) = end().and_then(|end| bytes.split_at_checked(end)).unwrap_or((bytes, &[]));
            (trimmed(path), rest)
        }
    };
    if path.is_empty() { Err("an entry has no path") } else { Ok((text(path), rest)) }
}

/// Spreadsheets and habit put commas and semicolons between entries.
fn is_separator(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b',' | b';')
}

fn trimmed(mut bytes: &[u8]) -> &[u8] {
    while let [first, rest @ ..] = bytes
        && is_separator(first)
    {
        bytes = rest;
    }
    while let [rest @ .., last] = bytes
        && is_separator(last)
    {
        bytes = rest;
    }
    bytes
}

/// UTF-8 that was split at ASCII bytes is still UTF-8.
fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(list: &str) -> Result<String> {
        let entry = |entry: Result<Entry<'_>>| entry.map(|e| format!("<{}|{}>", e.name.unwrap_or(""), e.path));
        let lines = InputList::new(list).lines().map(|line| line.entries().map(entry).collect::<Result<String>>());
        Ok(lines.collect::<Result<Vec<_>>>()?.join("/"))
    }

    #[test]
    fn lists_read_as_people_write_them() {
        let cases = [
            ("a b\nc\td", "<|a><|b>/<|c><|d>"),
            ("\u{feff}#conv1\r\n\r\n a, b \r\n;;\r\n# later\r\nc", "<|a><|b>/<|c>"),
            ("a\rb\r", "<|a>/<|b>"),
            ("'my a' \"it's\"", "<|my a><|it's>"),
            ("x:0:=C:\\my data\\a.raw  y := b", "<x:0|C:\\my data\\a.raw><y|b>"),
            ("in put:='a' 层 2:=b", "<in put|a><层 2|b>"),
        ];
        for (list, expected) in cases {
            assert_eq!(shown(list).as_deref(), Ok(expected), "{list:?}");
        }
    }

    #[test]
    fn a_fault_names_its_line() {
        for list in ["a\n\n'b", "a\n\nx:=", "a\n\nx:= y:=b", "a\n\nx:='a' b"] {
            assert!(matches!(shown(list), Err(Error::BadLine { line: 3, .. })), "{list:?}");
        }
    }

    #[test]
    fn only_leading_marks_ask_for_outputs() {
        assert!(InputList::new("#a b\n%c\nx.raw\n#d").outputs().eq(["a", "b", "c"]));
    }
}
