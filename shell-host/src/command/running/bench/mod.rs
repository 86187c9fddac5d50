mod findings;

use std::path::PathBuf;

use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::report::{Cell, Report, Table, Tone};
use qnnscope_analysis::speed::robust::{Estimate, median};
use qnnscope_analysis::text::counted;
use serde::Serialize;

use self::findings::{Sweep, Warning};
use crate::command::output::Output;
use crate::device::suite::Suite;
use crate::device::{Access, bench};
use crate::exit::Exit;

const EXAMPLE: &str = "\
Example:
  qnnscope bench suite.toml -o latency.md

A suite, with paths counted from its folder:
  devices = [\"SM8650\", { device = \"R5CX1\", server = \"lab:5037\" }]   # default: local
  timing = { rounds = 10, warmup = 3, burst_seconds = 1, cool_down_seconds = 1 }

  [[models]]
  name = \"resnet18\"
  path = \"resnet18_{precision}.dlc\"

  [[variants]]
  precision = \"a8w8\"
  vtcm_mb = [4, 8]   # a list is a sweep

  [[variants]]
  precision = \"fp16\"
  backend = \"gpu\"";

/// Measure latency over models × variants × devices
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Bench {
    /// The suite, in TOML
    suite: PathBuf,
    /// Where results are kept as they come, for a stopped suite to resume [default: beside it, as <name>.results]
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
    /// Measure again what the store has already
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Row {
    model: String,
    variant: String,
    /// The values of the swept options.
    options: String,
    device: String,
    source: Option<String>,
    latency_us: Option<Estimate>,
    runs: usize,
    burst_medians_us: Vec<f64>,
    warnings: Vec<Warning>,
    error: Option<String>,
}

#[derive(Serialize)]
struct SweepRow<'a> {
    model: &'a str,
    variant: &'a str,
    device: &'a str,
    #[serde(flatten)]
    sweep: Sweep,
}

impl Bench {
    pub(super) fn run(self) -> Result<Exit> {
        let suite = Suite::open(&self.suite)?;
        let store = self.store.unwrap_or(self.suite.with_extension("results"));
        let cells = bench::Bench { suite: &suite, access: &self.access, store: &store, fresh: self.fresh }.measure();
        let mut report = describe(&cells.iter().map(Row::new).collect::<Vec<_>>());
        if suite.timing.rounds < 6 {
            report.say(Tone::Warning, "With fewer than 6 rounds, an interval is only their range.");
        }
        report.say(
            Tone::Aside,
            format!("The bursts are in {}: run it again to fill any gaps, or add --fresh.", store.display()),
        );
        self.output.emit(&report)?;
        Ok(cells.iter().find_map(|cell| cell.failure.as_ref()).map_or(Exit::Done, Exit::of))
    }
}

impl Row {
    fn new(cell: &bench::Cell<'_>) -> Self {
        let bursts: Vec<&[f64]> = cell.bursts.iter().map(|burst| burst.latencies_us.as_slice()).collect();
        let burst_medians_us = findings::burst_medians(&bursts);
        Self {
            model: cell.model.name.clone(),
            variant: cell.point.variant.name.clone(),
            options: cell.point.label.clone(),
            device: cell.device.to_string(),
            source: cell
                .bursts
                .first()
                .and_then(|burst| burst.about.notes.get(qnnscope_core::capture::key::SOURCE).cloned()),
            latency_us: (!bursts.is_empty()).then(|| median(&burst_medians_us)),
            runs: bursts.iter().map(|burst| burst.len()).sum(),
            burst_medians_us,
            warnings: findings::warnings(&bursts),
            error: cell.failure.as_ref().map(Error::in_one_line),
        }
    }

    fn is_emulated(&self) -> bool {
        self.source.as_deref() == Some(qnnscope_core::capture::key::EMULATOR_SOURCE)
    }

    fn cells(&self) -> impl Iterator<Item = Cell> {
        let device = if self.is_emulated() { format!("{} (emulator)", self.device) } else { self.device.clone() };
        let names = [&self.model, &self.variant, &self.options, &device].map(|name| Cell::from(name.as_str()));
        let times =
            self.latency_us.map(|time| [time.value, time.low, time.high].map(|us| Cell::Fixed(us / 1000.0, 3, "")));
        let state = match (&self.error, self.warnings.is_empty()) {
            (Some(_), _) => Cell::Marked(Tone::Bad, "failed".into()),
            (None, false) => Cell::Marked(Tone::Warning, "unsteady".into()),
            (None, true) => Cell::Empty,
        };
        names
            .into_iter()
            .chain(times.unwrap_or([const { Cell::Empty }; 3]))
            .chain([Cell::Integer(self.runs as i128), state])
    }
}

fn describe(rows: &[Row]) -> Report<'static> {
    let sweeps: Vec<SweepRow<'_>> = rows
        .chunk_by(|a, b| (&a.device, &a.model, &a.variant) == (&b.device, &b.model, &b.variant))
        .filter_map(|points| {
            let measured = points
                .iter()
                .filter(|row| row.runs > 0)
                .map(|row| (row.options.as_str(), row.burst_medians_us.as_slice()));
            let Row { model, variant, device, .. } = &points[0];
            Some(SweepRow { model, variant, device, sweep: findings::sweep(measured.collect())? })
        })
        .collect();
    let mut report = Report::new(serde_json::json!({"cells": rows, "sweeps": sweeps}));
    let whole = rows.iter().filter(|row| row.error.is_none()).count();
    report.say(
        Tone::Headline,
        format!("Measured {whole} of {}: median latency, with its 95 % interval.", counted(rows.len(), "cell")),
    );
    for SweepRow { model, variant, device, sweep } in &sweeps {
        report.say(Tone::Detail, format!("{model}, {variant}, on {device}: {}", sweep.message));
    }
    let mut table = Table::new(
        "Latency",
        ["model", "variant", "options", "device", "median ms", "low ms", "high ms", "runs", "note"],
    );
    rows.iter().for_each(|row| table.row(row.cells()));
    report.table(table);
    for row in rows {
        let place = format!("{}, {}, on {}", row.model, [&*row.variant, &row.options].join(" ").trim_end(), row.device);
        row.error.iter().for_each(|error| report.say(Tone::Bad, format!("{place}: {error}")));
        row.warnings.iter().for_each(|warning| report.say(Tone::Warning, format!("{place}: {}", warning.message)));
    }
    if rows.iter().any(Row::is_emulated) {
        report.say(Tone::Warning, "Times from the x86 emulator say nothing about a phone.");
    }
    report
}
