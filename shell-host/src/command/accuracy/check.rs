//! `--check`: whether a comparison passes.

use qnnscope_analysis::accuracy::{Cause, Comparison, Record};
use qnnscope_analysis::text::{counted, listed, significant};
use qnnscope_core::compare::Metric;

#[derive(Debug, Clone, Copy)]
pub(super) struct Threshold {
    pub(super) metric: Metric,
    limit: f64,
}

/// ExecuTorch's own limit. Healthy models pass it, bar some with 4-bit or per-tensor weights.
const DEFAULT: Threshold = Threshold { metric: Metric::SqnrDb, limit: 10.0 };

pub(super) fn parse_metric(name: &str) -> Result<Metric, String> {
    Metric::from_name(name.trim()).ok_or_else(|| {
        format!("the metrics are {}", listed(Metric::ALL.iter().map(|metric| metric.name()), usize::MAX))
    })
}

impl std::str::FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, limit) = text.split_once('=').ok_or("write it as METRIC=LIMIT, such as sqnr_db=30")?;
        let limit = limit
            .trim()
            .parse()
            .ok()
            .filter(|limit: &f64| !limit.is_nan())
            .ok_or("the limit must be a number, with a decimal point")?;
        Ok(Self { metric: parse_metric(name.trim_end_matches(['<', '>']))?, limit })
    }
}

impl Threshold {
    /// A NaN passes nothing.
    fn passes(&self, record: &Record) -> bool {
        let value = record.metric(self.metric);
        if self.metric.higher_is_better() { value >= self.limit } else { value <= self.limit }
    }

    fn failure(&self, records: &[Record]) -> Option<String> {
        let failed: Vec<&Record> = records.iter().filter(|record| !self.passes(record)).collect();
        let names = listed(
            failed.iter().map(|record| format!("{} ({})", record.name(), significant(record.metric(self.metric), 4))),
            3,
        );
        let side = if self.metric.higher_is_better() { "under" } else { "over" };
        (!failed.is_empty()).then(|| {
            format!("{} is {side} {} in {}: {names}", self.metric.name(), self.limit, counted(failed.len(), "tensor"))
        })
    }
}

/// The user's thresholds, which may be none.
#[derive(Debug, Clone, Copy)]
pub(super) struct Check<'a>(pub(super) &'a [Threshold]);

impl Check<'_> {
    /// Why the comparison fails; empty if it passes.
    pub(super) fn failures(self, comparison: &Comparison) -> Vec<String> {
        let records = &comparison.records;
        let finite = Threshold { metric: Metric::NonFinite, limit: 0.0 };
        let allows_non_finite = self.0.iter().any(|threshold| threshold.metric == Metric::NonFinite);
        let thresholds = if self.0.is_empty() { &[DEFAULT] } else { self.0 }
            .iter()
            .chain(Some(&finite).filter(|_| !allows_non_finite));
        let first = &comparison.verdict.first;
        let fault = first
            .culprit
            .filter(|_| self.0.is_empty() && first.cause != Cause::None)
            .map(|id| format!("{} is at fault", records[id].name()));
        let incomplete = comparison.is_partial().then(|| "some tensors could not be compared".to_owned());
        fault
            .into_iter()
            .chain(thresholds.filter_map(|threshold| threshold.failure(records)))
            .chain(incomplete)
            .collect()
    }
}
