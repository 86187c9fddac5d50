//! The most that any reader accepts. Each is well above what real models need.

use crate::{Error, Result};

/// Levels of nesting in a file.
pub const MAX_NESTING: usize = 64;
/// Dimensions of a tensor.
pub const MAX_RANK: usize = 16;
/// Operators in a model or a profile.
pub const MAX_OPERATORS: usize = 1_000_000;
/// Bytes in a name.
pub const MAX_NAME_BYTES: usize = 64 * 1024;

/// Keeps work in proportion to a file's size.
///
/// Offsets can point at one table many times, so a small file can describe an enormous tree. A
/// reader spends the size of everything it visits, and stops when the budget is gone.
#[derive(Debug, Clone)]
pub struct Budget(usize);

impl Budget {
    /// Writers share strings and small tables, so an honest file is visited more than once over.
    const VISITS_PER_BYTE: usize = 32;

    /// The budget for reading `bytes` bytes of input.
    pub fn for_input(bytes: usize) -> Self {
        Self(bytes.saturating_mul(Self::VISITS_PER_BYTE))
    }

    /// Adds the budget for another file that the input names.
    pub fn add_input(&mut self, bytes: usize) {
        self.0 = self.0.saturating_add(Self::for_input(bytes).0);
    }

    /// Accounts for a visit to `bytes` bytes.
    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        let what = "the number of times that offsets point at the same data";
        self.0 = self.0.checked_sub(bytes).ok_or(Error::TooLarge { what, limit: Self::VISITS_PER_BYTE })?;
        Ok(())
    }
}

/// Refuses a count above its limit.
pub fn at_most(count: usize, limit: usize, what: &'static str) -> Result<usize> {
    if count > limit { Err(Error::TooLarge { what, limit }) } else { Ok(count) }
}
