//! Finds every message of a log that says something about a failure.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexSet};

use super::codes::Code;
use super::messages::{Message, messages, pattern, spelt};
use super::sign::{Condition, Groups, Rank};
use super::signs::{HARMLESS, SIGNS};
use crate::finding::failure::Cause;
use crate::finding::log::{Fact, Quote, SpecialFix};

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

/// What one message says about a failure.
pub(super) struct Clue {
    pub(super) rank: Rank,
    pub(super) quote: Quote,
    /// `None` where the message does not favour one of `also`.
    pub(super) cause: Option<Cause>,
    pub(super) also: &'static [Cause],
    pub(super) operator: Option<String>,
    /// Boxed, as a log may have millions of errors that state nothing.
    pub(super) fact: Option<Box<Fact>>,
    pub(super) special_fix: Option<&'static SpecialFix>,
    condition: Option<Condition>,
}

#[derive(Default)]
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
    let mut sources: Vec<&str> = SIGNS.iter().map(|sign| sign.pattern).collect();
    sources.extend(SIGNS.iter().filter_map(|sign| Some(sign.condition?.pattern)));
    sources.extend(HARMLESS);
    sources.extend([ERROR, FAILURE, QNN]);
    let set = RegexSet::new(sources.iter().map(|source| spelt(source))).expect("valid patterns");
    Patterns { sources, set, signs: SIGNS.iter().map(|_| OnceLock::new()).collect() }
});

pub(super) fn scan(log: &str) -> Scan {
    let mut scan = Scan::default();
    let mut in_log = foldhash::HashSet::default();
    for message in messages(log) {
        let matches = PATTERNS.set.matches(message.text.as_bytes());
        let in_message: Vec<&str> = matches.iter().map(|index| PATTERNS.sources[index]).collect();
        let earlier_clues = scan.clues.len();
        scan.clues.extend(matches.iter().filter_map(|index| Clue::from_sign(index, &message)));

        let is_error = in_message.contains(&ERROR);
        if is_error && in_message.iter().any(|source| HARMLESS.contains(source)) {
            scan.harmless_errors += 1;
        } else if is_error || in_message.contains(&FAILURE) {
            scan.clues.extend(Clue::from_code(&message));
            if is_error && scan.clues.len() == earlier_clues {
                scan.clues.push(Clue::new(Rank::Unexplained, &message, 0..1));
            }
        }
        in_log.extend(in_message);
    }
    let is_met = |condition: Condition| in_log.contains(condition.pattern) == condition.must_occur;
    scan.clues.retain(|clue| clue.condition.is_none_or(is_met));
    scan.mentions_qnn = in_log.contains(QNN);
    scan
}

impl Clue {
    /// It quotes the lines that `part` of the message touches.
    fn new(rank: Rank, message: &Message, part: Range<usize>) -> Self {
        let quote = Quote { line: message.line_at(part.start), text: message.lines_around(part).to_owned() };
        Self { rank, quote, cause: None, also: &[], operator: None, fact: None, special_fix: None, condition: None }
    }

    /// `None` where the pattern at `index` is not a sign's.
    fn from_sign(index: usize, message: &Message) -> Option<Self> {
        let sign = SIGNS.get(index)?;
        let regex = PATTERNS.signs[index].get_or_init(|| pattern(sign.pattern));
        let captures = regex.captures(message.text.as_bytes())?;
        let part = captures.get_match().range();
        let groups = Groups(captures);
        Some(Self {
            cause: sign.cause,
            also: sign.also,
            operator: groups.get("op"),
            fact: sign.fact.map(|read| Box::new(read(&groups))),
            special_fix: sign.special_fix,
            condition: sign.condition,
            ..Self::new(sign.rank, message, part)
        })
    }

    fn from_code(message: &Message) -> Option<Self> {
        let (at, code) = Code::find(&message.text)?;
        let mut clue = Self::new(code.rank(), message, at..at + 1);
        match code.causes {
            [only] => clue.cause = Some(*only),
            several => clue.also = several,
        }
        if !code.name.is_empty() {
            clue.fact = Some(Box::new(Fact::Code { number: code.number, name: code.name }));
        }
        Some(clue)
    }
}
