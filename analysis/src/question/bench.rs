use std::path::PathBuf;

use crate::report::Answer;
use crate::report::bench::BenchAnswer;
use crate::speed::bench::{self, BenchCell};

/// How fast is each variant of a model, and did the device hold steady? The caller times the runs.
///
/// ```
/// use qnnscope_analysis::question::{Bench, BenchCell};
///
/// // Each of ten rounds is 20 µs slower than the one before.
/// let mut cell = BenchCell::new("resnet18", "a8w8", "SM8650");
/// cell.bursts_us = (0..10).map(|round| vec![1000.0 + 20.0 * f64::from(round); 30]).collect();
///
/// let answer = Bench::new(vec![cell], 10).answer();
/// let findings = answer.findings();
/// assert_eq!(findings[0].cause(), "drift");
/// assert_eq!(findings[0].place.cell.as_deref(), Some("resnet18, a8w8, on SM8650"));
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Bench {
    /// Cells that follow each other, and differ only in their options, are compared as a sweep.
    pub cells: Vec<BenchCell>,
    /// How many bursts each cell was to have.
    pub rounds: usize,
    /// The folder that keeps the bursts, for the report to name.
    pub store: Option<PathBuf>,
}

impl Bench {
    /// Asks it of these measurements.
    pub fn new(cells: Vec<BenchCell>, rounds: usize) -> Self {
        Self { cells, rounds, store: None }
    }

    /// Each cell's latency with its interval, the best options of each sweep, and what disturbed the runs.
    pub fn answer(&self) -> Answer {
        let benchmark = bench::analyse(&self.cells);
        Answer::new(BenchAnswer { benchmark, rounds: self.rounds, store: self.store.clone() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Ten bursts of 40 runs, each `time(round, run)` with 1 % of noise.
    fn cell(options: &str, time: impl Fn(f64, f64) -> f64) -> BenchCell {
        let mut random = fastrand::Rng::with_seed(1);
        let mut cell = BenchCell::new("net", "default", "phone");
        cell.options = options.into();
        for round in 0..10 {
            let burst = (0..40).map(|run| time(round.into(), run.into()) * (1.0 + 0.01 * random.f64()));
            cell.bursts_us.push(burst.collect());
        }
        cell
    }

    fn json_of(cells: Vec<BenchCell>) -> Value {
        serde_json::from_str(&Bench::new(cells, 10).answer().to_json()).unwrap()
    }

    /// The runs must give one finding. The noise moves its number by less than 1 % of a run's time.
    #[track_caller]
    fn assert_finds(time: impl Fn(f64, f64) -> f64, cause: &str, number: &str, expected: f64, advice: &str) {
        let answer = Bench::new(vec![cell("", time)], 10).answer();
        let [finding] = answer.findings()[..] else { panic!("{answer}") };
        assert_eq!(finding.cause(), cause);
        let found = finding.number(number).unwrap();
        assert!((found - expected).abs() < 0.01 * expected.max(1.0), "{number} is {found}");
        assert!(finding.advice().starts_with(advice), "{}", finding.advice());
        assert!(answer.to_string().contains(&format!("net, default, on phone: {finding} {advice}")), "{answer}");
    }

    #[test]
    fn a_steady_device_gives_no_finding() {
        assert!(Bench::new(vec![cell("", |_, _| 100.0)], 10).answer().findings().is_empty());
    }

    #[test]
    fn each_planted_fault_is_found_with_its_size() {
        // The halves' middle rounds are 2 and 7, and their middle runs 9.5 and 29.5.
        assert_finds(|round, _| 100.0 + 2.0 * round, "drift", "across_rounds_share", 10.0 / 104.0, "Raise cool_down");
        assert_finds(|round, _| 100.0 - 2.0 * round, "drift", "across_rounds_share", -10.0 / 96.0, "Let the device");
        assert_finds(|_, run| 100.0 + 0.5 * run, "drift", "within_bursts_share", 10.0 / 104.75, "Lower burst");
        assert_finds(|_, run| 100.0 - 0.5 * run, "drift", "within_bursts_share", -10.0 / 95.25, "Raise warmup");

        let every_tenth_run = |_, run: f64| if run % 10.0 == 0.0 { 300.0 } else { 100.0 };
        assert_finds(every_tenth_run, "outliers", "outlier_share", 0.1, "Close other apps");
        let every_other_round = |round: f64, _| if round % 2.0 == 0.0 { 140.0 } else { 100.0 };
        assert_finds(every_other_round, "regimes", "slow_us", 140.0, "Use perf_profile");
    }

    #[test]
    fn a_sweep_names_a_winner_only_where_the_bursts_stand_apart() {
        let around = |options, centre: f64| cell(options, |round, _| centre + round);
        let apart = &json_of(vec![around("c", 130.0), around("a", 100.0)])["sweeps"][0];
        assert_eq!(apart["best"], "a");
        assert_eq!(apart["message"], "a is best; the next takes 29 % longer.");

        let close = &json_of(vec![around("c", 130.0), around("b", 101.0), around("a", 100.0)])["sweeps"][0];
        assert_eq!(close["best"], Value::Null);
        assert_eq!(close["tied"], json!(["a", "b"]));
    }

    #[test]
    fn a_cell_without_runs_has_no_latency_and_no_part_in_a_sweep() {
        let mut failed = cell("b", |_, _| 100.0);
        failed.bursts_us.clear();
        let json = json_of(vec![cell("a", |_, _| 100.0), failed]);
        assert_eq!(json["cells"][1]["latency_us"], Value::Null);
        assert_eq!(json["sweeps"], json!([]));
    }
}
