//! The answer to `explain`.

use std::path::PathBuf;

use serde::Serialize;

use super::answer::Reportable;
use super::wording::failure::meaning;
use super::wording::log as wording;
use super::wording::next_step::next_step;
use super::{Cell, Grounds, Judgement, Report, Statement, Table, Tone};
use crate::finding::Finding;
use crate::finding::log::{Evidence, Quote, Tool};
use crate::log::{Diagnosis, Doubt, Progress, RefusalGroup, Stage};
use crate::text::{counted, listed, shortened};

/// ONNX Runtime lists every refused node on one line.
const LONGEST_QUOTE: usize = 400;
/// Of the operators that are refused for one reason, a table names this many.
const MOST_NAMED: usize = 2;
/// Without `--all`, this many reasons are shown.
const MOST_GROUPS: usize = 10;

pub(crate) struct ExplainAnswer {
    diagnosis: Diagnosis,
    finding: Option<Finding>,
    judgement: Judgement,
}

impl ExplainAnswer {
    pub(crate) fn new(diagnosis: Diagnosis, read: Vec<PathBuf>) -> Self {
        let details = diagnosis.failure.as_ref().map(|failure| about_the_root(&diagnosis, failure)).unwrap_or_default();
        let judgement = Judgement::new(Grounds {
            fault: diagnosis.is_fault().then(|| Statement { headline: headline(&diagnosis), details: details.clone() }),
            gaps: diagnosis.doubts.iter().map(gap).collect(),
            doubt: Statement { headline: doubt(&diagnosis).to_owned(), details },
            all_clear: all_clear(&diagnosis),
            read,
        });
        Self { finding: diagnosis.finding(), diagnosis, judgement }
    }

    /// Without an error to sum up, it is the judgement's headline.
    fn summary(&self) -> &str {
        match &self.diagnosis.failure {
            Some(failure) => wording::summary(failure),
            None => &self.judgement.statement().headline,
        }
    }
}

impl Reportable for ExplainAnswer {
    fn report(&self) -> Report<'_> {
        let diagnosis = &self.diagnosis;
        let mut report = Report::new(Json::new(diagnosis, self.summary()));
        report.table(causes(diagnosis, self.summary()));
        report.table(alternatives(diagnosis));
        report.table(refusals(diagnosis));
        if let Some(failure) = &diagnosis.failure {
            report.say(Tone::Plain, next_step(failure));
        }
        report
    }

    fn judgement(&self) -> Option<&Judgement> {
        Some(&self.judgement)
    }

    fn findings(&self) -> Vec<&Finding> {
        self.finding.iter().collect()
    }
}

impl Diagnosis {
    /// The cause, its operator and its fix, as the next step of an error. `None` where the cause is not known.
    pub fn cause_and_fix(&self) -> Option<String> {
        let failure = self.failure.as_ref()?;
        let mut sentences = vec![meaning(failure.cause?).summary.to_owned()];
        if let Some(operator) = &self.operator {
            sentences.push(wording::naming_operator(operator));
        }
        sentences.push(next_step(failure));
        Some(sentences.join(" "))
    }
}

#[derive(Serialize)]
struct Json<'a> {
    cause: &'static str,
    line: Option<usize>,
    op: Option<&'a str>,
    fix: Option<String>,
    also_possible: Vec<&'static str>,
    summary: &'a str,
    details: Vec<String>,
    text: Option<&'a str>,
    refused_ops: &'a [String],
    refusals: Vec<RefusalJson<'a>>,
    tool: Option<&'static str>,
}

#[derive(Serialize)]
struct RefusalJson<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    reason: Option<&'a str>,
    count: usize,
    line: usize,
    ops: &'a [String],
}

impl<'a> RefusalJson<'a> {
    fn new(group: &'a RefusalGroup) -> Self {
        Self {
            kind: group.kind.as_deref(),
            reason: group.reason.as_deref(),
            count: group.count,
            line: group.first_line,
            ops: &group.operators,
        }
    }
}

impl<'a> Json<'a> {
    fn new(diagnosis: &'a Diagnosis, summary: &'a str) -> Self {
        let failure = diagnosis.failure.as_ref();
        Self {
            cause: diagnosis.id(),
            line: failure.map(|failure| failure.root.line),
            op: diagnosis.operator.as_deref(),
            fix: failure.map(next_step),
            also_possible: diagnosis.also_possible().iter().map(|cause| cause.id()).collect(),
            summary,
            details: failure.map(details).unwrap_or_default(),
            text: failure.map(|failure| failure.root.text.as_str()),
            refused_ops: &diagnosis.refused_operators,
            refusals: diagnosis.refusals.iter().map(RefusalJson::new).collect(),
            tool: failure.and_then(|failure| failure.tool).map(Tool::id),
        }
    }
}

fn headline(diagnosis: &Diagnosis) -> String {
    let summary = diagnosis.failure.as_ref().map(wording::summary).unwrap_or_default();
    match diagnosis.cause() {
        Some(cause) => format!("{summary} [{}]", cause.id()),
        None => summary.to_owned(),
    }
}

fn doubt(diagnosis: &Diagnosis) -> &'static str {
    match diagnosis.doubts.first() {
        Some(Doubt::WhichNodes) => "Cannot tell whether it matters, but some nodes run on the CPU. [cpu-fallback]",
        Some(Doubt::PartLeft(_)) => "Cannot tell whether it matters, but the NPU took only a part of the model.",
        _ if diagnosis.failure.is_some() => "Cannot tell whether the run failed: the log has an unexplained error.",
        _ => "Cannot tell whether the run succeeded, though the log shows no error.",
    }
}

fn gap(doubt: &Doubt) -> String {
    match doubt {
        Doubt::NeverMentionsQnn => "the log never mentions QNN. Is it the right file, with stderr in it (2>&1)?".into(),
        Doubt::NoEnd => "the log does not show that the model loaded or ran. Save the whole output, with stderr \
                         (2>&1), and on Android `adb logcat` too."
            .into(),
        Doubt::PartLeft(quote) => format!("the log does not say what was left off the NPU. {}", quoted(quote)),
        Doubt::WhichNodes => "the log does not say which nodes".into(),
        Doubt::OnlySuspect => "that line may be harmless, but nothing after it shows that the run went on".into(),
        Doubt::RanOn { line } => {
            format!("the run finished after it, on line {line}, and may have done without the NPU")
        }
        Doubt::AlsoUnexplained(quote) => format!("the log also has an unexplained error. {}", quoted(quote)),
    }
}

fn all_clear(diagnosis: &Diagnosis) -> Statement {
    let mut statement = Statement::new("The log shows no failure.").with(match diagnosis.progress {
        Some(Progress { stage: Stage::Loaded, line }) => {
            format!("The model is loaded by line {line}; the log says nothing of its runs.")
        }
        Some(Progress { stage: Stage::Finished, line }) => format!("The run finishes on line {line}."),
        None => "ONNX Runtime starts QNN, and at this level logs no more unless something fails. With \
                 log_severity_level=1 it also says that the model loaded."
            .to_owned(),
    });
    if diagnosis.harmless_errors > 0 {
        let count = counted(diagnosis.harmless_errors, "error line");
        statement = statement.with(format!("It has {count} that healthy runs print too."));
    }
    statement
}

fn details(failure: &Evidence) -> Vec<String> {
    failure.facts.iter().map(wording::sentence).collect()
}

fn about_the_root(diagnosis: &Diagnosis, failure: &Evidence) -> Vec<String> {
    let mut sentences = Vec::new();
    sentences.extend(diagnosis.operator.as_deref().map(wording::naming_operator));
    sentences.extend(details(failure));
    sentences.push(quoted(&failure.root));
    sentences.extend(failure.sequel.as_ref().map(quoted));
    if has_other_refusals(diagnosis) {
        let count = counted(diagnosis.refusals.iter().map(|group| group.count).sum(), "operator");
        sentences.push(format!("QNN refused {}{count}.", if diagnosis.has_more_refusals { "over " } else { "" }));
    }
    sentences
}

/// Whether there is more to them than the root already says.
fn has_other_refusals(diagnosis: &Diagnosis) -> bool {
    match &diagnosis.refusals[..] {
        [] => false,
        [only] => only.count > 1 || only.operators.first().or(only.kind.as_ref()) != diagnosis.operator.as_ref(),
        _ => true,
    }
}

fn refusals(diagnosis: &Diagnosis) -> Table<'static> {
    let mut table = Table::new("Refusals", ["refused", "type", "line", "operators", "reason"]);
    if !has_other_refusals(diagnosis) {
        return table;
    }
    for group in &diagnosis.refusals {
        table.row([
            Cell::Integer(group.count as i128),
            group.kind.as_deref().into(),
            Cell::Integer(group.first_line as i128),
            listed(&group.operators, MOST_NAMED).into(),
            group.reason.as_deref().unwrap_or("not logged").into(),
        ]);
    }
    table.brief(0..diagnosis.refusals.len().min(MOST_GROUPS))
}

fn quoted(quote: &Quote) -> String {
    format!("Line {}: {}", quote.line, shortened(quote.text.clone(), LONGEST_QUOTE))
}

/// The whole answer, for a spreadsheet.
fn causes(diagnosis: &Diagnosis, summary: &str) -> Table<'static> {
    let columns = ["cause", "standing", "line", "op", "summary", "fix"];
    let mut table = Table::new("Causes", columns).export_only(&columns);
    let failure = diagnosis.failure.as_ref();
    let line = failure.map_or(Cell::Empty, |failure| Cell::Integer(failure.root.line as i128));
    let operator = Cell::from(diagnosis.operator.as_deref());
    table.row([
        diagnosis.id().into(),
        "verdict".into(),
        line.clone(),
        operator.clone(),
        summary.into(),
        failure.map(next_step).into(),
    ]);
    for &cause in diagnosis.also_possible() {
        let meaning = meaning(cause);
        table.row([
            cause.id().into(),
            "possible".into(),
            line.clone(),
            operator.clone(),
            meaning.summary.into(),
            meaning.fix.into(),
        ]);
    }
    table
}

fn alternatives(diagnosis: &Diagnosis) -> Table<'static> {
    let title = if diagnosis.cause().is_some() { "also possible" } else { "possible" };
    let mut table = Table::new("Alternatives", [title, "meaning"]);
    for &cause in diagnosis.also_possible() {
        table.row([cause.id().into(), meaning(cause).summary.into()]);
    }
    table
}
