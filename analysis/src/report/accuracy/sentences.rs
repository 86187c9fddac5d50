//! What is said of a comparison, besides its findings.

use crate::accuracy::{Comparison, Failure, Finding, Record, Status, Threshold};
use crate::model::results::Side;
use crate::report::wording::Words;
use crate::text::{counted, listed, significant};

pub(super) fn words(finding: &Finding) -> Words {
    Words { summary: finding.summary.clone(), evidence: finding.evidence.clone(), advice: finding.advice.clone() }
}

pub(super) fn in_one_line(words: &Words) -> String {
    format!("{} {} {}", words.summary, words.evidence, words.advice)
}

pub(super) fn status(status: Status) -> &'static str {
    match status {
        Status::Good => "good",
        Status::Inherited => "inherited",
        Status::Bad => "bad",
    }
}

pub(super) fn side(side: Side) -> &'static str {
    match side {
        Side::Reference => "reference",
        Side::Device => "device",
    }
}

pub(super) fn failure(failure: &Failure, comparison: Option<&Comparison>) -> String {
    let records = comparison.map_or(&[][..], |comparison| &comparison.records);
    match failure {
        Failure::NothingCompared => "there are no tensors to compare".into(),
        Failure::AtFault { tensor } => format!("{} is at fault", records[*tensor].name()),
        Failure::PastLimit { threshold, tensors } => past_limit(threshold, tensors, records),
        Failure::Incomplete => "some tensors could not be compared".into(),
    }
}

fn past_limit(threshold: &Threshold, tensors: &[usize], records: &[Record]) -> String {
    let Threshold { metric, limit } = *threshold;
    let failed = tensors.iter().map(|&id| &records[id]);
    let names =
        listed(failed.map(|record| format!("{} ({})", record.name(), significant(record.metric(metric), 4))), 3);
    let side = if metric.higher_is_better() { "under" } else { "over" };
    format!("{} is {side} {limit} in {}: {names}", metric.name(), counted(tensors.len(), "tensor"))
}
