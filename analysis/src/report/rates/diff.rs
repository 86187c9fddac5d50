//! Two runs' rates, of one runtime or of two.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;

use super::words::{PARTIAL, amount, key, name, runtime, unit};
use crate::report::profile_diff::{signed, verdict, with_interval};
use crate::report::{Cell, Gate, Grounds, Judgement, Report, Reportable, Statement, Table, Tone};
use crate::speed::rates::{Measure, Rates, RatesDiff, Row};
use crate::speed::robust::Change;
use crate::text::{listed, significant};

pub(crate) struct RatesDiffAnswer {
    diff: RatesDiff,
    judgement: Judgement,
    is_check: bool,
}

impl RatesDiffAnswer {
    pub(crate) fn new(diff: RatesDiff, read: Vec<PathBuf>, is_check: bool) -> Self {
        let changed = |row: &Row| format!("{} {}", name(row.measure), signed(row.change.ratio));
        let mut regressions: Vec<String> =
            diff.rows.iter().rev().filter(|row| diff.has_regressed(row)).map(changed).collect();
        if diff.has_stopped_generating() {
            regressions.insert(0, "the new run generates no tokens".to_owned());
        }
        let statement = |headline: String| Statement::new(headline).with(summary(&diff));
        let judgement = Judgement::new(Grounds {
            fault: (!regressions.is_empty())
                .then(|| statement(format!("Regression: {}.", listed(regressions, usize::MAX)))),
            gaps: gaps(&diff),
            doubt: statement("Cannot tell whether it is slower.".to_owned()),
            all_clear: statement(format!(
                "Nothing is slower by more than {} %.",
                significant(diff.threshold_percent, 3)
            )),
            read,
        });
        Self { diff, judgement, is_check }
    }
}

fn summary(diff: &RatesDiff) -> String {
    let (base, new) = (runtime(diff.base.runtime), runtime(diff.new.runtime));
    let runtimes = if base == new { base.to_owned() } else { format!("From {base} to {new}") };
    let Some(Row { measure, change, .. }) = diff.rows.last() else {
        return format!("{runtimes}: no measure in common.");
    };
    let (before, after) = (amount(*measure, change.base), amount(*measure, change.new));
    format!("{runtimes}: {} {before} → {after}, {}.", name(*measure), with_interval(change))
}

fn gaps(diff: &RatesDiff) -> Vec<String> {
    let mut gaps = Vec::new();
    let judged = || diff.rows.iter().filter(|row| row.is_judged);
    if judged().any(|row| !row.slowdown.has_interval()) {
        gaps.push(
            "these are too few queries to tell a change from noise. Record five or more in each file.".to_owned(),
        );
    } else if let Some(row) = judged().find(|row| !diff.has_regressed(row) && diff.is_past_limit(row.slowdown.high)) {
        gaps.push(format!("the interval of {} reaches past the limit. Record more queries.", name(row.measure)));
    }
    if diff.has_unlike_prompts {
        let length = |rates: &Rates| significant(rates.prompt_tokens().unwrap_or(0.0), 6);
        gaps.push(format!(
            "the prompts have {} and {} tokens, so prefill and the first token do not compare. Give both one prompt.",
            length(&diff.base),
            length(&diff.new)
        ));
    }
    let is_absent =
        |measure: &Measure| *measure != Measure::Load && diff.rows.iter().all(|row| row.measure != *measure);
    let absent: Vec<&str> = Measure::ALL.into_iter().filter(is_absent).map(name).collect();
    if !absent.is_empty() {
        gaps.push(format!("a run did not measure {}", listed(absent, usize::MAX)));
    }
    if diff.base.is_partial || diff.new.is_partial {
        gaps.push(PARTIAL.to_owned());
    }
    gaps
}

#[derive(Serialize)]
struct Json<'a> {
    regressed: bool,
    threshold_percent: f64,
    llm: LlmJson<'a>,
}

#[derive(Serialize)]
struct LlmJson<'a> {
    base: &'a Rates,
    new: &'a Rates,
    #[serde(flatten)]
    changes: IndexMap<&'static str, Change>,
}

impl Reportable for RatesDiffAnswer {
    fn report(&self) -> Report<'_> {
        let diff = &self.diff;
        let changes = diff.rows.iter().map(|row| (key(row.measure), row.change)).collect();
        let mut report = Report::new(Json {
            regressed: diff.has_stopped_generating() || diff.rows.iter().any(|row| diff.has_regressed(row)),
            threshold_percent: diff.threshold_percent,
            llm: LlmJson { base: &diff.base, new: &diff.new, changes },
        });
        report.table(table(diff));
        if self.is_check && diff.has_lost_decode() {
            report.say(Tone::Bad, "The check failed: the new run has no rate of decode to hold to the limit.");
        } else if self.gate() == Gate::OnlyGood {
            report.say(Tone::Bad, "The check failed: a measure is past the limit, and nothing shows that to be noise.");
        }
        report
    }

    fn judgement(&self) -> Option<&Judgement> {
        Some(&self.judgement)
    }

    fn gate(&self) -> Gate {
        let has_untested_slowdown = self.diff.rows.iter().any(|row| self.diff.is_untested_slowdown(row));
        Gate::of_a_diff(self.is_check, has_untested_slowdown || self.diff.has_lost_decode())
    }
}

fn table(diff: &RatesDiff) -> Table<'static> {
    let mut table =
        Table::new("Rates", ["measure", "base", "new", "unit", "change", "verdict", "ratio"]).export_only(&["ratio"]);
    for row in &diff.rows {
        table.row([
            name(row.measure).into(),
            Cell::Real(row.change.base),
            Cell::Real(row.change.new),
            unit(row.measure).into(),
            with_interval(&row.change).into(),
            if row.is_judged {
                verdict(&row.slowdown, diff.has_regressed(row))
            } else {
                Cell::Marked(Tone::Aside, "not judged".into())
            },
            Cell::Real(row.change.ratio),
        ]);
    }
    table
}
