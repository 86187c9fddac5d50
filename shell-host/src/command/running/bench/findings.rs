//! What a cell's bursts, and a sweep's cells, allow us to say.

use qnnscope_analysis::speed::regimes::Regimes;
use qnnscope_analysis::speed::robust::{Change, median};
use qnnscope_analysis::text::{listed, percent};
use serde::Serialize;

const ALPHA: f64 = 0.05;
/// Smaller drifts are not worth a user's time, however sure they are.
const SMALLEST_DRIFT: f64 = 0.03;
/// A run this many times its burst's median was disturbed.
const OUTLIER_RATIO: f64 = 1.5;
const MOST_OUTLIERS: f64 = 0.02;

#[derive(Debug, Serialize)]
pub(super) struct Warning {
    kind: &'static str,
    pub(super) message: String,
}

/// Runs of one burst share its clocks and its heat, so the bursts' medians are the independent values.
pub(super) fn burst_medians(bursts: &[&[f64]]) -> Vec<f64> {
    bursts.iter().map(|burst| median(burst).value).collect()
}

pub(super) fn warnings(bursts: &[&[f64]]) -> Vec<Warning> {
    let medians = burst_medians(bursts);
    let (early, late) = medians.split_at(medians.len() / 2);
    let halves = |half: fn(&[f64]) -> &[f64]| bursts.iter().map(|burst| median(half(burst)).value).collect::<Vec<_>>();
    let (starts, ends) = (halves(|runs| &runs[..runs.len().div_ceil(2)]), halves(|runs| &runs[runs.len() / 2..]));
    let across = drift(early, late).map(|change| match change > 0.0 {
        true => {
            format!("Later rounds are {} slower, as on a chip that heats up. Raise cool_down_seconds.", percent(change))
        }
        false => {
            format!("Later rounds are {} faster. Let the device settle and cool, then use --fresh.", percent(-change))
        }
    });
    let within = drift(&starts, &ends).map(|change| match change > 0.0 {
        true => {
            format!("Each burst slows down by {}. Lower burst_seconds, or use a lower perf_profile.", percent(change))
        }
        false => format!("Each burst speeds up by {}. Raise warmup.", percent(-change)),
    });

    let all = bursts.concat();
    let slow = bursts
        .iter()
        .zip(&medians)
        .map(|(runs, median)| runs.iter().filter(|&&run| run > OUTLIER_RATIO * median).count());
    let share = slow.sum::<usize>() as f64 / all.len().max(1) as f64;
    let outliers = (share > MOST_OUTLIERS).then(|| {
        format!("{} of the runs are outliers, over {OUTLIER_RATIO}× the median. Close other apps, and set rpc_control_latency = 100.", percent(share))
    });
    let regimes = Regimes::find(&all).filter(|_| across.is_none() && within.is_none()).map(|Regimes { fast, slow, .. }| {
        format!("Runs fall into two groups, {} apart, as when clocks change. Use perf_profile = \"burst\" on a cool device.", percent(slow / fast - 1.0))
    });
    let all = [("drift", across), ("drift", within), ("outliers", outliers), ("regimes", regimes)];
    all.into_iter().filter_map(|(kind, message)| Some(Warning { kind, message: message? })).collect()
}

/// The relative change, where it is both sure and large enough to matter.
fn drift(before: &[f64], after: &[f64]) -> Option<f64> {
    let change = (!before.is_empty()).then(|| Change::between(before, after, ALPHA))?;
    Some(change.ratio - 1.0).filter(|shift| change.significant && shift.abs() >= SMALLEST_DRIFT)
}

#[derive(Debug, Serialize)]
pub(super) struct Sweep {
    /// `None` where noise could explain the difference.
    best: Option<String>,
    /// The fastest, and those that cannot be told from it.
    tied: Vec<String>,
    pub(super) message: String,
}

/// From each point's label and burst medians; `None` without two points to compare.
pub(super) fn sweep(mut points: Vec<(&str, &[f64])>) -> Option<Sweep> {
    points.sort_by(|a, b| median(a.1).value.total_cmp(&median(b.1).value));
    let ((fastest, times), others) = points.split_first().filter(|(_, others)| !others.is_empty())?;
    // The fastest was picked after the fact, so every pair counts as tested.
    let alpha = ALPHA / (points.len() * others.len() / 2) as f64;
    let changes: Vec<Change> = others.iter().map(|other| Change::between(times, other.1, alpha)).collect();
    let level = others.iter().zip(&changes).filter(|(_, change)| !change.significant).map(|(other, _)| other.0);
    let tied: Vec<String> = [*fastest].into_iter().chain(level).map(Into::into).collect();
    let message = match tied.len() {
        1 => format!("{fastest} is best; the next takes {} longer.", percent(changes[0].ratio - 1.0)),
        count if count == points.len() => "the differences are noise. More rounds could show smaller ones.".into(),
        _ => format!("{} are best; the difference between them is noise.", listed(&tied, 4)),
    };
    Some(Sweep { best: (tied.len() == 1).then(|| tied[0].clone()), tied, message })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ten bursts of 40 runs, each `time(round, run)` with 1 % of noise.
    fn kinds(time: impl Fn(f64, f64) -> f64) -> Vec<&'static str> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut burst =
            |round: u8| (0..40).map(|run: u8| time(round.into(), run.into()) * (1.0 + 0.01 * random.f64())).collect();
        let bursts: Vec<Vec<f64>> = (0..10).map(&mut burst).collect();
        warnings(&bursts.iter().map(Vec::as_slice).collect::<Vec<_>>()).iter().map(|warning| warning.kind).collect()
    }

    #[test]
    fn each_planted_fault_gets_its_warning_and_a_steady_run_none() {
        assert!(kinds(|_, _| 100.0).is_empty());
        assert_eq!(kinds(|round, _| 100.0 + 2.0 * round), ["drift"]);
        assert_eq!(kinds(|_, run| 100.0 + 0.5 * run), ["drift"]);
        assert_eq!(kinds(|_, run| if run % 10.0 == 0.0 { 300.0 } else { 100.0 }), ["outliers"]);
        assert_eq!(kinds(|round, _| if round % 2.0 == 0.0 { 140.0 } else { 100.0 }), ["regimes"]);
    }

    #[test]
    fn a_sweep_names_a_winner_only_where_the_bursts_stand_apart() {
        let around = |centre: f64| (0..10).map(|step| centre + f64::from(step)).collect::<Vec<_>>();
        let (a, b, c) = (around(100.0), around(101.0), around(130.0));
        assert_eq!(sweep(vec![("c", &c), ("a", &a)]).unwrap().best.as_deref(), Some("a"));
        let close = sweep(vec![("c", &c), ("b", &b), ("a", &a)]).unwrap();
        assert_eq!((close.best, close.tied), (None, vec!["a".to_owned(), "b".to_owned()]));
    }
}
