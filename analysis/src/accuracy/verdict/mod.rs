//! Names the layer at fault and the cause.
//!
//! No SQNR is a threshold: healthy models go under 10 dB and faults hide above 20. Each file here
//! looks for the signature that one kind of fault leaves, and that inherited noise does not.

mod coarse_weights;
mod drift;
mod encoding;
mod gain;
mod input;
mod non_finite;
mod outlier;
mod ranking;
mod unexplained;

use serde::Serialize;

use super::overrides::Fix;
use super::{Record, Subject, weights};
use crate::text::significant;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    None,
    Clipping,
    CoarseStep,
    WeightScale,
    CoarseWeights,
    Layout,
    InputZeroPoint,
    ReferenceNan,
    DeviceNan,
    Backend,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Good,
    Inherited,
    Bad,
}

#[derive(Debug, Clone)]
pub struct Finding {
    /// An index into the records; `None` where no layer is to blame.
    pub culprit: Option<usize>,
    pub cause: Cause,
    pub summary: String,
    pub evidence: String,
    pub advice: String,
    /// The channel that takes the grid, for an outlier.
    pub channel: Option<usize>,
    /// Every record with this fault, for one that is spread over many.
    pub layers: Vec<usize>,
    /// The SQNR that this fault alone would leave.
    pub(super) harm_db: f64,
    pub(super) fixes: Vec<Fix>,
}

#[derive(Debug, Clone)]
pub struct Verdict {
    pub first: Finding,
    /// Faults that the first does not explain, worst first.
    pub further: Vec<Finding>,
    /// One for each record.
    pub statuses: Vec<Status>,
    /// Whether the reference is a quantized simulation.
    pub simulated: bool,
}

impl Verdict {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        std::iter::once(&self.first).chain(&self.further)
    }
}

/// The records, and a way to talk about one of them.
#[derive(Clone, Copy)]
struct Layer<'a> {
    records: &'a [Record],
    id: usize,
}

impl std::ops::Deref for Layer<'_> {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.records[self.id]
    }
}

impl<'a> Layer<'a> {
    fn all(records: &'a [Record]) -> impl Iterator<Item = Self> + Clone {
        (0..records.len()).map(move |id| Self { records, id })
    }

    /// A tensor that a Relu's range has cut off says nothing, so its own parents stand in.
    fn parents(self) -> impl Iterator<Item = Self> + Clone {
        let records = self.records;
        let direct = move |id: usize| records[id].link.parents.iter().map(move |&id| Self { records, id });
        direct(self.id).flat_map(move |parent| {
            if encoding::is_rectified(&parent) { direct(parent.id).collect() } else { vec![parent] }
        })
    }

    /// The SQNR of its worst input.
    fn input_db(self) -> Option<f64> {
        self.parents().map(|parent| parent.sqnr()).min_by(f64::total_cmp)
    }

    /// Its name, with its place in the user's source where that is known.
    fn title(self) -> String {
        self.link.origin.as_ref().map_or(self.name().to_owned(), |origin| format!("{} in {origin}", self.name()))
    }

    fn finding(self, cause: Cause, harm_db: f64, evidence: String, advice: String) -> Finding {
        let from = self
            .input_db()
            .filter(|input| *input > self.sqnr())
            .map_or(String::new(), |input| format!(", from {} at its input", db(input)));
        let summary = format!("Accuracy breaks at {}: {}{from}.", self.title(), db(self.sqnr()));
        Finding { culprit: Some(self.id), harm_db, ..Finding::blameless(cause, summary, evidence, advice) }
    }
}

impl Finding {
    fn blameless(cause: Cause, summary: String, evidence: String, advice: String) -> Self {
        Self {
            culprit: None,
            cause,
            summary,
            evidence,
            advice,
            channel: None,
            layers: Vec::new(),
            harm_db: f64::INFINITY,
            fixes: Vec::new(),
        }
    }
}

pub(super) fn db(value: f64) -> String {
    format!("{value:.1} dB").replace("NaN", "nan").replace("-0.0 ", "0.0 ")
}

fn range(low: impl Into<f64>, high: impl Into<f64>) -> String {
    format!("[{}, {}]", significant(low.into(), 3), significant(high.into(), 3))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wanted {
    Nothing,
    /// The floor of a few pieces.
    Glimpse,
    Floor,
    Channels,
}

/// The evidence that could change the verdict, judged from the sums. The rest need not be gathered.
pub(super) fn wanted_evidence(records: &[Record]) -> Vec<Wanted> {
    let floor = |layer: Layer<'_>| {
        if encoding::is_suspect(&layer) || layer.link.is_input { Wanted::Floor } else { Wanted::Nothing }
    };
    let mut wanted: Vec<Wanted> = Layer::all(records).map(floor).collect();
    drift::witnesses(records).for_each(|id| wanted[id] = wanted[id].max(Wanted::Glimpse));
    outlier::suspects(records).into_iter().for_each(|(layer, _)| wanted[layer.id] = Wanted::Channels);
    wanted
}

pub(super) fn judge(records: &[Record], subject: &Subject, simulated: bool) -> Verdict {
    let simulated = simulated || drift::is_simulation(records);
    let mut found = Found::new(records);
    let mut outliers = if simulated { Default::default() } else { outlier::find(records) };
    for layer in Layer::all(records) {
        let after_fault = found.is_after_fault(layer);
        let own = || match simulated {
            true => drift::find(layer, after_fault),
            false => encoding::find(layer, &found)
                .or_else(|| outliers.remove(&layer.id))
                .or_else(|| gain::find(layer, after_fault))
                .or_else(|| unexplained::sudden_break(layer).filter(|_| !after_fault)),
        };
        let finding = non_finite::find(layer, &found).or_else(|| input::find(layer)).or_else(own);
        found.add(layer, finding);
    }
    let mut findings = found.untangled();
    let weights = if simulated { Vec::new() } else { weights::score(records, subject) };
    findings.extend(coarse_weights::find(records, &weights));
    let statuses = ranking::statuses(records, &findings);
    let mut findings = ranking::ranked(findings).into_iter();
    let first = findings.next().unwrap_or_else(|| {
        if simulated { drift::is_normal(records) } else { unexplained::no_fault(records, !weights.is_empty()) }
    });
    Verdict { first, further: findings.collect(), statuses, simulated }
}

/// The findings so far, on a walk down the graph.
struct Found<'a> {
    records: &'a [Record],
    findings: Vec<Finding>,
    /// Whether the device's values are spoilt, at each record passed.
    spoilt: Vec<bool>,
}

impl<'a> Found<'a> {
    fn new(records: &'a [Record]) -> Self {
        Self { records, findings: Vec::new(), spoilt: Vec::new() }
    }

    fn is_after_fault(&self, layer: Layer<'_>) -> bool {
        layer.link.parents.iter().any(|&parent| self.spoilt[parent])
    }

    fn add(&mut self, layer: Layer<'_>, finding: Option<Finding>) {
        let spoils = finding.as_ref().is_some_and(|finding| finding.cause != Cause::ReferenceNan);
        self.spoilt.push(spoils || self.is_after_fault(layer));
        self.findings.extend(finding);
    }

    fn has(&self, cause: Cause, like: impl Fn(&Record) -> bool) -> bool {
        // The newest few are enough, and keep the walk linear.
        self.findings
            .iter()
            .rev()
            .take(64)
            .any(|finding| finding.cause == cause && finding.culprit.is_some_and(|id| like(&self.records[id])))
    }

    /// With no edges, a wrong gain looks the same at its source and after it. Any fault of an
    /// encoding can be that source. Otherwise it is the first in a binary's list of outputs, or else
    /// where the gain is cleanest, leaving aside small tensors, which pooling has cleaned.
    fn untangled(self) -> Vec<Finding> {
        let record = |finding: &Finding| finding.culprit.map(|id| &self.records[id]);
        let may_be_inherited = |finding: &Finding| {
            matches!(finding.cause, Cause::WeightScale | Cause::Unknown | Cause::Backend)
                && record(finding).is_some_and(|record| !record.link.is_traced())
        };
        let (doubtful, mut certain): (Vec<_>, Vec<_>) = self.findings.iter().cloned().partition(may_be_inherited);
        let residue =
            |finding: &Finding| record(finding).map_or(0.0, |record| record.gain().1 / record.gain().0.powi(2));
        if certain.iter().all(|finding| finding.cause == Cause::ReferenceNan) {
            let is_ordered = |finding: &Finding| record(finding).is_some_and(|record| record.pair.place.is_some());
            let is_small = |finding: &Finding| {
                record(finding).is_some_and(|record| record.sums.count < 256 * record.samples as u64)
            };
            let likelier =
                |a: &Finding, b: &Finding| is_small(a).cmp(&is_small(b)).then(residue(a).total_cmp(&residue(b)));
            let source = if doubtful.iter().all(is_ordered) {
                doubtful.into_iter().next()
            } else {
                doubtful.into_iter().min_by(likelier)
            };
            certain.extend(source);
        }
        certain
    }
}
