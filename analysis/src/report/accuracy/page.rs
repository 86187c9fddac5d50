//! Fills in the page.

use qnnscope_core::compare::Metric;

use super::examined::{Examined, FilesRead};
use super::rows::{self, Row, Rows};
use super::{not_finite, sentences, steps};
use crate::accuracy::{Comparison, Record, Status};
use crate::report::draw::{Colouring, Mark, Marks};
use crate::report::on_demand::OnDemand;
use crate::report::page::{self, Page};
use crate::report::units::{CostColumn, shares_caption};
use crate::report::{Judgement, Real, Report};
use crate::speed::Profile;

/// `failures` are those of the check, in words.
pub(super) fn of<'a>(examined: &'a Examined, judgement: &'a Judgement, failures: &[String]) -> Page<'a> {
    let rows = Rows::join(examined);
    let costs = rows.cost_column();
    Page {
        title: examined.title.clone(),
        judgement,
        failed_check: (!failures.is_empty()).then(|| format!("The check failed: {}.", failures.join("; "))),
        caveats: caveats(examined),
        marks: marks(&rows),
        colouring: colouring(&rows),
        culprit: rows.culprit_row().or_else(|| headline_row(&rows, examined.profile.as_ref()?)),
        cost_title: costs.heading("mean"),
        not_compared: examined.comparison.as_ref().map(not_compared).unwrap_or_default(),
        graphs: &examined.subject.graphs,
        rest: rest(examined),
        rows: OnDemand::new(rows.rows.len(), move |at| page_row(&rows, &rows.rows[at], costs)),
    }
}

/// By accuracy where anything was compared, and otherwise by cost.
fn colouring(rows: &Rows<'_>) -> Colouring {
    if rows.rows.iter().any(|row| row.score.is_some()) {
        Colouring::Accuracy
    } else if rows.rows.iter().any(|row| row.cost.is_some()) {
        Colouring::Cost
    } else {
        Colouring::Plain
    }
}

fn marks(rows: &Rows<'_>) -> Marks {
    let mut marks = Marks::default();
    for row in &rows.rows {
        let Some(spot) = rows.spot(row) else { continue };
        let sqnr_db = metric(row, Metric::SqnrDb).map(|db| if spoiled_by(row).is_empty() { db.0 } else { f64::NAN });
        marks.add(spot, Mark { status: status(row), sqnr_db, share: row.cost.map(|cost| cost.share) });
    }
    marks
}

/// That of the operator which the profile's headline names: its first finding's, or else the costliest.
fn headline_row(rows: &Rows<'_>, profile: &Profile) -> Option<usize> {
    let ops = &profile.slowest_graph()?.ops;
    let blamed = profile.findings.first().and_then(|finding| finding.place.operator.as_ref());
    let op = ops.iter().find(|op| Some(&op.name) == blamed).or(ops.first())?;
    rows.rows.iter().position(|row| row.cost.is_some_and(|cost| std::ptr::eq(cost, op)))
}

fn rest(examined: &Examined) -> Report<'_> {
    let mut report = Report::new(());
    if let Some(comparison) = &examined.comparison {
        steps::describe(comparison, &mut report);
    }
    if let Some(profile) = examined.profile.as_ref().filter(|_| !examined.has_idle_costs()) {
        // Without a comparison, the header has said this.
        if examined.comparison.is_some() {
            profile.summarise(&mut report);
        }
        profile.add_to_a_page(&mut report);
    }
    report
}

fn caveats(examined: &Examined) -> Vec<String> {
    let mut caveats = Vec::new();
    if let Some(profile) = &examined.profile {
        if profile.ops().next().is_some() {
            caveats.push(shares_caption(profile.ops().map(|op| op.unit)));
        }
        caveats.extend(Report::sentences_of(|report| profile.caveats(report)));
    }
    if let Some(comparison) = &examined.comparison {
        caveats.extend(sentences::unanswered(comparison));
        caveats.extend(sentences::masks(&comparison.records));
    }
    caveats.extend(examined.note_sentences(FilesRead::LeftToThePage));
    caveats
}

fn not_compared(comparison: &Comparison) -> Vec<page::NotCompared> {
    let (faults, others): (Vec<_>, Vec<_>) = comparison.unmatched.iter().partition(|unmatched| unmatched.is_fault());
    let mut tensors = Vec::new();
    for unmatched in faults.into_iter().chain(others) {
        tensors.push(page::NotCompared {
            tensor: unmatched.name.clone(),
            side: sentences::side(unmatched.side),
            why: sentences::why_unmatched(&unmatched.reason),
        });
    }
    tensors
}

fn page_row<'a>(rows: &Rows<'a>, row: &Row<'a>, costs: CostColumn) -> page::Row<'a> {
    let operator = rows.operator(row);
    let record = row.score.map(|score| score.record);
    page::Row {
        operator: operator.name,
        kind: operator.kind,
        tensor: record.map(Record::name).unwrap_or_default(),
        status: status(row),
        is_past_a_limit: row.score.is_some_and(|score| score.is_past_a_limit),
        not_finite: record.map(not_finite::in_full).unwrap_or_default(),
        spoiled_by: spoiled_by(row),
        sqnr_db: metric(row, Metric::SqnrDb),
        floor_db: record.and_then(Record::floor_db).map(Real),
        cosine: metric(row, Metric::Cosine),
        max_abs: metric(row, Metric::MaxAbs),
        size_ratio: record.and_then(size_ratio).map(Real),
        clipped: metric(row, Metric::Clipped).filter(|share| !share.0.is_nan()),
        cost: row.cost.map(|cost| Real(cost.cycles.mean)),
        unit: row.cost.map(|cost| costs.unit_in_cell(cost.unit)).unwrap_or_default(),
        share: row.cost.map(|cost| Real(cost.share)),
        path_share: row.cost.and_then(|cost| cost.path_share).map(Real),
        fused_into: row.cost.and_then(|cost| cost.fused_into.as_deref()).unwrap_or_default(),
        encoding: record.map(rows::encoding).unwrap_or_default(),
        source: operator.source,
        graph: row.graph,
        spot: rows.spot(row),
        histograms: record.and_then(histograms),
    }
}

fn status(row: &Row<'_>) -> page::Status {
    let Some(score) = row.score else { return page::Status::NotCompared };
    match score.status {
        _ if score.is_past_a_limit => page::Status::Bad,
        Status::Good => page::Status::Good,
        Status::Inherited => page::Status::Inherited,
        Status::Bad => page::Status::Bad,
    }
}

fn metric(row: &Row<'_>, metric: Metric) -> Option<Real> {
    let record = row.score?.record;
    (!record.is_empty()).then(|| Real(record.metric(metric)))
}

fn spoiled_by(row: &Row<'_>) -> String {
    let faulty = row.score.filter(|score| score.status != Status::Good || score.is_past_a_limit);
    faulty.map(|score| not_finite::in_brief(score.record)).unwrap_or_default()
}

fn size_ratio(record: &Record) -> Option<f64> {
    let ratio = (record.sums.device_squared / record.sums.reference_squared).sqrt();
    ratio.is_finite().then_some(ratio)
}

fn histograms(record: &Record) -> Option<page::Histograms<'_>> {
    let histogram = record.histogram.as_ref()?;
    Some(page::Histograms {
        low: histogram.low,
        high: histogram.high,
        reference: &histogram.reference.text,
        device: &histogram.device.text,
        // A capture's spans just the encoding.
        has_margins: record.grid.is_none_or(|grid| (grid.low, grid.high) != (histogram.low, histogram.high)),
        representable: record.grid.map(|grid| (grid.low, grid.high)),
    })
}
