//! The ZIP archives of QNN and ExecuTorch: DLCs, multi-SoC bundles and ETRecords.

use crate::Result;
use crate::syntax::zip;

/// A checked view of an archive whose members are stored and do not overlap.
#[derive(Debug, Clone, Copy)]
pub struct Archive<'a> {
    pub(super) members: zip::Archive<'a>,
    pub(super) file: &'a [u8],
}

impl<'a> Archive<'a> {
    /// Whether `file` starts as a ZIP does.
    pub fn recognises(file: &[u8]) -> bool {
        zip::Archive::recognises(file)
    }

    /// Checks the directory and every member's place.
    ///
    /// ```
    /// use qnnscope_core::{Error, format::model::archive::Archive};
    /// assert!(matches!(Archive::parse(b"PK\x03\x04"), Err(Error::Truncated { .. })));
    /// ```
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        Ok(Self { members: zip::Archive::parse(file)?, file })
    }

    /// Each member's name and content, in the directory's order.
    pub fn members(&self) -> impl Iterator<Item = (&'a str, &'a [u8])> + use<'a> {
        self.members.members().map(|member| (member.name, member.data))
    }

    /// The context binaries of a multi-SoC bundle. Each names its own SoC. Their weights may be in
    /// other members, so only the whole bundle is sure to run.
    pub fn context_binaries(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.members().filter(|(name, _)| name.as_bytes().starts_with(b"htp.cache.")).map(|(_, data)| data)
    }
}
