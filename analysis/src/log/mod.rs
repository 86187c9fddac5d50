//! The root cause in a failing log.
//!
//! One fault prints a dozen errors whose codes change on the way up, and healthy runs print errors
//! too. So messages are ranked by how much they say, and neither by severity nor by coming last.

mod cause;
mod codes;
mod messages;
mod scan;
mod signs;
#[cfg(test)]
mod tests;
mod with_model;

pub use cause::Cause;
use indexmap::IndexSet;
use scan::Clue;
use signs::Rank;

pub use with_model::Target;

/// A message of the log.
#[derive(Debug, Clone)]
pub struct Quote {
    /// Counted from 1.
    pub line: usize,
    pub text: String,
}

#[derive(Debug, Clone, Default)]
pub struct Diagnosis {
    /// `None` for a healthy log, and for one that does not decide.
    pub cause: Option<Cause>,
    pub also_possible: Vec<Cause>,
    /// `None` for a healthy log.
    pub root: Option<Quote>,
    /// The validator's own words, on the line before it refuses an operator.
    pub lead_up: Option<Quote>,
    pub op: Option<String>,
    /// Sentences with the figures that the root gives.
    pub details: Vec<String>,
    /// Every operator that QNN refused, whatever the root is.
    pub refused_ops: Vec<String>,
    pub harmless_errors: usize,
    pub mentions_qnn: bool,
    special_fix: Option<String>,
}

/// Reads the output of QNN's tools or of a framework, or logcat.
pub fn diagnose(log: &str) -> Diagnosis {
    let scan::Scan { clues, harmless_errors, mentions_qnn } = scan::scan(log);
    let healthy = Diagnosis { harmless_errors, mentions_qnn, ..Diagnosis::default() };
    let Some(root) = clues.iter().min_by_key(|clue| (clue.rank, clue.cause.is_none(), clue.line)) else {
        return healthy;
    };
    // The operator is often named a few lines after the reason.
    let is_same_fault = |clue: &&Clue| {
        clue.line >= root.line && clue.rank == root.rank && (clue.cause == root.cause || root.rank == Rank::Refusal)
    };
    let is_lead_up =
        |clue: &&Clue| clue.rank == Rank::Unexplained && (1..=2).contains(&root.line.wrapping_sub(clue.line));
    let refused = clues.iter().filter(|clue| clue.rank == Rank::Refusal).filter_map(|clue| clue.op.clone());
    Diagnosis {
        cause: root.cause,
        also_possible: root.also.to_vec(),
        root: Some(quote(root)),
        lead_up: clues.iter().rfind(is_lead_up).filter(|_| root.rank == Rank::Refusal).map(quote),
        op: clues.iter().filter(is_same_fault).find_map(|clue| clue.op.clone()),
        details: Some(root.detail.clone()).into_iter().filter(|detail| !detail.is_empty()).collect(),
        refused_ops: refused.collect::<IndexSet<_>>().into_iter().collect(),
        special_fix: root.fix.map(str::to_owned),
        ..healthy
    }
}

fn quote(clue: &Clue) -> Quote {
    Quote { line: clue.line, text: clue.quote.clone() }
}

impl Diagnosis {
    /// The cause's id; `none` for a healthy log, and `unknown` rather than a guess.
    pub fn id(&self) -> &'static str {
        self.cause.map_or(if self.root.is_some() { "unknown" } else { "none" }, Cause::id)
    }

    pub fn headline(&self) -> &'static str {
        match (self.cause, &self.root, self.also_possible.is_empty()) {
            (Some(cause), ..) => cause.summary(),
            (None, None, _) => "The log shows no failure.",
            (None, Some(_), true) => "The log has an error whose cause qnnscope does not know.",
            (None, Some(_), false) => "The log shows a failure that several causes share.",
        }
    }

    pub fn fix(&self) -> Option<&str> {
        const LOG_MORE: &str = "The reason is often logged elsewhere. Run again with verbose logging (--log_level \
                                verbose; in ONNX Runtime, severity 0), and on Android save `adb logcat` too.";
        self.root.as_ref().map(|_| self.special_fix.as_deref().or(self.cause.map(Cause::fix)).unwrap_or(LOG_MORE))
    }
}
