//! Joins each operator's cost with the error of the tensor that it computes.

use qnnscope_analysis::accuracy::{Comparison, Record, Status};
use qnnscope_analysis::model::graph::names::Index;
use qnnscope_analysis::model::graph::{Encoding, Graph, OpId};
use qnnscope_analysis::report::{Cell, Real, Table, Tone, page};
use qnnscope_analysis::speed::{OpCost, Profile};
use qnnscope_core::compare::Metric;

/// A terminal shows every row of a table up to this long.
const SHORT_TABLE: usize = 40;

/// An operator, a tensor, or both.
#[derive(Clone, Copy, Default)]
pub(super) struct Row<'a> {
    /// Known even for an input, which has no operator.
    graph: Option<usize>,
    place: Option<(usize, OpId)>,
    cost: Option<&'a OpCost>,
    pub(super) score: Option<Score<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Score<'a> {
    pub(super) id: usize,
    record: &'a Record,
    status: Status,
}

pub(super) struct Rows<'a> {
    pub(super) rows: Vec<Row<'a>>,
    graphs: &'a [Graph],
    culprit: Option<usize>,
    /// The records whose weights are too coarse.
    coarse: foldhash::HashSet<usize>,
}

impl<'a> Rows<'a> {
    pub(super) fn join(graphs: &'a [Graph], profile: Option<&'a Profile>, comparison: Option<&'a Comparison>) -> Self {
        let scores = comparison.into_iter().flat_map(|comparison| comparison.with_status().enumerate());
        let mut rows: Vec<Row<'a>> = scores
            .map(|(id, (record, status))| Row {
                graph: record.pair.place.map(|place| place.0),
                place: record.link.op,
                cost: None,
                score: Some(Score { id, record, status }),
            })
            .collect();
        let by_place: foldhash::HashMap<_, _> =
            rows.iter().enumerate().rev().filter_map(|(at, row)| Some((row.place?, at))).collect();
        // With no graph, an operator can still share its tensor's name, as ExecuTorch's do.
        let unplaced = rows.iter().enumerate().filter(|(_, row)| row.place.is_none());
        let by_name = Index::new(unplaced.filter_map(|(at, row)| Some((row.score?.record.name(), at))));
        let costs = profile.into_iter().flat_map(|profile| &profile.graphs).flat_map(|costs| {
            let graph = costs.ops.iter().find_map(|cost| Some(cost.graph_op?.0));
            costs.ops.iter().map(move |cost| (graph, cost))
        });
        for (graph, cost) in costs {
            let at = cost.graph_op.and_then(|place| by_place.get(&place).copied()).or_else(|| by_name.find(&cost.name));
            match at.filter(|&at| rows[at].cost.is_none()) {
                Some(at) => rows[at].cost = Some(cost),
                None => rows.push(Row { graph, place: cost.graph_op, cost: Some(cost), score: None }),
            }
        }
        // Of the rows that no graph places, inputs come first and the others last.
        let is_last = |row: &Row<'a>| {
            row.place.is_none() && row.score.is_none() && row.cost.is_some_and(|cost| cost.name != "Input")
        };
        rows.sort_by_key(|row| (row.graph.is_none(), row.graph, is_last(row), row.place));
        let findings = comparison.into_iter().flat_map(|comparison| comparison.verdict.findings());
        let coarse = findings.flat_map(|finding| finding.layers.iter().copied()).collect();
        Self { rows, graphs, coarse, culprit: comparison.and_then(|comparison| comparison.verdict.first.culprit) }
    }

    fn operator(&self, row: &Row<'a>) -> (&'a str, &'a str, String) {
        let op = row.place.map(|(graph, op)| &self.graphs[graph].ops[op]);
        let name = row.cost.map(|cost| cost.name.as_str()).or(op.map(|op| op.name.as_str()));
        let kind = op.map(|op| op.kind.as_str()).or_else(|| row.cost?.kind.as_deref());
        let origin = op.and_then(|op| op.origin.as_ref()).or_else(|| row.cost?.origin.as_ref());
        (name.unwrap_or_default(), kind.unwrap_or_default(), origin.map(ToString::to_string).unwrap_or_default())
    }

    pub(super) fn culprit_row(&self) -> Option<usize> {
        self.rows.iter().position(|row| row.score.is_some_and(|score| Some(score.id) == self.culprit))
    }

    pub(super) fn table(&self, extra: &[Metric]) -> Table {
        let has_costs = self.rows.iter().any(|row| row.cost.is_some());
        let before = [
            "tensor",
            "operator",
            "type",
            "mean cycles",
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
        let titles = before.into_iter().chain(extra.iter().map(|metric| metric.name())).chain(["note"]);
        let mut hidden = vec!["mse", "mae", "non_finite", "encoding", "status"];
        hidden.extend(if has_costs { &["floor", "cosine", "max_abs", "layout"][..] } else { &["operator"] });
        if self.rows.iter().filter_map(|row| row.score).all(|score| score.record.layout() == "same") {
            hidden.push("layout");
        }
        let mut table = Table::new(if has_costs { "Operators" } else { "Tensors" }, titles).export_only(&hidden).main();
        self.rows.iter().for_each(|row| table.row(self.cells(row, extra)));
        table.brief(self.telling_rows())
    }

    fn cells(&self, row: &Row<'a>, extra: &[Metric]) -> Vec<Cell> {
        let (operator, kind, source) = self.operator(row);
        let record = row.score.map(|score| score.record);
        let of_record = |cell: &dyn Fn(&Record) -> Cell| record.map_or(Cell::Empty, cell);
        let metric = |metric| of_record(&|record| Cell::Real(record.metric(metric)));
        let cells = [
            record.map(Record::name).into(),
            operator.into(),
            kind.into(),
            row.cost.map(|cost| Cell::Fixed(cost.cycles.mean, 0, "")).into(),
            row.cost.map(|cost| Cell::Share(cost.share)).into(),
            of_record(&|record| Cell::Fixed(record.sqnr(), 1, "dB")),
            record.and_then(Record::floor_db).map(|floor| Cell::Fixed(floor, 1, "dB")).into(),
            of_record(&|record| Cell::Fixed(record.metric(Metric::Cosine), 4, "")),
            metric(Metric::MaxAbs),
            metric(Metric::Mse),
            metric(Metric::Mae),
            of_record(&|record| Cell::Integer(record.sums.non_finite.into())),
            record.map(Record::layout).into(),
            record.map(encoding).into(),
            source.into(),
            row.score.map(|score| format!("{:?}", score.status).to_lowercase()).into(),
        ];
        cells.into_iter().chain(extra.iter().copied().map(metric)).chain([self.note(row)]).collect()
    }

    fn note(&self, row: &Row<'a>) -> Cell {
        let (tone, blame) = match row.score {
            Some(score) if self.coarse.contains(&score.id) => (Tone::Bad, Some("← coarse weights")),
            Some(score) if Some(score.id) == self.culprit => (Tone::Bad, Some("← starts here")),
            Some(Score { status: Status::Bad, .. }) => (Tone::Bad, Some("← another fault")),
            Some(Score { status: Status::Inherited, .. }) => (Tone::Warning, Some("inherited")),
            _ => (Tone::Aside, None),
        };
        let fused = row.cost.and_then(|cost| cost.fused_into.as_ref()).map(|partner| format!("fused → {partner}"));
        let parts: Vec<String> = blame.map(String::from).into_iter().chain(fused).collect();
        if parts.is_empty() { Cell::Empty } else { Cell::Marked(tone, parts.join(", ")) }
    }

    /// Each fault with its neighbours, the costliest and the worst few, and both ends.
    fn telling_rows(&self) -> std::collections::BTreeSet<usize> {
        let count = self.rows.len();
        if count <= SHORT_TABLE {
            return (0..count).collect();
        }
        let top = |most: usize, key: &dyn Fn(&Row<'a>) -> Option<f64>| {
            let mut keyed: Vec<(usize, f64)> =
                self.rows.iter().enumerate().filter_map(|(at, row)| Some((at, key(row)?))).collect();
            keyed.sort_by(|a, b| b.1.total_cmp(&a.1));
            keyed.into_iter().take(most).map(|(at, _)| at).collect::<Vec<_>>()
        };
        let scored: Vec<usize> = (0..count).filter(|&at| self.rows[at].score.is_some()).collect();
        let faults = scored
            .iter()
            .enumerate()
            .filter(|&(_, &at)| self.rows[at].score.is_some_and(|score| score.status == Status::Bad))
            .take(3);
        let around = faults.flat_map(|(i, _)| &scored[i.saturating_sub(3)..scored.len().min(i + 4)]);
        let ends = scored.iter().take(3).chain(scored.iter().rev().take(3));
        let costliest = top(if scored.is_empty() { 20 } else { 8 }, &|row| row.cost.map(|cost| cost.share));
        let worst = top(3, &|row| row.score.map(|score| -score.record.sqnr()));
        around.chain(ends).copied().chain(costliest).chain(worst).chain(self.culprit_row()).collect()
    }

    pub(super) fn for_page(&self) -> Vec<page::Row> {
        self.rows.iter().map(|row| self.page_row(row)).collect()
    }

    fn page_row(&self, row: &Row<'a>) -> page::Row {
        let (operator, kind, source) = self.operator(row);
        let record = row.score.map(|score| score.record);
        let metric = |metric| record.map(|record| Real(record.metric(metric)));
        let histograms = |record: &Record| {
            let histogram = record.evidence.as_ref()?.histogram?;
            let representable = record.grid.map(|grid| (grid.low.into(), grid.high.into()));
            Some(page::Histograms {
                low: histogram.low.into(),
                high: histogram.high.into(),
                reference: histogram.reference.into(),
                device: histogram.device.into(),
                representable,
            })
        };
        page::Row {
            operator: operator.to_owned(),
            kind: kind.to_owned(),
            tensor: record.map(Record::name).unwrap_or_default().to_owned(),
            status: row.score.map_or(page::Status::NotCompared, |score| match score.status {
                Status::Good => page::Status::Good,
                Status::Inherited => page::Status::Inherited,
                Status::Bad => page::Status::Bad,
            }),
            sqnr_db: metric(Metric::SqnrDb),
            floor_db: record.and_then(Record::floor_db).map(Real),
            cosine: metric(Metric::Cosine),
            max_abs: metric(Metric::MaxAbs),
            clipped: metric(Metric::Clipped).filter(|share| !share.0.is_nan()),
            cycles: row.cost.map(|cost| Real(cost.cycles.mean)),
            share: row.cost.map(|cost| Real(cost.share)),
            fused_into: row.cost.and_then(|cost| cost.fused_into.clone()).unwrap_or_default(),
            encoding: record.map(encoding).unwrap_or_default(),
            source,
            op: row.place,
            histograms: record.and_then(histograms),
        }
    }
}

fn encoding(record: &Record) -> String {
    let data_type = record.pair.data_type;
    match record.pair.encoding {
        Some(affine) => format!("{data_type}, {}", Encoding::PerTensor { affine, bits: data_type.bits() }),
        None => data_type.to_string(),
    }
}
