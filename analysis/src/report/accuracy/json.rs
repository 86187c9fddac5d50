//! A comparison as scripts read it.

use indexmap::IndexMap;
use qnnscope_core::compare::Metric;
use serde::Serialize;

use super::examined::Examined;
use super::sentences;
use crate::accuracy::{Cause, Comparison, Finding, Output, Record, Status, Unmatched};
use crate::model::graph::Origin;
use crate::report::Real;
use crate::speed::Profile;

#[derive(Serialize)]
pub(super) struct JoinedJson<'a> {
    profile: Option<&'a Profile>,
    compare: Option<ComparisonJson<'a>>,
    notes: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
}

#[derive(Serialize)]
pub(super) struct ComparisonJson<'a> {
    outputs: Vec<OutputJson<'a>>,
    tensors: Vec<TensorJson<'a>>,
    unmatched: &'a [Unmatched],
    verdict: VerdictJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<CheckJson>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
}

/// From end to end.
#[derive(Serialize)]
struct OutputJson<'a> {
    name: &'a str,
    sqnr_db: Real,
    cosine: Real,
}

#[derive(Serialize)]
struct TensorJson<'a> {
    name: &'a str,
    status: &'static str,
    layout: String,
    #[serde(flatten)]
    metrics: IndexMap<&'static str, serde_json::Value>,
    floor_db: Option<Real>,
    samples: usize,
    dtype: String,
    shape: Option<Vec<u32>>,
    scale: Option<Real>,
    offset: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<&'a Origin>,
}

#[derive(Serialize)]
struct VerdictJson<'a> {
    #[serde(flatten)]
    first: FindingJson<'a>,
    further: Vec<FindingJson<'a>>,
    simulated: bool,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    culprit: Option<&'a str>,
    cause: Cause,
    summary: &'a str,
    evidence: &'a str,
    /// The evidence, then what to do: it stands alone in a log.
    advice: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    channel: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    layers: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<&'a Origin>,
}

#[derive(Serialize)]
struct CheckJson {
    passed: bool,
    failures: Vec<String>,
}

/// Those of the encoding cost nothing where the evidence was gathered, and are left out elsewhere.
const OF_THE_ENCODING: [Metric; 3] = [Metric::MaxSteps, Metric::MeanSteps, Metric::Clipped];

impl<'a> JoinedJson<'a> {
    pub(super) fn new(examined: &'a Examined, compare: Option<ComparisonJson<'a>>) -> Self {
        Self {
            profile: examined.profile.as_ref(),
            compare,
            notes: examined.note_sentences(),
            partial: examined.is_partial(),
        }
    }
}

impl<'a> ComparisonJson<'a> {
    pub(super) fn new(comparison: &'a Comparison, extra: &[Metric], failures: Option<Vec<String>>) -> Self {
        let finding = |finding: &'a Finding| {
            let culprit = finding.culprit.map(|id| &comparison.records[id]);
            FindingJson {
                culprit: culprit.map(Record::name),
                cause: finding.cause,
                summary: &finding.summary,
                evidence: &finding.evidence,
                advice: format!("{} {}", finding.evidence, finding.advice),
                channel: finding.channel,
                layers: finding.layers.iter().map(|&id| comparison.records[id].name()).collect(),
                origin: culprit.and_then(|record| record.link.origin.as_ref()),
            }
        };
        let verdict = &comparison.verdict;
        Self {
            outputs: comparison.outputs.iter().map(|output| OutputJson::new(output, comparison)).collect(),
            tensors: comparison.with_status().map(|(record, status)| TensorJson::new(record, status, extra)).collect(),
            unmatched: &comparison.unmatched,
            verdict: VerdictJson {
                first: finding(&verdict.first),
                further: verdict.further.iter().map(finding).collect(),
                simulated: verdict.simulated,
            },
            check: failures.map(|failures| CheckJson { passed: failures.is_empty(), failures }),
            partial: comparison.is_partial(),
        }
    }
}

impl<'a> OutputJson<'a> {
    fn new(output: &'a Output, comparison: &Comparison) -> Self {
        let record = &comparison.records[output.record];
        Self { name: &output.name, sqnr_db: Real(record.sqnr()), cosine: Real(record.metric(Metric::Cosine)) }
    }
}

impl<'a> TensorJson<'a> {
    fn new(record: &'a Record, status: Status, extra: &[Metric]) -> Self {
        let known = OF_THE_ENCODING.iter().filter(|&&metric| !record.metric(metric).is_nan());
        let value = |metric| match metric {
            Metric::NonFinite => record.sums.non_finite.into(),
            _ => serde_json::json!(Real(record.metric(metric))),
        };
        Self {
            name: record.name(),
            status: sentences::status(status),
            layout: record.layout(),
            metrics: Metric::DEFAULT
                .iter()
                .chain(known)
                .chain(extra)
                .map(|&metric| (metric.name(), value(metric)))
                .collect(),
            floor_db: record.floor_db().map(Real),
            samples: record.samples,
            dtype: record.pair.data_type.to_string(),
            shape: record.shape().map(|shape| shape.to_vec()),
            scale: record.pair.encoding.map(|encoding| Real(encoding.scale.into())),
            offset: record.pair.encoding.map(|encoding| encoding.offset),
            origin: record.link.origin.as_ref(),
        }
    }
}
