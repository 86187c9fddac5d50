//! The flags of every command that compares tensors.

use std::path::PathBuf;

use qnnscope_analysis::accuracy::Options;
use qnnscope_analysis::report::Format;
use qnnscope_core::compare::{Metric, Tolerance};

use super::check::{Check, Threshold, parse_metric};
use crate::command::output::Output;
use crate::disk::disk;

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Scoring")]
pub(super) struct Scoring {
    /// Also report these metrics, such as psnr_db, top1, max_steps or clipped (docs/metrics.md)
    #[arg(long = "metric", value_name = "NAME", value_delimiter = ',', value_parser = parse_metric)]
    metrics: Vec<Metric>,
    /// Exit with 1 if a layer is at fault or any tensor is under 10 dB
    #[arg(long)]
    check: bool,
    /// Check each tensor against this limit instead, such as sqnr_db=30 or max_abs=0.01. Repeatable
    #[arg(long = "threshold", value_name = "METRIC=LIMIT")]
    thresholds: Vec<Threshold>,
    /// The absolute tolerance of the not_close metrics
    #[arg(long, value_name = "X")]
    atol: Option<f64>,
    /// Their relative tolerance
    #[arg(long, value_name = "X")]
    rtol: Option<f64>,
    /// The reference is a quantized simulation (AIMET, a QDQ model). This is usually seen without it
    #[arg(long)]
    simulated: bool,
    /// Write each pair as float32 in the reference's layout: <tensor>_cpu.raw and <tensor>_qnn.raw
    #[arg(long, value_name = "DIR")]
    pub(super) pairs: Option<PathBuf>,
}

impl Scoring {
    /// The metrics asked for beyond the default ones.
    pub(super) fn extra_metrics(&self) -> Vec<Metric> {
        let asked = self.metrics.iter().copied().chain(self.thresholds.iter().map(|threshold| threshold.metric));
        asked
            .filter(|metric| !Metric::DEFAULT.contains(metric))
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect()
    }

    pub(super) fn check(&self) -> Option<Check<'_>> {
        (self.check || !self.thresholds.is_empty()).then_some(Check(&self.thresholds))
    }

    pub(super) fn options(&self, output: &Output) -> Options {
        let tolerance = (self.atol.is_some() || self.rtol.is_some())
            .then(|| Tolerance { absolute: self.atol.unwrap_or(0.0), relative: self.rtol.unwrap_or(0.0) });
        Options {
            simulated: self.simulated,
            details: self.extra_metrics().iter().any(|metric| metric.needs_details()).then_some(tolerance),
            histograms: output.wants(Format::Html),
            watcher: disk().watcher().clone(),
            ..Options::default()
        }
    }
}
