//! The answer to `audit`.

use std::path::PathBuf;

use foldhash::HashSet;
use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use super::answer::Reportable;
use super::origin::OriginJson;
use super::wording::audit as wording;
use super::{Gate, Grounds, Judgement, Report, Statement, Table, Tone};
use crate::audit::{Audited, Unseen};
use crate::finding::audit::{self, Risk};
use crate::finding::{Evidence, Finding, Place};
use crate::text::{counted, listed};

/// Of each check, a terminal shows this many findings.
const SHOWN: usize = 5;
/// The first findings of this many checks stand under the headline.
const LEADING: usize = 2;
/// A gap names this many graphs or tensors.
const NAMED: usize = 3;
const COLUMNS: [&str; 6] = ["check", "graph", "place", "source", "reason", "fix"];

pub(crate) struct AuditAnswer {
    audited: Audited,
    judgement: Judgement,
    is_check: bool,
}

impl AuditAnswer {
    pub(crate) fn new(audited: Audited, read: Vec<PathBuf>, is_check: bool) -> Self {
        let judgement = Judgement::new(Grounds {
            fault: counts(&audited.findings),
            gaps: gaps(&audited),
            doubt: Statement::new("Cannot tell whether the model is sound: the checks that could run found nothing."),
            all_clear: all_clear(&audited.unseen),
            read,
        });
        Self { audited, judgement, is_check }
    }
}

/// A graph JSON has every encoding and every edge, which is what an audit asks about. One check looks further.
fn all_clear(unseen: &Unseen) -> Statement {
    if unseen.values.is_empty() {
        return Statement::new("Nothing risky or costly was found.");
    }
    Statement::new("Nothing risky or costly was found in the encodings or the structure.").with(
        "The file has no values of weights. With the DLC or the QDQ model, those are checked for flattened channels too.",
    )
}

fn gaps(audited: &Audited) -> Vec<String> {
    let Unseen { edges, models, inner_encodings, scales, .. } = &audited.unseen;
    let mut gaps = Vec::new();
    if !audited.has_graphs {
        gaps.push("the file has no graph for QNN".to_owned());
    }
    if !edges.is_empty() {
        let named = edges.iter().filter(|name| !name.is_empty());
        let graphs = if named.clone().next().is_some() { listed(named, NAMED) } else { "the file".to_owned() };
        gaps.push(format!(
            "no edges between operators are known for {graphs}, so most checks could not run. Add the DLC or the QDQ \
             model with --graph."
        ));
    }
    if !models.is_empty() {
        gaps.push(format!(
            "the encodings of {} come without their model, so most checks could not run. Add the float ONNX model with \
             --graph, which also lists the tensors that have no encoding.",
            listed(models, NAMED)
        ));
    }
    if !inner_encodings.is_empty() {
        gaps.push(format!(
            "only the inputs and outputs of {} have encodings here. Add the DLC or the QDQ model with --graph.",
            listed(inner_encodings, NAMED)
        ));
    }
    if !scales.is_empty() {
        gaps.push(format!("the file lacks the scales of {}. Add the DLC with --graph.", listed(scales, NAMED)));
    }
    gaps.extend(audited.unread.iter().map(|name| format!("{name} could not be read. `qnnscope inspect` says why.")));
    gaps.extend(audited.llm.iter().flat_map(super::wording::llm::gaps));
    gaps
}

fn counts(findings: &[Finding]) -> Option<Statement> {
    if findings.is_empty() {
        return None;
    }
    let mut by_check = IndexMap::<&str, usize>::new();
    for finding in findings {
        *by_check.entry(finding.cause()).or_default() += 1;
    }
    let each = by_check.iter().map(|(check, count)| format!("{count} {check}"));
    let mut statement =
        Statement::new(format!("{}: {}.", counted(findings.len(), "finding"), listed(each, usize::MAX)));
    let mut led = HashSet::default();
    for finding in findings.iter().filter(|finding| led.insert(finding.cause())).take(LEADING) {
        statement = statement.with(finding.to_string());
    }
    Some(statement)
}

impl Reportable for AuditAnswer {
    fn report(&self) -> Report<'_> {
        let rows: Vec<Row<'_>> = self.audited.findings.iter().filter_map(Row::new).collect();
        let mut by_check = IndexMap::<&str, Vec<Row<'_>>>::new();
        for &row in &rows {
            by_check.entry(row.check).or_default().push(row);
        }

        let mut report = Report::new(Json { findings: rows });
        if by_check.is_empty() {
            report.table(Table::new("Findings", COLUMNS));
        }
        for rows in by_check.values() {
            report.table(table(rows));
            say_fix(&mut report, rows[0]);
        }
        if let Some(agreement) = self.audited.llm.as_ref().and_then(super::wording::llm::agreement) {
            report.say(Tone::Good, agreement);
        }
        report
    }

    fn findings(&self) -> Vec<&Finding> {
        self.audited.findings.iter().collect()
    }

    fn judgement(&self) -> Option<&Judgement> {
        Some(&self.judgement)
    }

    fn gate(&self) -> Gate {
        if self.is_check { Gate::OnlyGood } else { Gate::Open }
    }
}

/// One of the audit's findings. It is worded only as it is written.
#[derive(Clone, Copy)]
struct Row<'a> {
    check: &'static str,
    evidence: &'a audit::Evidence,
    place: &'a Place,
}

impl<'a> Row<'a> {
    fn new(finding: &'a Finding) -> Option<Self> {
        let Evidence::Audit(evidence) = &finding.evidence else { return None };
        Some(Self { check: finding.cause(), evidence, place: &finding.place })
    }

    /// The graph that its tensor or operator is in. A finding about a whole graph has that as its subject.
    fn graph(self) -> Option<&'a str> {
        let is_inside = self.place.tensor.is_some() || self.place.operator.is_some();
        if is_inside { self.place.graph.as_deref() } else { None }
    }
}

fn table(rows: &[Row<'_>]) -> Table<'static> {
    let mut table = Table::new("Findings", COLUMNS).export_only(&["check", "graph", "fix"]);
    for row in rows {
        table.row([
            row.check.into(),
            row.graph().into(),
            wording::subject(row.evidence, row.place).into(),
            row.place.origin.as_ref().map(ToString::to_string).into(),
            wording::reason(row.evidence).into(),
            wording::fix(row.evidence).into(),
        ]);
    }
    table.brief(0..SHOWN)
}

fn say_fix(report: &mut Report<'_>, row: Row<'_>) {
    let (tone, at_stake) = match row.evidence.risk() {
        Risk::Loading => (Tone::Bad, "stops it loading"),
        Risk::Accuracy => (Tone::Bad, "risks accuracy"),
        Risk::Speed => (Tone::Warning, "costs time"),
        Risk::Memory => (Tone::Warning, "costs memory"),
    };
    report.say(tone, format!("{} {at_stake}. {}", row.check, wording::fix(row.evidence)));
}

#[derive(Serialize)]
struct Json<'a> {
    findings: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    check: &'static str,
    risk: &'static str,
    place: String,
    graph: Option<&'a str>,
    origin: Option<OriginJson<'a>>,
    reason: String,
    fix: &'static str,
}

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = FindingJson {
            check: self.check,
            risk: match self.evidence.risk() {
                Risk::Loading => "loading",
                Risk::Accuracy => "accuracy",
                Risk::Speed => "speed",
                Risk::Memory => "memory",
            },
            place: wording::subject(self.evidence, self.place),
            graph: self.graph(),
            origin: self.place.origin.as_ref().map(OriginJson::new),
            reason: wording::reason(self.evidence),
            fix: wording::fix(self.evidence),
        };
        json.serialize(serializer)
    }
}
