//! ZIP and ZIP64 archives whose members are stored. Checksums are not read: QNN writes zeros.

use core::ops::Range;

use super::bytes::{self, offset, read, take};
use crate::limits::at_most;
use crate::{Error, Result};

/// Members that are out of order are checked pair by pair, as there is no memory to sort them in.
const MOST_UNORDERED_MEMBERS: usize = 1024;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Archive<'a> {
    file: &'a [u8],
    directory: usize,
    count: usize,
}

#[derive(Debug, Clone)]
pub(crate) struct Member<'a> {
    pub(crate) name: &'a str,
    pub(crate) data: &'a [u8],
    /// From its header to the end of its data.
    extent: Range<usize>,
}

impl Member<'_> {
    /// Where its data starts in the archive.
    pub(crate) fn position(&self) -> usize {
        self.extent.end.saturating_sub(self.data.len())
    }
}

fn record<'a>(file: &'a [u8], at: usize, signature: &[u8; 4], len: usize) -> Result<&'a [u8]> {
    let damaged = Error::Malformed { at, what: "a ZIP record is not where the directory says" };
    take(file, at, len, "a ZIP record").ok().filter(|record| record.starts_with(signature)).ok_or(damaged)
}

fn short(record: &[u8], at: usize) -> Result<usize> {
    read::<u16>(record, at, "a ZIP record").map(usize::from)
}

impl<'a> Archive<'a> {
    pub(crate) fn recognises(file: &[u8]) -> bool {
        file.starts_with(b"PK\x03\x04")
    }

    /// Checks every member, and that no two overlap.
    pub(crate) fn parse(file: &'a [u8]) -> Result<Self> {
        // Its comment must reach the end of the file, or it belongs to an archive inside this one.
        let is_end = |&at: &usize| {
            record(file, at, b"PK\x05\x06", 22)
                .and_then(|end| short(end, 20))
                .is_ok_and(|comment| at + 22 + comment == file.len())
        };
        let end = (0..file.len()).rev().take(22 + usize::from(u16::MAX)).find(is_end);
        let end = end.ok_or(Error::Truncated { at: file.len(), what: "the ZIP's directory" })?;
        let (count, directory) = match record(file, end.wrapping_sub(20), b"PK\x06\x07", 20) {
            Ok(locator) => {
                let end = record(file, offset(read::<u64>(locator, 8, "a ZIP record")?), b"PK\x06\x06", 56)?;
                (offset(read::<u64>(end, 32, "a ZIP record")?), offset(read::<u64>(end, 48, "a ZIP record")?))
            }
            Err(_) => (short(file, end + 10)?, offset(read::<u32>(file, end + 16, "a ZIP record")?)),
        };
        let archive = Self { file, directory, count };
        archive.check()?;
        Ok(archive)
    }

    fn check(&self) -> Result<()> {
        let (mut reached, mut next) = (0, self.directory);
        for index in 0..self.count {
            let extent = entry(self.file, &mut next)?.extent;
            if extent.end > self.directory {
                return Err(Error::Malformed { at: extent.start, what: "a ZIP member overlaps the directory" });
            }
            if extent.start < reached {
                at_most(index, MOST_UNORDERED_MEMBERS, "the number of ZIP members that are out of order")?;
                if self
                    .members()
                    .take(index)
                    .any(|other| other.extent.start < extent.end && extent.start < other.extent.end)
                {
                    return Err(Error::Malformed { at: extent.start, what: "two ZIP members overlap" });
                }
            }
            reached = reached.max(extent.end);
        }
        match record(self.file, next, b"PK\x01\x02", 4) {
            Ok(_) => Err(Error::Malformed { at: next, what: "the ZIP's directory has more members than it counts" }),
            Err(_) => Ok(()),
        }
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = Member<'a>> + use<'a> {
        let (file, mut next) = (self.file, self.directory);
        (0..self.count).map_while(move |_| entry(file, &mut next).ok())
    }

    pub(crate) fn member(&self, name: &str) -> Option<Member<'a>> {
        self.members().find(|member| member.name == name)
    }
}

/// Reads the directory entry at `next`, and moves past it.
fn entry<'a>(file: &'a [u8], next: &mut usize) -> Result<Member<'a>> {
    let at = *next;
    let entry = record(file, at, b"PK\x01\x02", 46)?;
    let name = take(file, at + 46, short(entry, 28)?, "a member's name")?;
    let extra = take(file, at + 46 + name.len(), short(entry, 30)?, "a member's extra fields")?;
    *next = (at + 46 + name.len() + extra.len()).saturating_add(short(entry, 32)?);
    if short(entry, 8)? & 1 != 0 {
        return Err(Error::Invalid { what: "the archive is encrypted; use the file as its tool wrote it" });
    }
    if let method @ 1.. = short(entry, 10)? {
        return Err(Error::Unsupported { what: "a repacked archive: ZIP compression method", found: method as u64 });
    }
    // A field that is all ones has its value in the ZIP64 extra field, in this order.
    let mut wide = zip64_field(extra).as_chunks().0.iter().copied().map(u64::from_le_bytes);
    let mut field = |position| match read::<u32>(entry, position, "a ZIP record")? {
        u32::MAX => wide.next().map(offset).ok_or(Error::Malformed { at, what: "a member has no ZIP64 size" }),
        narrow => Ok(offset(narrow)),
    };
    let (_, len, start) = (field(24)?, field(20)?, field(42)?);
    let header = record(file, start, b"PK\x03\x04", 30)?;
    let data_at = (start + 30).saturating_add(short(header, 26)? + short(header, 28)?);
    let data = take(file, data_at, len, "a ZIP member")?;
    Ok(Member { name: bytes::name(name, at)?, data, extent: start..data_at + len })
}

fn zip64_field(mut extra: &[u8]) -> &[u8] {
    while let [id_low, id_high, len_low, len_high, rest @ ..] = extra {
        let len = u16::from_le_bytes([*len_low, *len_high]).into();
        let Some((field, after)) = rest.split_at_checked(len) else { break };
        if [*id_low, *id_high] == [1, 0] {
            return field;
        }
        extra = after;
    }
    &[]
}
