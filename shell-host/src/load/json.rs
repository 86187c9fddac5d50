//! JSON within the stated limits.

use std::path::Path;

use qnnscope_core::limits::{MAX_NESTING, at_most};
use serde::de::DeserializeOwned;

use crate::error::{InFile, Result};

pub(super) fn parse<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    check_nesting(text).in_file(path)?;
    serde_json::from_str(text).in_file(path)
}

/// serde_json has a limit of its own, but none for the values that a reader passes over.
pub(super) fn check_nesting(text: &str) -> qnnscope_core::Result<()> {
    let (mut depth, mut rest) = (0usize, text.as_bytes());
    while let [byte, after @ ..] = rest {
        rest = after;
        match byte {
            b'"' => rest = after_string(rest),
            b'[' | b'{' => depth = at_most(depth + 1, MAX_NESTING, "the nesting of the JSON")?,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    loop {
        match rest {
            [b'"', after @ ..] => return after,
            [b'\\', _, after @ ..] | [_, after @ ..] => rest = after,
            [] => return rest,
        }
    }
}
