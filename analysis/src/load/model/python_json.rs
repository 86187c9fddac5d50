//! JSON as Python writes it, with `NaN` and `Infinity` among the numbers.

use std::borrow::Cow;
use std::path::Path;

use regex::{Captures, Regex};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::error::Result;

/// A number that may not be finite, which [`parse`] hands on as a string. C++ writers put `null` for NaN.
#[derive(Clone, Copy)]
pub(super) struct Number(pub(super) f64);

impl Number {
    pub(super) fn from_value(value: &Value) -> Option<f64> {
        value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let number = Self::from_value(&value).or(value.is_null().then_some(f64::NAN));
        number.map(Self).ok_or_else(|| D::Error::custom("expected a number"))
    }
}

pub(super) fn parse<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    crate::load::json::parse(&quoted(text), path)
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
