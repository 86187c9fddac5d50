//! The names in a tree of results, as `qnn-net-run` writes it: `Result_<n>/<tensor>.raw` holds float32,
//! and `Result_<n>/<tensor>_native.raw` the tensor's own type.
//!
//! ```
//! use std::collections::HashMap;
//! use qnnscope_core::format::results::{Stem, file_name, folder_name, make_distinct};
//!
//! let mut asked = HashMap::new();
//! let mut stems = ["conv/out", "conv_out"].map(Stem::new);
//! make_distinct(&mut stems, |key| {
//!     let times = asked.entry(key.to_string()).or_insert(0);
//!     *times += 1;
//!     *times - 1
//! });
//! assert_eq!(format!("{}/{}", folder_name(3), file_name(stems[0], true)), "Result_3/conv_out_0_native.raw");
//! assert_eq!(file_name(stems[1], false).to_string(), "conv_out.raw");
//! ```

use core::fmt::{self, Display, Write};

const FOLDER_PREFIX: &str = "Result_";
const NATIVE_SUFFIX: &str = "_native";
/// Leaves room for a number, a suffix and an extension within the 255 bytes that file systems allow.
const LONGEST_STEM: usize = 220;

/// The folder of a sample, counted from 0.
pub fn folder_name(sample: u32) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{FOLDER_PREFIX}{sample}"))
}

/// The sample that a folder of this name holds. Letter case is ignored, as some file systems do.
pub fn sample_number(folder_name: &str) -> Option<u32> {
    let (prefix, number) = folder_name.split_at_checked(FOLDER_PREFIX.len())?;
    if prefix.eq_ignore_ascii_case(FOLDER_PREFIX) { number.parse().ok() } else { None }
}

/// The file of a tensor. A native one holds the tensor's own type, and any other float32.
pub fn file_name(stem: impl Display, is_native: bool) -> impl Display {
    let suffix = if is_native { NATIVE_SUFFIX } else { "" };
    fmt::from_fn(move |f| write!(f, "{stem}{suffix}.raw"))
}

/// From a file's name without its extension: the tensor's name, and whether the file is native.
pub fn split_native(stem: &str) -> (&str, bool) {
    match stem.strip_suffix(NATIVE_SUFFIX) {
        Some(name) => (name, true),
        None => (stem, false),
    }
}

/// A name as QNN's tools spell it, in files and in a graph that they compose: `_` stands for every
/// character but ASCII letters and digits.
pub fn sanitised(name: &str) -> impl Display {
    fmt::from_fn(move |f| sanitised_chars(name).try_for_each(|letter| f.write_char(letter)))
}

fn sanitised_chars(name: &str) -> impl Iterator<Item = char> {
    name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' })
}

/// A tensor's name as the stem of a file: [`sanitised`], so that it cannot leave its folder, and cut to
/// a length that file systems take. Different names can give one stem; see [`make_distinct`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stem<'a> {
    name: &'a str,
    /// Appended where another tensor has the stem without it.
    number: Option<usize>,
}

impl<'a> Stem<'a> {
    /// The stem for the tensor of this name.
    pub fn new(name: &'a str) -> Self {
        Self { name, number: None }
    }

    fn letters(&self) -> impl Iterator<Item = char> {
        sanitised_chars(self.name).take(LONGEST_STEM)
    }

    fn spells_its_name(&self) -> bool {
        self.letters().eq(self.name.chars())
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, spell: fn(char) -> char) -> fmt::Result {
        for letter in self.letters() {
            f.write_char(spell(letter))?;
        }
        match self.number {
            Some(number) => write!(f, "_{number}"),
            None => Ok(()),
        }
    }

    /// The same for two stems that a file system may take for one.
    fn key(self) -> impl Display {
        fmt::from_fn(move |f| self.write(f, |letter| letter.to_ascii_lowercase()))
    }
}

impl Display for Stem<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, |letter| letter)
    }
}

/// Gives each stem a file of its own, even where the file system ignores letter case. A name that needs
/// no change keeps its file; the others give way with `_0`, `_1` and so on.
///
/// The caller remembers what is taken: `times_asked` must answer how often it has been given the same
/// text before. With the same memory, later calls keep clear of the stems of earlier ones, so names can
/// also be given one at a time.
pub fn make_distinct(stems: &mut [Stem<'_>], mut times_asked: impl FnMut(&dyn Display) -> usize) {
    // Every stem gets its chance before any is numbered, or a number could take a real name's file.
    in_order_of_right(stems, |stem| {
        stem.number = None;
        if times_asked(&stem.key()) > 0 {
            stem.number = Some(0);
        }
    });
    in_order_of_right(stems, |stem| {
        if stem.number.is_none() {
            return;
        }
        // Counting on from the last clash keeps many equal stems from taking quadratic time. No stem
        // has a `#`, so the count has a key of its own.
        let unnumbered = Stem::new(stem.name).key();
        loop {
            stem.number = Some(times_asked(&format_args!("{unnumbered}#")));
            if times_asked(&stem.key()) == 0 {
                break;
            }
        }
    });
}

/// Visits the stems that spell their names exactly, and then the others.
fn in_order_of_right<'a>(stems: &mut [Stem<'a>], mut visit: impl FnMut(&mut Stem<'a>)) {
    for exact in [true, false] {
        for stem in stems.iter_mut() {
            if stem.spells_its_name() == exact {
                visit(stem);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn distinct(names: &[&str], asked: &mut HashMap<String, usize>) -> Vec<String> {
        let mut stems: Vec<_> = names.iter().map(|name| Stem::new(name)).collect();
        make_distinct(&mut stems, |key| {
            let times = asked.entry(key.to_string()).or_default();
            *times += 1;
            *times - 1
        });
        stems.iter().map(Stem::to_string).collect()
    }

    #[test]
    fn names_are_read_as_they_are_written() {
        for sample in [0, 12, u32::MAX] {
            assert_eq!(sample_number(&folder_name(sample).to_string()), Some(sample));
        }
        assert_eq!(sample_number("RESULT_007"), Some(7));
        for other in ["Result_", "Result_x", "Result_-1", "Result_1.bak", "Results_1", "Result_4294967296", "结果层"]
        {
            assert_eq!(sample_number(other), None, "{other}");
        }
        assert_eq!(split_native("a_native_native"), ("a_native", true));
        assert_eq!(split_native("native"), ("native", false));
    }

    #[test]
    fn no_name_leaves_the_folder_or_takes_the_file_of_another() {
        let stems = distinct(&["a/b", "a_b", "a_b_0", "A_B", "../../x", "层"], &mut HashMap::new());
        assert_eq!(stems, ["a_b_2", "a_b", "a_b_0", "A_B_1", "______x", "_"]);
        let long = "n".repeat(300);
        let stems = distinct(&[&long, &format!("{long}!")], &mut HashMap::new());
        assert_eq!(stems, ["n".repeat(220), "n".repeat(220) + "_0"]);
    }

    #[test]
    fn names_can_come_one_at_a_time() {
        let mut asked = HashMap::new();
        let stems = ["a/b", "a.b", "A_b", "a_b_0"].map(|name| distinct(&[name], &mut asked).remove(0));
        assert_eq!(stems, ["a_b", "a_b_0", "A_b_1", "a_b_0_0"]);
    }

    #[test]
    fn equal_stems_take_linear_work() {
        let mut asked = HashMap::new();
        assert_eq!(distinct(&["层"; 1000], &mut asked)[999], "__998");
        assert!(asked.values().sum::<usize>() <= 3 * 1000);
    }
}
