//! Which fault comes first, and which tensors the faults reach.

use super::{Cause, Finding, Record, Status};

/// The earliest of the serious faults comes first, as mending it changes all that follows.
pub(super) fn ranked(mut findings: Vec<Finding>) -> Vec<Finding> {
    const SERIOUS_WITHIN_DB: f64 = 12.0;
    let has_sharp_fault =
        findings.iter().any(|finding| finding.cause != Cause::CoarseWeights && finding.harm_db < 25.0);
    let harm = |finding: &Finding| {
        if finding.cause == Cause::CoarseWeights && has_sharp_fault { f64::INFINITY } else { finding.harm_db }
    };
    findings.sort_by(|a, b| harm(a).total_cmp(&harm(b)));
    if let Some(worst) = findings.first().map(harm) {
        let serious =
            findings.iter().enumerate().take_while(|(_, finding)| harm(finding) <= worst.max(0.0) + SERIOUS_WITHIN_DB);
        let earliest = serious.min_by_key(|(_, finding)| finding.culprit).map_or(0, |(at, _)| at);
        findings[..=earliest].rotate_right(1);
    }
    findings
}

pub(super) fn statuses(records: &[Record], findings: &[Finding]) -> Vec<Status> {
    /// A fault has faded where a tensor is this much better than the fault left its own.
    const FADED_DB: f64 = 20.0;
    let mut statuses = vec![Status::Good; records.len()];
    let mut shadow = vec![f64::NEG_INFINITY; records.len()];
    for (finding, id) in
        findings.iter().flat_map(|finding| finding.culprit.iter().chain(&finding.layers).map(move |&id| (finding, id)))
    {
        statuses[id] = Status::Bad;
        if finding.cause != Cause::ReferenceNan {
            shadow[id] = finding.harm_db.max(0.0) + FADED_DB;
        }
    }
    let untraced = shadow.iter().copied().fold(f64::NEG_INFINITY, f64::max) - FADED_DB / 2.0;
    for (id, record) in records.iter().enumerate() {
        let above = if record.link.is_traced() {
            record.link.parents.iter().map(|&parent| shadow[parent]).fold(f64::NEG_INFINITY, f64::max)
        } else {
            untraced
        };
        if statuses[id] == Status::Good && (record.sqnr() < above || record.sums.non_finite > 0) {
            statuses[id] = Status::Inherited;
        }
        shadow[id] = shadow[id].max(above);
    }
    statuses
}
