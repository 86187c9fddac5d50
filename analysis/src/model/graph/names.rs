//! The one way that names are matched across files.
//!
//! Converters replace punctuation, quantizers and layout passes add suffixes, and ExecuTorch adds
//! prefixes. A lookup tries ever looser spellings and stops at the first that finds anything, so an
//! exact name always beats a similar one.

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::HashMap;
use qnnscope_core::format::results::{Stem, make_distinct, sanitised};

use super::named_list::NamedList;

/// The name as QNN's tools spell it in file names.
pub fn sanitise(name: &str) -> String {
    sanitised(name).to_string()
}

/// Gives each name a file stem of its own. The rule is the core's, which has no heap to remember in.
#[derive(Debug, Default)]
pub struct FileNames {
    times_asked: HashMap<String, usize>,
}

impl FileNames {
    pub fn unique(&mut self, name: &str) -> String {
        let mut stems = [Stem::new(name)];
        make_distinct(&mut stems, |key| {
            let times = self.times_asked.entry(key.to_string()).or_default();
            *times += 1;
            *times - 1
        });
        stems[0].to_string()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spelling {
    Exact,
    /// Equal once punctuation is replaced.
    Sanitised,
    /// Equal once the prefixes and suffixes that tools add are removed.
    Bare,
    /// Equal once both are done.
    Undecorated,
}

impl Spelling {
    const ALL: [Self; 4] = [Self::Exact, Self::Sanitised, Self::Bare, Self::Undecorated];

    pub fn same(self, a: &str, b: &str) -> bool {
        self.key(a) == self.key(b)
    }

    fn key(self, name: &str) -> Cow<'_, str> {
        match self {
            Self::Exact => name.into(),
            // The SDK's converter puts `_` before a leading digit.
            Self::Sanitised if name.starts_with(|c: char| c.is_ascii_digit()) => format!("_{}", sanitise(name)).into(),
            Self::Sanitised => sanitise(name).into(),
            Self::Bare => undecorated(name).into(),
            Self::Undecorated => Self::Sanitised.key(undecorated(name)),
        }
    }
}

/// The name without what tools added to it.
pub fn undecorated(name: &str) -> &str {
    let mut name = without_executorch_marks(name);
    while let Some(shorter) = without_suffix(name).filter(|shorter| !shorter.is_empty()) {
        name = shorter;
    }
    name
}

fn without_suffix(name: &str) -> Option<&str> {
    const SUFFIXES: &[&str] = &[
        "_QuantizeLinear_Output",
        "_QuantizeLinear_Input",
        "_QuantizeLinear",
        "_DequantizeLinear_Output",
        "_DequantizeLinear",
        "_convert",
        "_quantized_transpose",
        "_quantized",
        "_nchw",
        "_nhwc",
        "_ncf",
        "_nfc",
        "_ncdhw",
        "_ndhwc",
        ".nchw",
        ".nhwc",
        ".ncf",
        ".nfc",
    ];
    let plain = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix));
    // ONNX Runtime's layout pass adds `_token_7`, and its QNN provider may add `_2` after that.
    let token = |name| without_number(name, '_')?.strip_suffix("_token");
    plain.or_else(|| token(name)).or_else(|| token(without_number(name, '_')?))
}

fn without_number(name: &str, separator: char) -> Option<&str> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    if stem.len() == name.len() {
        return None;
    }
    stem.strip_suffix(separator)
}

/// `input_0_x@0` and `output_aten_add@0` are the first outputs of the nodes `x` and `aten_add`.
fn without_executorch_marks(name: &str) -> &str {
    fn after_numbered<'a>(name: &'a str, prefix: &str) -> Option<&'a str> {
        name.strip_prefix(prefix)?.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix('_')
    }
    let Some(node) = name.strip_suffix("@0") else { return name };
    let node = after_numbered(node, "input_").or_else(|| node.strip_prefix("output_")).unwrap_or(node);
    after_numbered(node, "mutbuf_").unwrap_or(node)
}

/// Finds items by name. An item may be entered under several.
#[derive(Debug)]
pub struct Index<T> {
    entries: NamedList<T>,
    /// Sorted by the key of each spelling. Built on first use: most lookups end at the exact spelling.
    by_key: [OnceLock<NamedList<T>>; Spelling::ALL.len()],
}

impl<T: Copy + PartialEq> Index<T> {
    pub fn new(entries: impl IntoIterator<Item = (impl AsRef<str>, T)>) -> Self {
        Self { entries: entries.into_iter().collect(), by_key: Default::default() }
    }

    /// Every item that matches at this spelling, in the order entered.
    pub fn at(&self, spelling: Spelling, name: &str) -> &[T] {
        let by_key = self.by_key[spelling as usize].get_or_init(|| {
            self.entries.iter().map(|(name, item)| (spelling.key(name), item)).collect::<NamedList<T>>().sorted()
        });
        by_key.named(&spelling.key(name))
    }

    /// The items at the closest spelling that has any.
    pub fn closest(&self, name: &str) -> Option<(Spelling, &[T])> {
        Spelling::ALL
            .into_iter()
            .map(|spelling| (spelling, self.at(spelling, name)))
            .find(|(_, items)| !items.is_empty())
    }

    /// The one item that matches best; `None` if there is none, or a tie.
    pub fn find(&self, name: &str) -> Option<T> {
        match self.closest(name)? {
            (_, [item]) => Some(*item),
            _ => None,
        }
    }
}

impl Index<usize> {
    /// Items are numbered in order. An alias that is another item's own name is left out.
    pub(super) fn with_aliases<'a>(items: impl Iterator<Item = (&'a String, &'a Vec<String>)> + Clone) -> Self {
        let own: foldhash::HashSet<&String> = items.clone().map(|(name, _)| name).collect();
        let mut entries = Vec::new();
        for (id, (name, aliases)) in items.enumerate() {
            entries.push((name, id));
            for alias in aliases.iter().filter(|alias| !own.contains(alias)) {
                entries.push((alias, id));
            }
        }
        Self::new(entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_across_tools() {
        let cases = [
            ("input.1", "input_1"),
            ("23", "_23"),
            ("/act1/Relu_output_0", "_act1_Relu_output_0_QuantizeLinear"),
            ("b1_tokens", "b1_tokens_QuantizeLinear_Output"),
            ("x", "x_convert_QuantizeLinear"),
            ("conv1_op", "conv1_op_token_1"),
            ("/stem/Conv", "/stem/Conv_token_1_2"),
            ("aten_relu_default", "aten_relu_default@0"),
            ("aten_relu_default_0", "aten_relu_default@0"),
            ("b_state", "input_0_mutbuf_0_b_state@0"),
            ("层_é_🙂", "_____"),
        ];
        for (ours, theirs) in cases {
            assert_eq!(Index::new([(ours, 1), ("other", 2)]).find(theirs), Some(1), "{theirs}");
        }
    }

    #[test]
    fn names_that_sanitise_alike_get_different_files() {
        let mut names = FileNames::default();
        assert_eq!(
            ["a/b", "a.b", "A_b", "a_b_0", "../x"].map(|name| names.unique(name)),
            ["a_b", "a_b_0", "A_b_1", "a_b_0_0", "___x"]
        );
    }

    #[test]
    fn the_closest_spelling_wins_and_a_tie_is_no_match() {
        let index = Index::new([("a/b", 0), ("a.b", 1), ("conv_1", 2)]);
        assert_eq!([index.find("a.b"), index.find("a_b"), index.find("conv")], [Some(1), None, None]);
        assert_eq!(index.find("a.b_QuantizeLinear_Output"), Some(1));
    }
}
