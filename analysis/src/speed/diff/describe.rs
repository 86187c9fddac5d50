use super::{Compared, Diff};
use crate::model::recording::Source;
use crate::report::{Cell, Report, Table, Tone};
use crate::speed::describe::EMULATOR;
use crate::speed::robust::Change;
use crate::speed::stats::amount;
use crate::speed::tables::cost_cell;
use crate::text::{counted, listed, percent, significant};

const BRIEF_ROWS: usize = 10;
const NAMES_LISTED: usize = 5;

impl Diff {
    pub fn report(&self) -> Report<'_> {
        let mut report = Report::new(self);
        report.say(Tone::Headline, self.headline());
        let [base, new] = [self.total.base, self.total.new].map(|value| amount(value, self.total_unit));
        let ([base_runs, new_runs], change) = (self.runs, with_interval(&self.total));
        report.say(
            Tone::Detail,
            format!("Total: {base} → {new}, {change}, over {base_runs} and {}.", counted(new_runs, "run")),
        );
        report.say(Tone::Detail, self.sensitivity());
        for (verb, names) in [("Added", &self.added), ("Removed", &self.removed)] {
            if !names.is_empty() {
                report.say(Tone::Detail, format!("{verb}: {}.", listed(names, NAMES_LISTED)));
            }
        }
        report.table(table("Graphs", "graph", &self.graphs, false));
        report.table(table("Operators", "operator", &self.ops, !self.graphs.is_empty()).main());
        let caveats = [
            (self.partial, "A profile is cut off; the figures cover its whole runs."),
            (
                self.only_one_is_detailed,
                "Only one profile measures operators, which slows a run: the totals do not compare.",
            ),
            (
                self.has_regimes,
                "Runs fall into two regimes, so a change may be the clock's. Fix the performance profile and measure again.",
            ),
            (self.source == Source::Emulator, EMULATOR),
        ];
        caveats.into_iter().filter(|caveat| caveat.0).for_each(|(_, caveat)| report.say(Tone::Warning, caveat));
        report
    }

    fn headline(&self) -> String {
        let threshold = significant(self.threshold_percent, 3);
        let mut slower = self.ops.iter().chain(&self.graphs).filter(|row| row.regressed);
        match slower.next() {
            Some(worst) => {
                let others = Some(slower.count()).filter(|&others| others > 0);
                let others = others.map(|others| format!(" {others} more also slowed by over {threshold} %."));
                format!("Regression in {}: {}.{}", worst.name, with_interval(&worst.change), others.unwrap_or_default())
            }
            None if self.regressed => format!("Regression in the total: {}.", with_interval(&self.total)),
            None if self.total.significant && self.total.ratio.0 < 1.0 => {
                format!("No regression, and the total is faster: {}.", with_interval(&self.total))
            }
            None => format!("No regression: nothing is significantly slower by more than {threshold} %."),
        }
    }

    fn sensitivity(&self) -> String {
        let (total, op) = (self.smallest_visible.total.0, self.smallest_visible.op.map(|op| op.0));
        if !total.is_finite() {
            return "These are too few runs to tell any change from noise: record 30 or so of each.".into();
        }
        let op = op.map(|op| match op.is_finite() {
            true => format!(", and {} in a typical operator", percent(op)),
            false => ", and none in an operator".into(),
        });
        format!(
            "The smallest slowdown that these runs could show is {} in the total{}.",
            percent(total),
            op.unwrap_or_default()
        )
    }
}

/// `1.3` as `+30 %`.
fn signed(ratio: f64) -> String {
    match ratio {
        ..1.0 => format!("-{}", percent(1.0 - ratio)),
        ..100.0 => format!("+{}", percent(ratio - 1.0)),
        _ => format!("×{}", significant(ratio, 2)),
    }
}

fn with_interval(change: &Change) -> String {
    match (change.low.0, change.high.0) {
        (0.0, f64::INFINITY) => signed(change.ratio.0),
        (low, high) => format!("{} ({} to {})", signed(change.ratio.0), signed(low), signed(high)),
    }
}

fn table(name: &str, subject: &str, rows: &[Compared], shows_graph: bool) -> Table {
    let titles = [subject, "in", "type", "base", "new", "change", "verdict", "ratio", "low", "high"];
    let mut table = Table::new(name, titles).export_only(&["ratio", "low", "high"]);
    for Compared { name, graph, kind, unit, change, regressed } in rows {
        let verdict = match (regressed, change.significant, change.ratio.0 > 1.0) {
            (true, ..) => Cell::Marked(Tone::Bad, "regressed".into()),
            (_, true, true) => Cell::Marked(Tone::Warning, "slower".into()),
            (_, true, false) => Cell::Marked(Tone::Good, "faster".into()),
            _ if change.high.0.is_infinite() && change.low.0 == 0.0 => Cell::Marked(Tone::Aside, "cannot tell".into()),
            (_, false, _) => Cell::Marked(Tone::Aside, "within noise".into()),
        };
        let names = [name.as_str().into(), shows_graph.then_some(graph.as_str()).into(), kind.as_deref().into()];
        let figures =
            [cost_cell(change.base, *unit), cost_cell(change.new, *unit), with_interval(change).into(), verdict];
        table.row(
            names
                .into_iter()
                .chain(figures)
                .chain([change.ratio, change.low, change.high].map(|ratio| Cell::Real(ratio.0))),
        );
    }
    table.brief(0..BRIEF_ROWS)
}
