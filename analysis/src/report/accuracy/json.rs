//! A comparison as scripts read it.

use indexmap::IndexMap;
use qnnscope_core::compare::Metric;
use serde::{Serialize, Serializer};

use super::end_to_end::{Fallbacks, ThreeWays};
use super::examined::{Examined, FilesRead};
use super::sentences;
use super::steps::{self, StepJson, TokensJson};
use crate::accuracy::{Comparison, Conclusion, Output, Record, Status, Unmatched};
use crate::report::origin::OriginJson;
use crate::report::{Judgement, Real};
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
    tensors: TensorsJson<'a>,
    unmatched: Vec<UnmatchedJson<'a>>,
    verdict: VerdictJson<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unanswered: Vec<String>,
    /// A report has them beside the comparison.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<CheckJson<'a>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
}

/// From end to end.
#[derive(Serialize)]
struct OutputJson<'a> {
    name: &'a str,
    sqnr_db: Real,
    cosine: Real,
    #[serde(flatten)]
    by_token: Option<TokensJson>,
}

/// Each is made as it is written, since all together would take more memory than the comparison.
struct TensorsJson<'a> {
    comparison: &'a Comparison,
    extra: &'a [Metric],
}

impl Serialize for TensorsJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let records = self.comparison.with_status();
        serializer.collect_seq(records.map(|(record, status)| TensorJson::new(record, status, self.extra)))
    }
}

#[derive(Serialize)]
struct TensorJson<'a> {
    name: &'a str,
    status: &'static str,
    layout: String,
    #[serde(flatten)]
    metrics: IndexMap<&'static str, serde_json::Value>,
    floor_db: Option<Real>,
    /// How many positions a mask sets apart from the scores.
    #[serde(skip_serializing_if = "Option::is_none")]
    masked: Option<u64>,
    /// How many indices differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    differing: Option<u64>,
    samples: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    steps: Vec<StepJson>,
    dtype: String,
    shape: Option<Vec<u32>>,
    scale: Option<Real>,
    offset: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<OriginJson<'a>>,
}

#[derive(Serialize)]
struct UnmatchedJson<'a> {
    name: &'a str,
    side: &'static str,
    why: String,
}

#[derive(Serialize)]
struct VerdictJson<'a> {
    #[serde(flatten)]
    first: FindingJson<'a>,
    further: Vec<FindingJson<'a>>,
    simulated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    three_ways: Option<ThreeWays<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    on_cpu: Option<Fallbacks<'a>>,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    culprit: Option<&'a str>,
    cause: &'static str,
    basis: &'static str,
    gain_db: Option<Real>,
    summary: String,
    evidence: String,
    /// The evidence, then what to do: it stands alone in a log.
    advice: String,
    numbers: IndexMap<&'static str, Real>,
    #[serde(skip_serializing_if = "Option::is_none")]
    channel: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    layers: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<OriginJson<'a>>,
}

#[derive(Serialize)]
struct CheckJson<'a> {
    passed: bool,
    failures: &'a [String],
}

impl<'a> JoinedJson<'a> {
    pub(super) fn new(examined: &'a Examined, compare: Option<ComparisonJson<'a>>) -> Self {
        Self {
            profile: examined.profile.as_ref(),
            compare,
            notes: examined.note_sentences(FilesRead::Named),
            partial: examined.is_partial(),
        }
    }
}

impl<'a> ComparisonJson<'a> {
    pub(super) fn new(
        examined: &'a Examined,
        comparison: &'a Comparison,
        extra: &'a [Metric],
        judgement: &Judgement,
        failures: Option<&'a [String]>,
    ) -> Self {
        let verdict = &comparison.verdict;
        let mut first = FindingJson::new(&verdict.first, &comparison.records);
        // That no fault was found is an all-clear only if the judgement makes it one.
        if !verdict.has_fault() {
            first.summary = judgement.statement().headline.clone();
            first.advice = judgement
                .statement()
                .details
                .iter()
                .cloned()
                .chain(judgement.gap_sentences())
                .collect::<Vec<_>>()
                .join(" ");
        }
        Self {
            outputs: comparison.outputs.iter().map(|output| OutputJson::new(output, comparison)).collect(),
            tensors: TensorsJson { comparison, extra },
            unmatched: comparison.unmatched.iter().map(UnmatchedJson::new).collect(),
            unanswered: sentences::unanswered(comparison),
            notes: Vec::new(),
            verdict: VerdictJson {
                first,
                further: verdict.further.iter().map(|further| FindingJson::new(further, &comparison.records)).collect(),
                simulated: verdict.simulated,
                three_ways: ThreeWays::of(comparison),
                on_cpu: Fallbacks::of(examined),
            },
            check: failures.map(|failures| CheckJson { passed: failures.is_empty(), failures }),
            partial: comparison.is_partial(),
        }
    }

    pub(super) fn with_notes(self, examined: &Examined) -> Self {
        Self { notes: examined.note_sentences(FilesRead::Named), ..self }
    }
}

impl<'a> OutputJson<'a> {
    fn new(output: &'a Output, comparison: &Comparison) -> Self {
        let record = &comparison.records[output.record];
        Self {
            name: &output.name,
            sqnr_db: Real(record.sqnr()),
            cosine: Real(record.metric(Metric::Cosine)),
            by_token: record.as_logits().map(|scores| TokensJson::new(&scores.all)),
        }
    }
}

impl<'a> UnmatchedJson<'a> {
    fn new(unmatched: &'a Unmatched) -> Self {
        let why = sentences::why_unmatched(&unmatched.reason);
        Self { name: &unmatched.name, side: sentences::side(unmatched.side), why }
    }
}

impl<'a> FindingJson<'a> {
    fn new(conclusion: &'a Conclusion, records: &'a [Record]) -> Self {
        let finding = &conclusion.finding;
        let words = finding.words();
        Self {
            culprit: finding.place.tensor.as_deref(),
            cause: finding.cause(),
            basis: if conclusion.is_measured() { "measured" } else { "inferred" },
            gain_db: finding.gain_db().map(Real),
            advice: words.evidence_and_advice(),
            summary: words.summary,
            evidence: words.evidence,
            numbers: finding.numbers().into_iter().map(|(name, value)| (name, Real(value))).collect(),
            channel: finding.number("channel").map(|channel| channel as usize),
            layers: conclusion.layers.iter().map(|&id| records[id].name()).collect(),
            origin: finding.place.origin.as_ref().map(OriginJson::new),
        }
    }
}

impl<'a> TensorJson<'a> {
    fn new(record: &'a Record, status: Status, extra: &[Metric]) -> Self {
        Self {
            name: record.name(),
            status: sentences::status(status),
            layout: record.layout(),
            metrics: metrics(record, extra),
            floor_db: record.floor_db().map(Real),
            masked: record.mask.map(|mask| mask.positions),
            differing: record.indices.and_then(|indices| indices.differing),
            samples: record.samples,
            steps: steps::json(record),
            dtype: record.pair.data_type.to_string(),
            shape: record.shape().map(|shape| shape.to_vec()),
            scale: record.pair.encoding.map(|encoding| Real(encoding.scale.into())),
            offset: record.pair.encoding.map(|encoding| encoding.offset),
            origin: record.link.origin.as_deref().map(OriginJson::new),
        }
    }
}

/// The default ones, those of the grid and by token where they are known, and those asked for.
fn metrics(record: &Record, extra: &[Metric]) -> IndexMap<&'static str, serde_json::Value> {
    let optional = Record::METRICS_OF_THE_GRID.iter().chain(&[Metric::TokenKl, Metric::TokenTop1]);
    let known = optional.filter(|&&metric| !record.metric(metric).is_nan());
    let mut metrics = IndexMap::new();
    for &metric in Metric::DEFAULT.iter().chain(known).chain(extra) {
        let value = match metric {
            Metric::NonFinite => record.sums.non_finite.into(),
            _ => serde_json::json!(Real(record.metric(metric))),
        };
        metrics.insert(metric.name(), value);
    }
    metrics
}
