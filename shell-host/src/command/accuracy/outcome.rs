//! What `compare`, `report`, `demo` and `debug` show: a comparison, a profile, or both.

use std::io;
use std::path::Path;

use qnnscope_analysis::accuracy::{Comparison, Finding, Subject, overrides};
use qnnscope_analysis::error::Result;
use qnnscope_analysis::model::results::Side;
use qnnscope_analysis::report::page::{self, Page};
use qnnscope_analysis::report::{Format, Report, Table, Tone};
use qnnscope_analysis::speed::Profile;
use qnnscope_analysis::text::counted;
use serde::Serialize;

use super::exports;
use super::flags::Scoring;
use super::json::ComparisonJson;
use super::rows::Rows;
use crate::command::output::Output;
use crate::disk::write_whole;
use crate::exit::Exit;

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) title: String,
    pub(super) subject: Subject,
    pub(super) profile: Option<Profile>,
    pub(super) comparison: Option<Comparison>,
    /// What the reader should know of how this was made, or of what was left out.
    pub(super) notes: Vec<String>,
    /// Whether a file was left out.
    pub(super) partial: bool,
}

/// The JSON of `compare` is the comparison alone.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Comparison,
    Joined,
}

#[derive(Serialize)]
struct JoinedJson<'a> {
    profile: Option<&'a Profile>,
    compare: Option<ComparisonJson<'a>>,
    notes: &'a [String],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
}

impl Outcome {
    /// `page` is a file to write besides those of `-o`.
    pub(super) fn show(&self, form: Form, scoring: &Scoring, output: &Output, page: Option<&Path>) -> Result<Exit> {
        let extra = scoring.extra_metrics();
        let failures = scoring.check().map(|check| {
            self.comparison
                .as_ref()
                .map_or_else(|| vec!["there are no tensors to compare".into()], |comparison| check.failures(comparison))
        });
        let compare =
            self.comparison.as_ref().map(|comparison| ComparisonJson::new(comparison, &extra, failures.as_deref()));
        let partial = self.partial
            || self.comparison.as_ref().is_some_and(Comparison::is_partial)
            || self.profile.as_ref().is_some_and(|profile| profile.partial);
        let rows = Rows::join(&self.subject.graphs, self.profile.as_ref(), self.comparison.as_ref());
        let mut report = match form {
            Form::Comparison => Report::new(compare),
            Form::Joined => {
                Report::new(JoinedJson { profile: self.profile.as_ref(), compare, notes: &self.notes, partial })
            }
        };
        self.describe(&mut report, rows.table(&extra));
        match failures.as_deref() {
            Some([]) => report.say(Tone::Good, "The check passed."),
            Some(failures) => report.say(Tone::Bad, format!("The check failed: {}.", failures.join("; "))),
            None => {}
        }
        self.offer_exports(&mut report, &rows);
        if let Some((folder, comparison)) = scoring.pairs.as_ref().zip(self.comparison.as_ref()) {
            exports::write_pairs(folder, comparison)?;
        }
        if let Some(path) = page {
            write_whole(path, |out| report.write(Format::Html, out))?;
            report.say(Tone::Plain, format!("Full report: {}", path.display()));
        }
        output.emit(&report)?;
        Ok(Exit::check(failures.as_ref().is_none_or(Vec::is_empty)))
    }

    fn describe(&self, report: &mut Report<'_>, table: Table) {
        if let Some(verdict) = self.comparison.as_ref().map(|comparison| &comparison.verdict) {
            report.say(Tone::Headline, &verdict.first.summary);
            report.say(Tone::Detail, format!("{} {}", verdict.first.evidence, verdict.first.advice));
            verdict
                .further
                .iter()
                .take(4)
                .for_each(|finding| report.say(Tone::Detail, format!("Also: {}", in_one_line(finding))));
            if let Some(more) = verdict.further.len().checked_sub(4).filter(|&more| more > 0) {
                report.say(Tone::Detail, format!("--json lists {}.", counted(more, "more fault")));
            }
        }
        self.profile.iter().for_each(|profile| profile.summarise(report));
        report.table(table);
        self.comparison.iter().for_each(|comparison| describe_unmatched(comparison, report));
        self.profile.iter().for_each(|profile| profile.caveats(report));
        self.notes.iter().for_each(|note| report.say(Tone::Aside, note));
    }

    fn offer_exports<'a>(&'a self, report: &mut Report<'a>, rows: &'a Rows<'a>) {
        report.offer(Format::Html, |out| page::write(&self.page(rows), out));
        report.offer(Format::Svg, |out| {
            let page = self.page(rows);
            page.write_svg(page.colouring(), out)
        });
        let Some(comparison) = &self.comparison else { return };
        report.offer(Format::ExecuTorchCsv, |out| exports::write_nodes(comparison, &self.subject.graphs, out));
        let write_overrides = |value: serde_json::Value, out: &mut dyn io::Write| writeln!(out, "{value:#}");
        report.offer(Format::Encodings, move |out| write_overrides(overrides::for_the_sdk(&comparison.verdict), out));
        report.offer(Format::OrtOverrides, move |out| {
            write_overrides(overrides::for_onnx_runtime(&comparison.verdict, self.subject.float_model.as_ref()), out)
        });
        if overrides::has_fixes(&comparison.verdict) {
            report.say(
                Tone::Aside,
                "-o fix.encodings writes the fix for the SDK's converter, and -o fix.overrides.json for ONNX Runtime.",
            );
        }
    }

    fn page(&self, rows: &Rows<'_>) -> Page<'_> {
        let verdict = match self.comparison.as_ref().map(|comparison| &comparison.verdict) {
            Some(verdict) => page::Verdict {
                headline: verdict.first.summary.clone(),
                evidence: verdict.first.evidence.clone(),
                advice: verdict.first.advice.clone(),
                further: verdict.further.iter().map(in_one_line).collect(),
                culprit: rows.culprit_row(),
            },
            None => {
                let mut sentences =
                    Report::sentences_of(|report| self.profile.iter().for_each(|profile| profile.summarise(report)))
                        .into_iter();
                page::Verdict {
                    headline: sentences.next().unwrap_or_default(),
                    evidence: sentences.collect::<Vec<_>>().join(" "),
                    ..Default::default()
                }
            }
        };
        let caveats = Report::sentences_of(|report| self.profile.iter().for_each(|profile| profile.caveats(report)));
        let timed =
            self.profile.iter().flat_map(|profile| &profile.graphs).filter(|graph| !graph.latencies_us.is_empty());
        Page {
            title: self.title.clone(),
            verdict,
            caveats: [caveats, self.notes.clone()].concat(),
            rows: rows.for_page(),
            graphs: &self.subject.graphs,
            latencies: timed
                .map(|graph| page::Latency {
                    graph: graph.name.clone(),
                    micros: graph.latencies_us.clone(),
                    warmup: graph.warmup,
                })
                .collect(),
        }
    }
}

fn in_one_line(finding: &Finding) -> String {
    format!("{} {} {}", finding.summary, finding.evidence, finding.advice)
}

fn describe_unmatched(comparison: &Comparison, report: &mut Report<'_>) {
    let mut table = Table::new("Not compared", ["not compared", "side", "why"]);
    let (faults, others): (Vec<_>, Vec<_>) = comparison.unmatched.iter().partition(|unmatched| unmatched.is_fault);
    for unmatched in faults.iter().chain(&others) {
        let side = if unmatched.side == Side::Reference { "reference" } else { "device" };
        table.row([unmatched.name.as_str().into(), side.into(), unmatched.why.as_str().into()]);
    }
    report.table(table.brief(0..faults.len().clamp(5, 10)));
    if !faults.is_empty() {
        report.say(
            Tone::Warning,
            "The result is partial: some tensors that both sides have could not be compared in full.",
        );
    }
}
