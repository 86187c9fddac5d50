//! The answer to `bench`.

mod json;
mod sentences;

use std::path::PathBuf;

use super::{Cell, Report, Reportable, Table, Tone};
use crate::finding::Finding;
use crate::speed::bench::{Benchmark, Measured, Sweep};
use crate::speed::thresholds::FEWEST_ROUNDS_FOR_AN_INTERVAL;
use crate::text::counted;

pub(crate) struct BenchAnswer {
    pub benchmark: Benchmark,
    /// How many bursts each cell was to have.
    pub rounds: usize,
    /// Where the bursts are kept.
    pub store: Option<PathBuf>,
}

impl Reportable for BenchAnswer {
    fn report(&self) -> Report<'_> {
        let Benchmark { cells, sweeps } = &self.benchmark;
        let mut report = Report::new(json::Json::new(&self.benchmark));
        let whole = cells.iter().filter(|measured| measured.cell.failure.is_none()).count();
        let all = counted(cells.len(), "cell");
        report.say(Tone::Headline, format!("Measured {whole} of {all}: median latency, with its 95 % interval."));
        for sweep in sweeps {
            let Sweep { model, variant, device, .. } = sweep;
            report.say(Tone::Detail, format!("{model}, {variant}, on {device}: {}", sentences::of_sweep(sweep)));
        }
        report.table(latency_table(cells));
        for Measured { cell, findings, .. } in cells {
            if let Some(failure) = &cell.failure {
                report.say(Tone::Bad, format!("{}: {failure}", cell.label()));
            }
            for finding in findings {
                report.say(Tone::Warning, format!("{}: {}", cell.label(), sentences::of_finding(finding)));
            }
        }
        self.caveats(&mut report);
        report
    }

    fn findings(&self) -> Vec<&Finding> {
        self.benchmark.cells.iter().flat_map(|measured| &measured.findings).collect()
    }
}

impl BenchAnswer {
    fn caveats(&self, report: &mut Report<'_>) {
        if self.benchmark.cells.iter().any(|measured| measured.cell.is_emulated()) {
            report.say(Tone::Warning, "Times from the x86 emulator say nothing about a phone.");
        }
        if self.rounds < FEWEST_ROUNDS_FOR_AN_INTERVAL {
            let warning =
                format!("With fewer than {FEWEST_ROUNDS_FOR_AN_INTERVAL} rounds, an interval is only their range.");
            report.say(Tone::Warning, warning);
        }
        if let Some(store) = &self.store {
            let step = format!("The bursts are in {}: run it again to fill any gaps, or add --fresh.", store.display());
            report.say(Tone::Aside, step);
        }
    }
}

fn latency_table(cells: &[Measured]) -> Table<'static> {
    let titles = ["model", "variant", "options", "device", "median ms", "low ms", "high ms", "runs", "note"];
    let mut table = Table::new("Latency", titles);
    for measured in cells {
        let Measured { cell, latency_us, .. } = measured;
        let device = if cell.is_emulated() { format!("{} (emulator)", cell.device) } else { cell.device.clone() };
        table.row([
            cell.model.as_str().into(),
            cell.variant.as_str().into(),
            cell.options.as_str().into(),
            device.into(),
            latency_us.map(|latency| milliseconds(latency.value)).into(),
            latency_us.map(|latency| milliseconds(latency.low)).into(),
            latency_us.map(|latency| milliseconds(latency.high)).into(),
            Cell::Integer(cell.runs() as i128),
            note(measured),
        ]);
    }
    table
}

fn milliseconds(microseconds: f64) -> Cell {
    Cell::Fixed(microseconds / 1000.0, 3, "")
}

fn note(measured: &Measured) -> Cell {
    if measured.cell.failure.is_some() {
        Cell::Marked(Tone::Bad, "failed".into())
    } else if measured.findings.is_empty() {
        Cell::Empty
    } else {
        Cell::Marked(Tone::Warning, "unsteady".into())
    }
}
