//! A log's lines as the messages that were printed: without colours, and whole again where a
//! console wrapped them.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// No console wraps a line before this many bytes.
const NARROWEST_CONSOLE: usize = 40;
/// Lines without a prefix are joined up to this length, which bounds the work on each message.
const LONGEST_JOINED: usize = 2048;

/// How the tools, logcat, Android Studio, the frameworks and a shell open a message.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let openings = concat!(
        r"(?-u)^(?:\d+\.\d+ms|\[ ?[A-Z]{3}|\[[VDIWEF][:\]]|(?:\d{4}-)?\d\d-\d\d \d|",
        r"[VDIWEF](?:/\w| \d\d:)|QnnDsp <|\d\d:\d\d:\d\d|",
        r"WARNING:|ERROR:|Traceback|Segmentation fault|Aborted|onnxruntime\.capi|[\w.]+(?:Error|Exception): )",
    );
    Regex::new(openings).expect("a valid pattern")
});

/// Spells a pattern for messages: letter case is ignored, and a space stands for any number of
/// them, as a console that wraps at a space drops it.
pub(super) fn spelt(pattern: &str) -> String {
    format!("(?i-u){}", pattern.replace(' ', r"\s*"))
}

pub(super) fn pattern(pattern: &str) -> Regex {
    RegexBuilder::new(&spelt(pattern)).build().expect("a valid pattern")
}

pub(super) struct Message {
    pub(super) text: String,
    /// Of the first line, counted from 1.
    first_line: usize,
    /// Where each further line starts in `text`.
    breaks: Vec<usize>,
}

impl Message {
    pub(super) fn line_at(&self, offset: usize) -> usize {
        self.first_line + self.breaks.partition_point(|&start| start <= offset)
    }

    /// The whole lines that `part` touches.
    pub(super) fn lines_around(&self, part: std::ops::Range<usize>) -> &str {
        let start = self.breaks.iter().rfind(|&&start| start <= part.start).map_or(0, |&start| start);
        let end = self.breaks.iter().find(|&&end| end >= part.end).map_or(self.text.len(), |&end| end);
        &self.text[start..end]
    }
}

pub(super) fn messages(log: &str) -> impl Iterator<Item = Message> {
    // Among line feeds, a carriage return is a progress bar's and starts no line.
    let lines = log.split(if log.contains('\n') { '\n' } else { '\r' });
    let plain = |line| anstream::adapter::strip_str(line).to_string().replace('\u{a0}', " ");
    let mut lines = lines.map(plain).zip(1..).peekable();
    std::iter::from_fn(move || {
        let (line, first_line) = lines.find(|(line, _)| !line.trim().is_empty())?;
        let mut message = Message { text: line.trim().to_owned(), first_line, breaks: Vec::new() };
        let mut last_length = line.len();
        let continues = |line: &str| !line.is_empty() && !OPENING.is_match(line.as_bytes());
        while last_length >= NARROWEST_CONSOLE
            && message.text.len() < LONGEST_JOINED
            && let Some((line, _)) = lines.next_if(|(line, _)| continues(line.trim()))
        {
            message.breaks.push(message.text.len());
            message.text += line.trim();
            last_length = line.len();
        }
        Some(message)
    })
}
