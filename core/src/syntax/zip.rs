//! ZIP and ZIP64 archives whose members are stored. Checksums are not read: QNN writes zeros.

use core::ops::Range;

use super::bytes::{self, offset, read, take};
use super::schema;
use crate::limits::at_most;
use crate::{Error, Result};

// The records of PKWARE's APPNOTE, by byte. Each starts with its signature.
schema! {
    usize;
    /// Ends the file.
    end {
        COUNT = 10: "u16",
        DIRECTORY = 16: "u32",
        COMMENT_LENGTH = 20: "u16",
        BYTES = 22: "the comment follows",
    }
    /// Stands just before the end, in a ZIP64.
    locator {
        END_64 = 8: "u64",
        BYTES = 20: "the end follows",
    }
    end_64 {
        COUNT = 32: "u64",
        DIRECTORY = 48: "u64",
        BYTES = 56: "extensions follow",
    }
    /// One member in the directory.
    entry {
        FLAGS = 8: "u16",
        METHOD = 10: "u16, 0 for stored",
        STORED_SIZE = 20: "u32",
        ORIGINAL_SIZE = 24: "u32",
        NAME_LENGTH = 28: "u16",
        EXTRA_LENGTH = 30: "u16",
        COMMENT_LENGTH = 32: "u16",
        HEADER = 42: "u32",
        BYTES = 46: "the name, the extra fields and the comment follow",
    }
    /// Stands before a member's data.
    header {
        NAME_LENGTH = 26: "u16",
        EXTRA_LENGTH = 28: "u16",
        BYTES = 30: "the name, the extra fields and the data follow",
    }
}

const END_SIGNATURE: &[u8; 4] = b"PK\x05\x06";
const LOCATOR_SIGNATURE: &[u8; 4] = b"PK\x06\x07";
const END_64_SIGNATURE: &[u8; 4] = b"PK\x06\x06";
const ENTRY_SIGNATURE: &[u8; 4] = b"PK\x01\x02";
const HEADER_SIGNATURE: &[u8; 4] = b"PK\x03\x04";
const ENCRYPTED_FLAG: usize = 1;
const ZIP64_FIELD_ID: u16 = 1;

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

fn long(record: &[u8], at: usize) -> Result<usize> {
    read::<u64>(record, at, "a ZIP record").map(offset)
}

/// Its comment must reach the end of the file, or it belongs to an archive inside this one.
fn is_end_record(file: &[u8], at: usize) -> bool {
    let Ok(end) = record(file, at, END_SIGNATURE, end::BYTES) else { return false };
    short(end, end::COMMENT_LENGTH).is_ok_and(|comment| at + end::BYTES + comment == file.len())
}

impl<'a> Archive<'a> {
    pub(crate) fn recognises(file: &[u8]) -> bool {
        file.starts_with(HEADER_SIGNATURE)
    }

    /// Checks every member, and that no two overlap.
    pub(crate) fn parse(file: &'a [u8]) -> Result<Self> {
        let longest_end = end::BYTES + usize::from(u16::MAX);
        let end_at = (0..file.len()).rev().take(longest_end).find(|&at| is_end_record(file, at));
        let end_at = end_at.ok_or(Error::Truncated { at: file.len(), what: "the ZIP's directory" })?;
        let archive = match record(file, end_at.wrapping_sub(locator::BYTES), LOCATOR_SIGNATURE, locator::BYTES) {
            Ok(locator) => {
                let end_64 = record(file, long(locator, locator::END_64)?, END_64_SIGNATURE, end_64::BYTES)?;
                Self { file, count: long(end_64, end_64::COUNT)?, directory: long(end_64, end_64::DIRECTORY)? }
            }
            Err(_) => {
                let count = short(file, end_at + end::COUNT)?;
                let directory = offset(read::<u32>(file, end_at + end::DIRECTORY, "a ZIP record")?);
                Self { file, count, directory }
            }
        };
        archive.check()?;
        Ok(archive)
    }

    fn check(&self) -> Result<()> {
        let mut reached = 0;
        let mut next = self.directory;
        for index in 0..self.count {
            let extent = entry(self.file, &mut next)?.extent;
            if extent.end > self.directory {
                return Err(Error::Malformed { at: extent.start, what: "a ZIP member overlaps the directory" });
            }
            if extent.start < reached {
                at_most(index, MOST_UNORDERED_MEMBERS, "the number of ZIP members that are out of order")?;
                let overlaps = |other: Member<'_>| other.extent.start < extent.end && extent.start < other.extent.end;
                if self.members().take(index).any(overlaps) {
                    return Err(Error::Malformed { at: extent.start, what: "two ZIP members overlap" });
                }
            }
            reached = reached.max(extent.end);
        }
        if record(self.file, next, ENTRY_SIGNATURE, ENTRY_SIGNATURE.len()).is_ok() {
            return Err(Error::Malformed { at: next, what: "the ZIP's directory has more members than it counts" });
        }
        Ok(())
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = Member<'a>> + use<'a> {
        let file = self.file;
        let mut next = self.directory;
        (0..self.count).map_while(move |_| entry(file, &mut next).ok())
    }

    pub(crate) fn member(&self, name: &str) -> Option<Member<'a>> {
        self.members().find(|member| member.name == name)
    }
}

/// Reads the directory entry at `next`, and moves past it.
fn entry<'a>(file: &'a [u8], next: &mut usize) -> Result<Member<'a>> {
    let at = *next;
    let entry = record(file, at, ENTRY_SIGNATURE, entry::BYTES)?;
    let name_at = at + entry::BYTES;
    let name = take(file, name_at, short(entry, entry::NAME_LENGTH)?, "a member's name")?;
    let extra_at = name_at + name.len();
    let extra = take(file, extra_at, short(entry, entry::EXTRA_LENGTH)?, "a member's extra fields")?;
    *next = (extra_at + extra.len()).saturating_add(short(entry, entry::COMMENT_LENGTH)?);
    if short(entry, entry::FLAGS)? & ENCRYPTED_FLAG != 0 {
        return Err(Error::Invalid { what: "the archive is encrypted; use the file as its tool wrote it" });
    }
    let method = short(entry, entry::METHOD)?;
    if method != 0 {
        return Err(Error::Unsupported { what: "a repacked archive: ZIP compression method", found: method as u64 });
    }
    // A field that is all ones has its value in the ZIP64 extra field, in this order.
    let mut wide = zip64_field(extra).as_chunks().0.iter().copied().map(u64::from_le_bytes);
    let mut field = |position| match read::<u32>(entry, position, "a ZIP record")? {
        u32::MAX => wide.next().map(offset).ok_or(Error::Malformed { at, what: "a member has no ZIP64 size" }),
        narrow => Ok(offset(narrow)),
    };
    field(entry::ORIGINAL_SIZE)?;
    let len = field(entry::STORED_SIZE)?;
    let start = field(entry::HEADER)?;
    let header = record(file, start, HEADER_SIGNATURE, header::BYTES)?;
    let after_header = short(header, header::NAME_LENGTH)? + short(header, header::EXTRA_LENGTH)?;
    let data_at = (start + header::BYTES).saturating_add(after_header);
    let data = take(file, data_at, len, "a ZIP member")?;
    Ok(Member { name: bytes::name(name, at)?, data, extent: start..data_at + len })
}

fn zip64_field(mut extra: &[u8]) -> &[u8] {
    while let [id_low, id_high, len_low, len_high, rest @ ..] = extra {
        let len = u16::from_le_bytes([*len_low, *len_high]).into();
        let Some((field, after)) = rest.split_at_checked(len) else { break };
        if u16::from_le_bytes([*id_low, *id_high]) == ZIP64_FIELD_ID {
            return field;
        }
        extra = after;
    }
    &[]
}
