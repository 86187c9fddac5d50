//! Whether a comparison is within the user's limits.

use qnnscope_core::compare::Metric;

use super::comparison::Comparison;
use super::record::Record;
use crate::error::{Error, Result};
use crate::text::listed;

/// A limit that every compared tensor must keep to. It parses from text such as `sqnr_db=30`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Threshold {
    /// What is limited.
    pub metric: Metric,
    /// The worst value that passes: the least where higher is better, and otherwise the most.
    pub limit: f64,
}

/// ExecuTorch's own limit. Healthy models pass it, bar some with 4-bit or per-tensor weights.
const DEFAULT: Threshold = Threshold::new(Metric::SqnrDb, 10.0);
/// The other metrics leave NaNs and infinities out, so this holds unless the user sets another.
const ALL_FINITE: Threshold = Threshold::new(Metric::NonFinite, 0.0);

impl Threshold {
    /// Holds `metric` to `limit`.
    pub const fn new(metric: Metric, limit: f64) -> Self {
        Self { metric, limit }
    }

    /// A NaN passes nothing.
    fn passes(&self, record: &Record) -> bool {
        let value = record.metric(self.metric);
        if self.metric.higher_is_better() { value >= self.limit } else { value <= self.limit }
    }
}

impl std::str::FromStr for Threshold {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((name, limit)) = text.split_once('=') else {
            return Err(Error::usage("write it as METRIC=LIMIT, such as sqnr_db=30"));
        };
        let limit = limit.trim().parse().unwrap_or(f64::NAN);
        if limit.is_nan() {
            return Err(Error::usage("the limit must be a number, with a decimal point"));
        }
        Ok(Self::new(parse_metric(name.trim_end_matches(['<', '>']))?, limit))
    }
}

pub fn parse_metric(name: &str) -> Result<Metric> {
    let names = Metric::ALL.iter().map(|metric| metric.name());
    Metric::from_name(name.trim())
        .ok_or_else(|| Error::usage(format_args!("the metrics are {}", listed(names, usize::MAX))))
}

/// One reason that a check fails. Tensors are indices into the comparison's records.
#[derive(Debug)]
pub(crate) enum Failure {
    NothingCompared,
    AtFault { tensor: usize },
    PastLimit { threshold: Threshold, tensors: Vec<usize> },
    Incomplete,
}

/// Empty if the check passes. With no thresholds, a layer at fault fails it too.
pub(crate) fn failures(comparison: Option<&Comparison>, asked: &[Threshold]) -> Vec<Failure> {
    let Some(comparison) = comparison else { return vec![Failure::NothingCompared] };
    let mut failures = Vec::new();
    let mut thresholds = asked.to_vec();
    if asked.is_empty() {
        thresholds.push(DEFAULT);
        if let Some(tensor) = comparison.verdict.first.culprit {
            failures.push(Failure::AtFault { tensor });
        }
    }
    if !asked.iter().any(|threshold| threshold.metric == Metric::NonFinite) {
        thresholds.push(ALL_FINITE);
    }
    let records = &comparison.records;
    for threshold in thresholds {
        let tensors: Vec<usize> = (0..records.len()).filter(|&id| !threshold.passes(&records[id])).collect();
        if !tensors.is_empty() {
            failures.push(Failure::PastLimit { threshold, tensors });
        }
    }
    if comparison.is_partial() {
        failures.push(Failure::Incomplete);
    }
    failures
}
