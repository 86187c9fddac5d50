//! JSON as Python writes it, with `NaN` and `Infinity` among the numbers.

use std::borrow::Cow;
use std::path::Path;

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;

use crate::error::{InFile, Result};

/// A number that is not finite arrives as a string.
pub(super) fn parse<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    serde_json::from_str(&quoted(text)).in_file(path)
}

fn quoted(text: &str) -> Cow<'_, str> {
    if !text.contains("NaN") && !text.contains("Infinity") {
        return text.into();
    }
    // Strings are matched too, so that these words are left alone inside them.
    let tokens = Regex::new(r#""(?:[^"\\]|\\.)*"|(NaN|-?Infinity)"#).expect("a valid pattern");
    tokens.replace_all(text, |token: &Captures<'_>| match token.get(1) {
        Some(word) => format!("\"{}\"", word.as_str()),
        None => token[0].to_owned(),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_bare_words_are_quoted() {
        assert_eq!(super::quoted(r#"["a\"NaN", -Infinity, NaN]"#), r#"["a\"NaN", "-Infinity", "NaN"]"#);
    }
}
