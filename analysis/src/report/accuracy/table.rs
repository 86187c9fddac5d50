//! The main table: a row for each operator or tensor.

use std::collections::BTreeSet;

use qnnscope_core::compare::Metric;

use super::rows::{self, Row, Rows, Score};
use super::sentences;
use crate::accuracy::{Record, Status};
use crate::report::units::{CostColumn, unit_name};
use crate::report::{Cell, Table, Tone};
use crate::text::significant;

/// A terminal shows every row of a table up to this long. The figures below pick those of a longer one.
const SHORT_TABLE: usize = 40;
const FAULTS_SHOWN: usize = 3;
/// On each side of a fault.
const NEIGHBOURS_SHOWN: usize = 3;
const SHOWN_AT_EACH_END: usize = 3;
const WORST_SHOWN: usize = 3;
const COSTLIEST_SHOWN: usize = 8;
const COSTLIEST_SHOWN_WITHOUT_SCORES: usize = 20;

/// The title of this column gains the unit.
const COST: &str = "mean";
/// The metrics that were asked for follow these, and then the note and the unit of the cost.
const COLUMNS: [&str; 16] = [
    "tensor",
    "operator",
    "type",
    COST,
    "share",
    "SQNR",
    "floor",
    "cosine",
    "max_abs",
    "mse",
    "mae",
    "non_finite",
    "layout",
    "encoding",
    "source",
    "status",
];
const LAST_COLUMNS: [&str; 2] = ["note", "unit"];

pub(super) fn of<'a>(rows: Rows<'a>, extra_metrics: &'a [Metric]) -> Table<'a> {
    let has_costs = rows.rows.iter().any(|row| row.cost.is_some());
    let has_layouts = rows.rows.iter().filter_map(|row| row.score).any(|score| score.record.layout() != "same");
    let mut hidden = vec!["mse", "mae", "non_finite", "encoding", "status", "unit"];
    if rows.shows_costs {
        hidden.extend(["floor", "cosine", "max_abs"]);
    } else {
        hidden.push("operator");
    }
    if rows.shows_costs || !has_layouts {
        hidden.push("layout");
    }
    let costs = rows.cost_column();
    let cost_title = costs.heading(COST);
    if has_costs && !rows.shows_costs {
        hidden.extend([cost_title.as_str(), "share", "floor", "max_abs", "layout"]);
    }
    let mut titles = Vec::from(COLUMNS.map(|title| if title == COST { cost_title.as_str() } else { title }));
    titles.extend(extra_metrics.iter().map(|metric| metric.name()));
    titles.extend(LAST_COLUMNS);
    let mut table = Table::new(if has_costs { "Operators" } else { "Tensors" }, titles).export_only(&hidden).main();
    let telling = telling_rows(&rows);
    table.rows_on_demand(rows.rows.len(), move |at| cells(&rows, &rows.rows[at], costs, extra_metrics));
    table.brief(telling)
}

fn cells<'a>(rows: &Rows<'a>, row: &Row<'a>, costs: CostColumn, extra_metrics: &[Metric]) -> Vec<Cell> {
    let operator = rows.operator(row);
    let record = row.score.map(|score| score.record);
    let mut cells = Vec::with_capacity(COLUMNS.len() + extra_metrics.len() + LAST_COLUMNS.len());
    cells.extend([
        record.map(Record::name).into(),
        operator.name.into(),
        operator.kind.into(),
        row.cost.map(|cost| costs.cell(cost.cycles.mean, cost.unit)).into(),
        row.cost.map(|cost| Cell::Share(cost.share)).into(),
        record.map(|record| Cell::Fixed(record.sqnr(), 1, "dB")).into(),
        record.and_then(Record::floor_db).map(|floor| Cell::Fixed(floor, 1, "dB")).into(),
        record.map(|record| Cell::Fixed(record.metric(Metric::Cosine), 4, "")).into(),
        metric_cell(record, Metric::MaxAbs),
        metric_cell(record, Metric::Mse),
        metric_cell(record, Metric::Mae),
        record.map(|record| Cell::Integer(record.sums.non_finite.into())).into(),
        record.map(Record::layout).into(),
        record.map(rows::encoding).into(),
        operator.source.into(),
        row.score.map(|score| sentences::status(score.status)).into(),
    ]);
    cells.extend(extra_metrics.iter().map(|&metric| metric_cell(record, metric)));
    cells.push(note(row, rows.shows_costs));
    cells.push(row.cost.map(|cost| unit_name(cost.unit)).into());
    cells
}

fn metric_cell(record: Option<&Record>, metric: Metric) -> Cell {
    let value = record.map(|record| record.metric(metric));
    // Of a language model's tensors, only the logits have tokens.
    value.filter(|value| !(metric.is_by_token() && value.is_nan())).map(Cell::Real).into()
}

/// It has the tone of its first remark.
fn note(row: &Row<'_>, shows_costs: bool) -> Cell {
    let mut remarks: Vec<(Tone, String)> = Vec::new();
    if let Some((tone, blame)) = row.score.and_then(blame) {
        remarks.push((tone, blame));
    }
    // The figures leave them out, and may look perfect.
    if let Some(count @ 1..) = row.score.map(|score| score.record.sums.non_finite) {
        remarks.push((Tone::Bad, format!("{count} not finite")));
    }
    if let Some(remark) = row.score.and_then(|score| against_zeros(score.record)) {
        remarks.push((Tone::Aside, remark));
    }
    if is_past_a_limit(row) {
        remarks.push((Tone::Bad, "past the limit".into()));
    }
    if let Some(partner) = row.cost.and_then(|cost| cost.fused_into.as_ref()).filter(|_| shows_costs) {
        remarks.push((Tone::Aside, format!("fused → {partner}")));
    }
    let Some(&(tone, _)) = remarks.first() else { return Cell::Empty };
    let texts: Vec<String> = remarks.into_iter().map(|(_, text)| text).collect();
    Cell::Marked(tone, texts.join(", "))
}

/// Against zeros, the least error scores −∞ dB. A mask's own tensor is such, once its masked positions are set apart.
fn against_zeros(record: &Record) -> Option<String> {
    let sums = &record.sums;
    let is_meaningless = sums.reference_squared == 0.0 && sums.error_max > 0.0;
    is_meaningless.then(|| format!("should be all 0, and is off by up to {}", significant(sums.error_max, 2)))
}

fn is_past_a_limit(row: &Row<'_>) -> bool {
    row.score.is_some_and(|score| score.is_past_a_limit)
}

fn blame(score: Score<'_>) -> Option<(Tone, String)> {
    if let Some(cause) = score.shared_cause {
        return Some((Tone::Bad, format!("← {}", cause.replace('_', " "))));
    }
    if score.is_culprit {
        return Some((Tone::Bad, "← starts here".into()));
    }
    match score.status {
        Status::Bad => Some((Tone::Bad, "← another fault".into())),
        Status::Inherited => Some((Tone::Warning, "inherited".into())),
        Status::Good => None,
    }
}

/// Each fault with its neighbours, the costliest and the worst few, and both ends.
fn telling_rows(joined: &Rows<'_>) -> BTreeSet<usize> {
    let rows = &joined.rows;
    if rows.len() <= SHORT_TABLE {
        return (0..rows.len()).collect();
    }
    let scored: Vec<usize> = (0..rows.len()).filter(|&at| rows[at].score.is_some()).collect();
    let mut shown = BTreeSet::new();
    let is_fault = |i: &usize| rows[scored[*i]].score.is_some_and(|score| score.status == Status::Bad);
    for fault in (0..scored.len()).filter(is_fault).take(FAULTS_SHOWN) {
        let end = scored.len().min(fault + NEIGHBOURS_SHOWN + 1);
        shown.extend(&scored[fault.saturating_sub(NEIGHBOURS_SHOWN)..end]);
    }
    shown.extend(scored.iter().filter(|&&at| is_past_a_limit(&rows[at])).take(FAULTS_SHOWN));
    shown.extend(scored.iter().take(SHOWN_AT_EACH_END));
    shown.extend(scored.iter().rev().take(SHOWN_AT_EACH_END));
    let costliest = if scored.is_empty() { COSTLIEST_SHOWN_WITHOUT_SCORES } else { COSTLIEST_SHOWN };
    if joined.shows_costs {
        shown.extend(highest(rows, costliest, |row| row.cost.map(|cost| cost.share)));
    }
    shown.extend(highest(rows, WORST_SHOWN, |row| row.score.map(|score| -score.record.sqnr())));
    shown.extend(joined.culprit_row());
    shown
}

/// The `count` rows with the highest figure, among those that have one.
fn highest(rows: &[Row<'_>], count: usize, figure: impl Fn(&Row<'_>) -> Option<f64>) -> Vec<usize> {
    let mut figures: Vec<(usize, f64)> =
        rows.iter().enumerate().filter_map(|(at, row)| Some((at, figure(row)?))).collect();
    figures.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    figures.into_iter().take(count).map(|(at, _)| at).collect()
}
