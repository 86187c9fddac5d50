//! Joins each operator's cost with the error of the tensor that it computes.

use foldhash::HashMap;

use super::examined::Examined;
use crate::accuracy::{Record, Status};
use crate::model::graph::names::Index;
use crate::model::graph::{Encoding, Graph, OpPlace};
use crate::report::draw::Spot;
use crate::report::units::CostColumn;
use crate::speed::{OpCost, Profile};

/// An operator, a tensor, or both.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    /// Known even for an input, which has no operator.
    pub(super) graph: Option<usize>,
    pub(super) place: Option<OpPlace>,
    pub(super) cost: Option<&'a OpCost>,
    pub(super) score: Option<Score<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Score<'a> {
    pub(super) record: &'a Record,
    pub(super) status: Status,
    /// Whether the first fault starts here.
    pub(super) is_culprit: bool,
    /// The cause of a fault that it shares with other tensors.
    pub(super) shared_cause: Option<&'static str>,
    pub(super) is_past_a_limit: bool,
}

/// A row's operator. What is not known is empty.
pub(super) struct Operator<'a> {
    pub(super) name: &'a str,
    pub(super) kind: &'a str,
    pub(super) source: String,
}

pub(super) struct Rows<'a> {
    /// In the order of the graphs.
    pub(super) rows: Vec<Row<'a>>,
    /// Whether a terminal should spend room on them.
    pub(super) shows_costs: bool,
    graphs: &'a [Graph],
}

impl<'a> Rows<'a> {
    pub(super) fn join(examined: &'a Examined) -> Self {
        let mut rows = rows_of_scores(examined);
        if let Some(profile) = &examined.profile {
            add_costs(&mut rows, profile);
        }
        rows.sort_by_key(Row::position);
        let shows_costs = !examined.has_idle_costs() && rows.iter().any(|row| row.cost.is_some());
        Self { rows, shows_costs, graphs: &examined.subject.graphs }
    }

    pub(super) fn operator(&self, row: &Row<'a>) -> Operator<'a> {
        let op = row.place.map(|place| place.get(self.graphs));
        let name = row.cost.map(|cost| cost.name.as_str()).or(op.map(|op| op.name.as_str()));
        let kind = op.map(|op| op.kind.as_str()).or_else(|| row.cost?.kind.as_deref());
        let origin = op.and_then(|op| op.origin.as_deref()).or_else(|| row.cost?.origin.as_deref());
        Operator {
            name: name.unwrap_or_default(),
            kind: kind.unwrap_or_default(),
            source: origin.map(ToString::to_string).unwrap_or_default(),
        }
    }

    /// Where a picture shows it. A copy of an input, such as its quantized form, is shown at the input.
    pub(super) fn spot(&self, row: &Row<'a>) -> Option<Spot> {
        if let Some(place) = row.place {
            return Some(Spot::Op(place));
        }
        let mut place = row.score?.record.pair.place?;
        // An operator's inputs come before it, so this many steps reach the start of any chain.
        for _ in 0..self.graphs[place.graph].ops.len() {
            let Some(copy) = place.producer(self.graphs) else { break };
            place.tensor = *copy.get(self.graphs).inputs.first()?;
        }
        Some(Spot::Port(place))
    }

    pub(super) fn cost_column(&self) -> CostColumn {
        CostColumn::new(self.rows.iter().filter_map(|row| Some(row.cost?.unit)))
    }

    pub(super) fn culprit_row(&self) -> Option<usize> {
        self.rows.iter().position(|row| row.score.is_some_and(|score| score.is_culprit))
    }
}

/// What rows are sorted by. An earlier field decides.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    is_in_no_graph: bool,
    graph: Option<usize>,
    /// Of the rows that have no operator, inputs come before all others and the rest after them.
    is_last: bool,
    place: Option<OpPlace>,
}

impl Row<'_> {
    fn position(&self) -> Position {
        let is_cost_alone = self.place.is_none() && self.score.is_none();
        Position {
            is_in_no_graph: self.graph.is_none(),
            graph: self.graph,
            is_last: is_cost_alone && self.cost.is_some_and(|cost| cost.name != "Input"),
            place: self.place,
        }
    }
}

fn rows_of_scores(examined: &Examined) -> Vec<Row<'_>> {
    let Some(comparison) = &examined.comparison else { return Vec::new() };
    let verdict = &comparison.verdict;
    let mut shared_causes = HashMap::default();
    for conclusion in verdict.conclusions() {
        for &id in &conclusion.layers {
            shared_causes.entry(id).or_insert(conclusion.finding.cause());
        }
    }
    let mut rows = Vec::with_capacity(comparison.records.len());
    for (id, (record, status)) in comparison.with_status().enumerate() {
        let is_culprit = verdict.first.culprit == Some(id);
        rows.push(Row {
            graph: record.pair.place.map(|place| place.graph),
            place: record.link.op,
            cost: None,
            score: Some(Score {
                record,
                status,
                is_culprit,
                shared_cause: shared_causes.get(&id).copied(),
                is_past_a_limit: examined.past_a_limit.contains(&id),
            }),
        });
    }
    rows
}

/// Puts each cost on the row of its operator's first tensor, or on a row of its own.
fn add_costs<'a>(rows: &mut Vec<Row<'a>>, profile: &'a Profile) {
    let mut by_place = HashMap::default();
    let mut unplaced = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        if let Some(place) = row.place {
            by_place.entry(place).or_insert(at);
        } else if let Some(score) = row.score {
            unplaced.push((score.record.name(), at));
        }
    }
    // With no graph, an operator can still share its tensor's name, as ExecuTorch's do.
    let by_name = Index::new(unplaced);
    for costs in &profile.graphs {
        let graph = costs.ops.iter().find_map(|cost| cost.graph_op).map(|place| place.graph);
        for cost in &costs.ops {
            let place = cost.graph_op;
            let placed = place.and_then(|place| by_place.get(&place).copied());
            match placed.or_else(|| by_name.find(&cost.name)) {
                Some(at) if rows[at].cost.is_none() => rows[at].cost = Some(cost),
                _ => rows.push(Row { graph, place, cost: Some(cost), score: None }),
            }
        }
    }
}

/// The device tensor's type, with its scale and offset.
pub(super) fn encoding(record: &Record) -> String {
    let data_type = record.pair.data_type;
    match record.pair.encoding {
        Some(affine) => format!("{data_type}, {}", Encoding::PerTensor { affine, bits: data_type.bits() }),
        None => data_type.to_string(),
    }
}
