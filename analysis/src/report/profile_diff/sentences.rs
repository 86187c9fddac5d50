//! A diff of profiles in sentences.

use crate::model::recording::Source;
use crate::report::units::{EMULATOR_CAVEAT, amount};
use crate::report::{Report, Tone};
use crate::speed::diff::Diff;
use crate::speed::robust::Change;
use crate::text::{counted, listed, percent, significant};

const NAMES_LISTED: usize = 5;
/// From here on a factor reads better than a percentage.
const RATIO_SHOWN_AS_A_FACTOR: f64 = 100.0;

pub(super) fn summarise(diff: &Diff, report: &mut Report<'_>) {
    report.say(Tone::Headline, headline(diff));
    report.say(Tone::Detail, total(diff));
    report.say(Tone::Detail, sensitivity(diff));
    if !diff.added.is_empty() {
        report.say(Tone::Detail, format!("Added: {}.", listed(&diff.added, NAMES_LISTED)));
    }
    if !diff.removed.is_empty() {
        report.say(Tone::Detail, format!("Removed: {}.", listed(&diff.removed, NAMES_LISTED)));
    }
}

pub(super) fn caveats(diff: &Diff, report: &mut Report<'_>) {
    if diff.partial {
        report.say(Tone::Warning, "A profile is cut off; the figures cover its whole runs.");
    }
    if diff.only_one_is_detailed {
        report.say(Tone::Warning, "Only one profile measures operators, which slows a run: the totals do not compare.");
    }
    if diff.has_regimes {
        report.say(
            Tone::Warning,
            "Runs fall into two regimes, so a change may be the clock's. Fix the performance profile and measure again.",
        );
    }
    if diff.source == Source::Emulator {
        report.say(Tone::Warning, EMULATOR_CAVEAT);
    }
}

fn headline(diff: &Diff) -> String {
    let threshold = significant(diff.threshold_percent, 3);
    let mut regressions = diff.ops.iter().chain(&diff.graphs).filter(|row| row.regressed);
    if let Some(worst) = regressions.next() {
        let others = match regressions.count() {
            0 => String::new(),
            count => format!(" {count} more also slowed by over {threshold} %."),
        };
        format!("Regression in {}: {}.{others}", worst.name, with_interval(&worst.change))
    } else if diff.regressed {
        format!("Regression in the total: {}.", with_interval(&diff.total))
    } else if diff.total.significant && diff.total.ratio < 1.0 {
        format!("No regression, and the total is faster: {}.", with_interval(&diff.total))
    } else {
        format!("No regression: nothing is significantly slower by more than {threshold} %.")
    }
}

fn total(diff: &Diff) -> String {
    format!(
        "Total: {} → {}, {}, over {} and {}.",
        amount(diff.total.base, diff.total_unit),
        amount(diff.total.new, diff.total_unit),
        with_interval(&diff.total),
        diff.base_runs,
        counted(diff.new_runs, "run"),
    )
}

fn sensitivity(diff: &Diff) -> String {
    let in_the_total = diff.total.smallest_visible();
    if !in_the_total.is_finite() {
        return "These are too few runs to tell any change from noise: record 30 or so of each.".into();
    }
    let in_an_operator = match diff.smallest_visible_in_an_op {
        Some(slowdown) if slowdown.is_finite() => format!(", and {} in a typical operator", percent(slowdown)),
        Some(_) => ", and none in an operator".into(),
        None => String::new(),
    };
    let in_the_total = percent(in_the_total);
    format!("The smallest slowdown that these runs could show is {in_the_total} in the total{in_an_operator}.")
}

/// Such as `+30 % (+24 % to +37 %)`.
pub(super) fn with_interval(change: &Change) -> String {
    if change.has_interval() {
        format!("{} ({} to {})", signed(change.ratio), signed(change.low), signed(change.high))
    } else {
        signed(change.ratio)
    }
}

/// `1.3` as `+30 %`.
fn signed(ratio: f64) -> String {
    match ratio {
        ..1.0 => format!("-{}", percent(1.0 - ratio)),
        ..RATIO_SHOWN_AS_A_FACTOR => format!("+{}", percent(ratio - 1.0)),
        _ => format!("×{}", significant(ratio, 2)),
    }
}
