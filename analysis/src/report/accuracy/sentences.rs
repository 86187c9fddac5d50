//! What is said of a comparison, besides its findings.

use crate::accuracy::{Comparison, Failure, Reason, Record, Status, Threshold, Unanswered};
use crate::finding::Finding;
use crate::model::results::Side;
use crate::text::{counted, listed, significant};

pub(super) fn in_one_line(finding: &Finding) -> String {
    format!("{finding} {}", finding.advice())
}

pub(super) fn why_unmatched(reason: &Reason) -> String {
    match reason {
        Reason::InsertedCopy => "a copy that the converter inserted; the reference has none".into(),
        Reason::NotInReference => "the reference has no tensor of this name".into(),
        Reason::NotOnDevice => "the device has no tensor of this name".into(),
        Reason::NotInGraph => {
            "not in the device's graph: the converter folded it into a neighbour, or renamed it".into()
        }
        Reason::OnTheCpu => "computed on the CPU, and read by no partition".into(),
        Reason::NotSaved => "the device did not save it".into(),
        Reason::Unusable(error) => error.in_one_line(),
        Reason::SamplesLeftOut { count, first } => format!("{count} of its samples left out: {}", first.in_one_line()),
        Reason::LoneSamples { numbers, .. } => format!("only this side has sample {}", listed(numbers, 4)),
    }
}

/// What a capture's scores could not answer.
pub(super) fn unanswered(comparison: &Comparison) -> Vec<String> {
    let mut sentences = Vec::new();
    for unanswered in &comparison.unanswered {
        let what = match unanswered {
            Unanswered::Metrics(metrics) => format!("give {}", listed(metrics, usize::MAX)),
            Unanswered::OutlierChannels(tensors) => {
                let names = listed(tensors.iter().map(|&id| comparison.records[id].name()), 3);
                format!("rule out outlier channels in {names}, where the device looked along one axis only")
            }
        };
        sentences.push(format!(
            "A capture has scores and no values, so it cannot {what}. Run without --reference, and compare the tensors."
        ));
    }
    sentences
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
