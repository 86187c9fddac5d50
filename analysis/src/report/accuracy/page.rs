//! Fills in the page.

use qnnscope_core::compare::Metric;

use super::examined::Examined;
use super::rows::{self, Row, Rows};
use super::sentences;
use crate::accuracy::{Record, Status, Verdict};
use crate::report::page::{self, Page};
use crate::report::{Real, Report};
use crate::speed::Profile;

pub(super) fn of(examined: &Examined) -> Page<'_> {
    let rows = Rows::join(examined);
    let mut page = Page {
        title: examined.title.clone(),
        rows: rows.rows.iter().map(|row| page_row(&rows, row)).collect(),
        graphs: &examined.subject.graphs,
        ..Page::default()
    };
    if let Some(comparison) = &examined.comparison {
        page.verdict = of_accuracy(&comparison.verdict, &rows);
    } else if let Some(profile) = &examined.profile {
        page.verdict = of_speed(profile);
    }
    if let Some(profile) = &examined.profile {
        page.caveats = Report::sentences_of(|report| profile.caveats(report));
        page.latencies = latencies(profile);
    }
    if let Some(comparison) = &examined.comparison {
        page.caveats.extend(sentences::unanswered(comparison));
    }
    page.caveats.extend(examined.note_sentences());
    page
}

fn of_accuracy(verdict: &Verdict, rows: &Rows<'_>) -> page::Verdict {
    let first = verdict.first.finding.words();
    page::Verdict {
        headline: first.summary,
        evidence: first.evidence,
        advice: first.advice,
        further: verdict.further.iter().map(|further| sentences::in_one_line(&further.finding)).collect(),
        culprit: rows.culprit_row(),
    }
}

fn of_speed(profile: &Profile) -> page::Verdict {
    let sentences = Report::sentences_of(|report| profile.summarise(report));
    let Some((headline, rest)) = sentences.split_first() else { return page::Verdict::default() };
    page::Verdict { headline: headline.clone(), evidence: rest.join(" "), ..page::Verdict::default() }
}

fn latencies(profile: &Profile) -> Vec<page::Latency> {
    let timed = profile.graphs.iter().filter(|graph| !graph.latencies_us.is_empty());
    timed
        .map(|graph| page::Latency {
            graph: graph.name.clone(),
            micros: graph.latencies_us.clone(),
            warmup: graph.warmup,
        })
        .collect()
}

fn page_row<'a>(rows: &Rows<'a>, row: &Row<'a>) -> page::Row {
    let operator = rows.operator(row);
    let record = row.score.map(|score| score.record);
    let metric = |metric| record.map(|record| Real(record.metric(metric)));
    page::Row {
        operator: operator.name.to_owned(),
        kind: operator.kind.to_owned(),
        tensor: record.map(Record::name).unwrap_or_default().to_owned(),
        status: match row.score.map(|score| score.status) {
            Some(Status::Good) => page::Status::Good,
            Some(Status::Inherited) => page::Status::Inherited,
            Some(Status::Bad) => page::Status::Bad,
            None => page::Status::NotCompared,
        },
        sqnr_db: metric(Metric::SqnrDb),
        floor_db: record.and_then(Record::floor_db).map(Real),
        cosine: metric(Metric::Cosine),
        max_abs: metric(Metric::MaxAbs),
        clipped: metric(Metric::Clipped).filter(|share| !share.0.is_nan()),
        cycles: row.cost.map(|cost| Real(cost.cycles.mean)),
        share: row.cost.map(|cost| Real(cost.share)),
        fused_into: row.cost.and_then(|cost| cost.fused_into.clone()).unwrap_or_default(),
        encoding: record.map(rows::encoding).unwrap_or_default(),
        source: operator.source,
        op: row.place,
        histograms: record.and_then(histograms),
    }
}

fn histograms(record: &Record) -> Option<page::Histograms> {
    let histogram = record.histogram.as_ref()?;
    Some(page::Histograms {
        low: histogram.low.into(),
        high: histogram.high.into(),
        reference: histogram.reference.into(),
        device: histogram.device.into(),
        representable: record.grid.map(|grid| (grid.low.into(), grid.high.into())),
    })
}
