//! A benchmark as JSON.

use serde::Serialize;

use super::sentences;
use crate::error::Error;
use crate::finding::Finding;
use crate::speed::bench::{Benchmark, Measured, Sweep};
use crate::speed::robust::Estimate;

#[derive(Serialize)]
pub(super) struct Json<'a> {
    cells: Vec<CellJson<'a>>,
    sweeps: Vec<SweepJson<'a>>,
}

#[derive(Serialize)]
struct CellJson<'a> {
    model: &'a str,
    variant: &'a str,
    options: &'a str,
    device: &'a str,
    source: Option<&'a str>,
    latency_us: Option<Estimate>,
    runs: usize,
    burst_medians_us: &'a [f64],
    warnings: Vec<WarningJson>,
    error: Option<String>,
}

#[derive(Serialize)]
struct WarningJson {
    kind: &'static str,
    message: String,
}

#[derive(Serialize)]
struct SweepJson<'a> {
    model: &'a str,
    variant: &'a str,
    device: &'a str,
    best: Option<&'a str>,
    tied: &'a [String],
    message: String,
}

impl<'a> Json<'a> {
    pub(super) fn new(benchmark: &'a Benchmark) -> Self {
        Self { cells: benchmark.cells.iter().map(cell).collect(), sweeps: benchmark.sweeps.iter().map(sweep).collect() }
    }
}

fn cell(measured: &Measured) -> CellJson<'_> {
    let cell = &measured.cell;
    CellJson {
        model: &cell.model,
        variant: &cell.variant,
        options: &cell.options,
        device: &cell.device,
        source: cell.source.as_deref(),
        latency_us: measured.latency_us,
        runs: cell.runs(),
        burst_medians_us: &measured.burst_medians_us,
        warnings: measured.findings.iter().map(warning).collect(),
        error: cell.failure.as_ref().map(Error::in_one_line),
    }
}

fn warning(finding: &Finding) -> WarningJson {
    WarningJson { kind: finding.cause(), message: sentences::of_finding(finding) }
}

fn sweep(sweep: &Sweep) -> SweepJson<'_> {
    SweepJson {
        model: &sweep.model,
        variant: &sweep.variant,
        device: &sweep.device,
        best: sweep.best(),
        tied: &sweep.tied,
        message: sentences::of_sweep(sweep),
    }
}
