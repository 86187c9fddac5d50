//! Whether it will load and what it takes, which a file and a folder say alike.

use indexmap::IndexSet;
use serde::Serialize;

use crate::finding::Finding;
use crate::loading::{Memory, Target, Verdict};
use crate::report::{Report, Tone};
use crate::text::bytes;

/// A finding in words.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub(super) struct Reason {
    cause: &'static str,
    pub(super) message: String,
    pub(super) fix: String,
}

/// Findings whose figures round to the same sentence are one reason.
pub(super) fn reasons<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> IndexSet<Reason> {
    let mut reasons = IndexSet::new();
    for finding in findings {
        reasons.insert(Reason { cause: finding.cause(), message: finding.to_string(), fix: finding.advice() });
    }
    reasons
}

#[derive(Serialize)]
pub(super) struct VerdictJson {
    /// `null` where it is unknown.
    loads: Option<bool>,
    reasons: IndexSet<Reason>,
    unknown: IndexSet<Reason>,
}

impl VerdictJson {
    pub(super) fn new(verdict: &Verdict) -> Self {
        Self { loads: verdict.loads(), reasons: reasons(verdict.reasons()), unknown: reasons(verdict.unknowns()) }
    }
}

pub(super) fn say_verdict(report: &mut Report<'_>, verdict: &Verdict, target: Target) {
    let on = target.soc.map(|soc| format!(" on {}", soc.part)).unwrap_or_default();
    let with = target.runtime.map(|runtime| format!(" with runtime {runtime}")).unwrap_or_default();
    match verdict.loads() {
        Some(true) => report.say(Tone::Headline, format!("It will load{on}{with}, as far as the files show.")),
        Some(false) => {
            report.say(Tone::Headline, format!("It will not load{on}{with}."));
            say_reasons(report, verdict.reasons(), "Fix:");
        }
        None => {
            report.say(Tone::Headline, format!("Whether it will load{on}{with} is unknown."));
            say_reasons(report, verdict.unknowns(), "If it fails:");
        }
    }
}

/// A cause's fix follows the first reason that has it.
fn say_reasons(report: &mut Report<'_>, findings: &[Finding], before_fix: &str) {
    let mut advised = foldhash::HashSet::default();
    for reason in reasons(findings) {
        report.say(Tone::Detail, format!("{}: {}", reason.cause, reason.message));
        if advised.insert(reason.cause) {
            report.say(Tone::Detail, format!("{before_fix} {}", reason.fix));
        }
    }
}

#[derive(Serialize)]
pub(super) struct MemoryJson {
    blob_bytes: u64,
    spill_fill_bytes: u64,
    io_bytes: u64,
    total_bytes: u64,
}

impl MemoryJson {
    pub(super) fn new(memory: Memory) -> Self {
        let Memory { blob_bytes, spill_fill_bytes, io_bytes } = memory;
        Self { blob_bytes, spill_fill_bytes, io_bytes, total_bytes: memory.total_bytes() }
    }
}

pub(super) fn memory_text(memory: Memory) -> String {
    format!(
        "{}: {} of weights and code, {} of spill-fill, {} of inputs and outputs",
        bytes(memory.total_bytes()),
        bytes(memory.blob_bytes),
        bytes(memory.spill_fill_bytes),
        bytes(memory.io_bytes)
    )
}
