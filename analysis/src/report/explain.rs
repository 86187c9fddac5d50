//! The answer to `explain`.

use serde::Serialize;

use super::answer::Reportable;
use super::wording::failure::meaning;
use super::wording::log as wording;
use super::{Cell, Report, Table, Tone};
use crate::finding::Finding;
use crate::finding::log::{Evidence, Quote};
use crate::log::Diagnosis;
use crate::text::{counted, listed, shortened};

/// ONNX Runtime lists every refused node on one line.
const LONGEST_QUOTE: usize = 400;
/// Of the refused operators, this many are named.
const MOST_REFUSED: usize = 6;

pub(crate) struct ExplainAnswer {
    diagnosis: Diagnosis,
    finding: Option<Finding>,
}

impl ExplainAnswer {
    pub(crate) fn new(diagnosis: Diagnosis) -> Self {
        Self { finding: diagnosis.finding(), diagnosis }
    }
}

impl Reportable for ExplainAnswer {
    fn report(&self) -> Report<'_> {
        let diagnosis = &self.diagnosis;
        let mut report = Report::new(Json::new(diagnosis));
        match diagnosis.cause() {
            Some(cause) => report.say(Tone::Headline, format!("{} [{}]", summary(diagnosis), cause.id())),
            None => report.say(Tone::Headline, summary(diagnosis)),
        }
        if let Some(failure) = &diagnosis.failure {
            say_details(&mut report, diagnosis, failure);
        }
        report.table(causes(diagnosis));
        report.table(alternatives(diagnosis));
        match &diagnosis.failure {
            Some(failure) => report.say(Tone::Plain, wording::fix(failure)),
            None => say_why_healthy(&mut report, diagnosis),
        }
        report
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
        sentences.push(wording::fix(failure).to_owned());
        Some(sentences.join(" "))
    }
}

#[derive(Serialize)]
struct Json<'a> {
    cause: &'static str,
    line: Option<usize>,
    op: Option<&'a str>,
    fix: Option<&'a str>,
    also_possible: Vec<&'static str>,
    summary: &'static str,
    details: Vec<String>,
    text: Option<&'a str>,
    refused_ops: &'a [String],
}

impl<'a> Json<'a> {
    fn new(diagnosis: &'a Diagnosis) -> Self {
        let failure = diagnosis.failure.as_ref();
        Self {
            cause: diagnosis.id(),
            line: failure.map(|failure| failure.root.line),
            op: diagnosis.operator.as_deref(),
            fix: failure.map(wording::fix),
            also_possible: diagnosis.also_possible().iter().map(|cause| cause.id()).collect(),
            summary: summary(diagnosis),
            details: failure.map(details).unwrap_or_default(),
            text: failure.map(|failure| failure.root.text.as_str()),
            refused_ops: &diagnosis.refused_operators,
        }
    }
}

fn summary(diagnosis: &Diagnosis) -> &'static str {
    diagnosis.failure.as_ref().map_or("The log shows no failure.", wording::summary)
}

fn details(failure: &Evidence) -> Vec<String> {
    failure.facts.iter().map(wording::sentence).collect()
}

fn say_details(report: &mut Report<'_>, diagnosis: &Diagnosis, failure: &Evidence) {
    if let Some(operator) = &diagnosis.operator {
        report.say(Tone::Detail, wording::naming_operator(operator));
    }
    for detail in details(failure) {
        report.say(Tone::Detail, detail);
    }
    if let Some(lead_up) = &failure.lead_up {
        report.say(Tone::Detail, quoted(lead_up));
    }
    report.say(Tone::Detail, quoted(&failure.root));

    let refused = &diagnosis.refused_operators;
    if refused.iter().any(|operator| Some(operator) != diagnosis.operator.as_ref()) {
        let count = counted(refused.len(), "operator");
        report.say(Tone::Detail, format!("QNN refused {count}: {}.", listed(refused, MOST_REFUSED)));
    }
}

fn quoted(quote: &Quote) -> String {
    format!("Line {}: {}", quote.line, shortened(quote.text.clone(), LONGEST_QUOTE))
}

fn say_why_healthy(report: &mut Report<'_>, diagnosis: &Diagnosis) {
    if diagnosis.harmless_errors > 0 {
        let count = counted(diagnosis.harmless_errors, "error line");
        report.say(Tone::Detail, format!("It has {count} that healthy runs print too."));
    }
    if !diagnosis.mentions_qnn {
        report.say(Tone::Warning, "It never mentions QNN either. Is it the right file, with stderr in it (2>&1)?");
    }
}

/// The whole answer, for a spreadsheet.
fn causes(diagnosis: &Diagnosis) -> Table {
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
        summary(diagnosis).into(),
        failure.map(wording::fix).into(),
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

fn alternatives(diagnosis: &Diagnosis) -> Table {
    let title = if diagnosis.cause().is_some() { "also possible" } else { "possible" };
    let mut table = Table::new("Alternatives", [title, "meaning"]);
    for &cause in diagnosis.also_possible() {
        table.row([cause.id().into(), meaning(cause).summary.into()]);
    }
    table
}
