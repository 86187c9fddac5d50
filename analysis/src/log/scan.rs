//! Finds every message of a log that says something about a failure.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexSet};

use super::Cause;
use super::codes::Code;
use super::messages::{Message, messages, pattern, spelt};
use super::signs::{HARMLESS, Rank, SIGNS, Sign};

/// The error level of QNN's tools and of the frameworks, and the ways that a process dies. Logcat's
/// `E` is not enough: every app on a phone prints some.
const ERROR: &str = concat!(
    r"<E>|\[ ERROR \]|\[E:onnxruntime|\[ONNXRuntimeError\]|\bE[\s/]\s*\[?Qnn|^E [\d:.]+ executorch:|",
    r"(?-i:\bQNN_[A-Z_]+_ERROR_[A-Z])|^[\w.]+(?:Error|Exception):\s|Segmentation fault|^Aborted|Fatal signal \d",
);
/// A failure in words, which counts only together with a code.
const FAILURE: &str =
    r"(?:qnn|context|graph).*(?:fail|execute error|can.?t create)|(?:fail|can.?t).*(?:qnn|context|graph)";
const QNN: &str = "qnn|htp|onnxruntime|executorch|tflite|litert|genie";

#[derive(Debug, Clone)]
pub(super) struct Clue {
    pub(super) rank: Rank,
    pub(super) line: usize,
    pub(super) quote: String,
    /// `None` where the message does not favour one of `also`.
    pub(super) cause: Option<Cause>,
    pub(super) also: &'static [Cause],
    pub(super) op: Option<String>,
    pub(super) detail: String,
    pub(super) fix: Option<&'static str>,
    condition: Option<(&'static str, bool)>,
}

pub(super) struct Scan {
    /// In the log's order.
    pub(super) clues: Vec<Clue>,
    pub(super) harmless_errors: usize,
    pub(super) mentions_qnn: bool,
}

/// Every pattern in one automaton, so that a message is read once. The signs come first.
struct Patterns {
    sources: Vec<&'static str>,
    set: RegexSet,
    /// With their groups; compiled only for the few signs that a log has.
    signs: Vec<OnceLock<Regex>>,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let conditions = SIGNS.iter().filter_map(|sign| Some(sign.condition?.0));
    let others = conditions.chain(HARMLESS.iter().copied()).chain([ERROR, FAILURE, QNN]);
    let sources: Vec<&str> = SIGNS.iter().map(|sign| sign.pattern).chain(others).collect();
    let set = RegexSet::new(sources.iter().map(|source| spelt(source))).expect("valid patterns");
    Patterns { sources, set, signs: SIGNS.iter().map(|_| OnceLock::new()).collect() }
});

pub(super) fn scan(log: &str) -> Scan {
    let (mut clues, mut harmless_errors) = (Vec::new(), 0);
    let mut seen = foldhash::HashSet::default();
    for message in messages(log) {
        let matches = PATTERNS.set.matches(message.text.as_bytes());
        let found: Vec<&str> = matches.iter().map(|index| PATTERNS.sources[index]).collect();
        let before = clues.len();
        clues.extend(matches.iter().filter_map(|index| from_sign(index, &message)));
        let is_error = found.contains(&ERROR);
        if is_error && found.iter().any(|source| HARMLESS.contains(source)) {
            harmless_errors += 1;
        } else if is_error || found.contains(&FAILURE) {
            clues.extend(from_code(&message));
            clues.extend((is_error && clues.len() == before).then(|| clue(Rank::Unexplained, &message, 0)));
        }
        seen.extend(found);
    }
    clues.retain(|clue| clue.condition.is_none_or(|(pattern, wanted)| seen.contains(pattern) == wanted));
    Scan { clues, harmless_errors, mentions_qnn: seen.contains(QNN) }
}

fn clue(rank: Rank, message: &Message, at: usize) -> Clue {
    Clue {
        rank,
        line: message.line_at(at),
        quote: message.lines_around(at..at + 1).to_owned(),
        cause: None,
        also: &[],
        op: None,
        detail: String::new(),
        fix: None,
        condition: None,
    }
}

fn from_sign(index: usize, message: &Message) -> Option<Clue> {
    let &Sign { rank, pattern: source, cause, also, detail, fix, condition } = SIGNS.get(index)?;
    let groups = PATTERNS.signs[index].get_or_init(|| pattern(source)).captures(message.text.as_bytes())?;
    let mut filled = Vec::new();
    groups.expand(detail.as_bytes(), &mut filled);
    Some(Clue {
        quote: message.lines_around(groups.get_match().range()).to_owned(),
        cause,
        also,
        op: groups.name("op").map(|op| String::from_utf8_lossy(op.as_bytes()).into_owned()),
        detail: String::from_utf8_lossy(&filled).into_owned(),
        fix,
        condition,
        ..clue(rank, message, groups.get_match().start())
    })
}

fn from_code(message: &Message) -> Option<Clue> {
    let (at, code) = Code::find(&message.text)?;
    let (cause, also) = match code.causes {
        [only] => (Some(*only), [].as_slice()),
        several => (None, several),
    };
    let detail = if code.name.is_empty() { String::new() } else { format!("{} is QNN_{}.", code.number, code.name) };
    Some(Clue { cause, also, detail, ..clue(code.rank(), message, at) })
}
