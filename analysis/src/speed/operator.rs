//! The cost of one operator, with whatever its profile says about it.

use qnnscope_core::model::{EventKind, Unit};
use serde::Serialize;

use super::regimes::Regimes;
use super::runs::Column;
use super::stats::{Stats, serialize_unit};
use crate::model::detail;
use crate::model::graph::{OpId, Origin};
use crate::model::recording::Label;

/// More than anyone reads, and few enough to search.
const MOST_OVERLAPS: usize = 20;

#[derive(Debug, Clone, Serialize)]
pub(super) struct EventCost {
    pub(super) name: String,
    #[serde(serialize_with = "serialize_unit")]
    pub(super) unit: Unit,
    pub(super) stats: Stats,
    #[serde(skip)]
    pub(super) kind: EventKind,
}

#[derive(Debug, Serialize)]
pub struct OpCost {
    pub name: String,
    pub op_id: Option<u32>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Of all operators' work.
    pub share: f64,
    /// Of the critical or dominant path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path_share: Option<f64>,
    pub fused_into: Option<String>,
    /// In its graph's unit, which is cycles on the HTP.
    pub cycles: Stats,
    pub origin: Option<Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) regimes: Option<Regimes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) resources: Option<String>,
    /// The operators that ran meanwhile.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) overlaps: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) details: Vec<EventCost>,
    /// Which of the given graphs has it, and as which operator.
    #[serde(skip)]
    pub graph_op: Option<(usize, OpId)>,
    /// Its place in the run.
    #[serde(skip)]
    pub(super) position: usize,
    #[serde(skip)]
    pub(super) values: Vec<f64>,
}

/// In the order in which they ran.
pub(super) fn operators(columns: Vec<Column<'_>>, stats: Vec<Stats>) -> Vec<OpCost> {
    let (mut ops, mut op_of_column) = (Vec::<OpCost>::new(), vec![None; columns.len()]);
    let measured = columns.into_iter().zip(stats).enumerate().filter(|(_, (_, stats))| stats.count > 0);
    for (index, (Column { label, owner, values }, stats)) in measured {
        if let Some((name, op_id)) = label.operator() {
            op_of_column[index] = Some(ops.len());
            ops.push(OpCost::new(name, op_id, ops.len(), stats, values));
        } else if let Some(op) = owner.and_then(|owner| op_of_column[owner]) {
            ops[op].add_detail(label, stats);
        }
    }
    ops
}

impl EventCost {
    pub(super) fn new(label: &Label, stats: Stats) -> Self {
        Self { name: label.full.clone(), unit: label.unit, stats, kind: label.kind }
    }
}

impl OpCost {
    fn new(name: &str, op_id: Option<u32>, position: usize, cycles: Stats, values: Vec<f64>) -> Self {
        Self {
            name: if name.is_empty() { format!("OpId_{}", op_id.unwrap_or(0)) } else { name.to_owned() },
            op_id,
            kind: None,
            share: 0.0,
            path_share: None,
            fused_into: None,
            cycles,
            origin: None,
            regimes: None,
            resources: None,
            overlaps: Vec::new(),
            details: Vec::new(),
            graph_op: None,
            position,
            values,
        }
    }

    fn add_detail(&mut self, label: &Label, stats: Stats) {
        match &label.text {
            None => self.details.push(EventCost::new(label, stats)),
            Some(text) if label.kind == EventKind::RESOURCES => {
                self.resources = Some(text.clone()).filter(|text| !text.is_empty())
            }
            Some(text) if label.full == detail::TYPE => self.kind = Some(text.clone()),
            Some(_) if self.overlaps.len() < MOST_OVERLAPS && !self.overlaps.contains(&label.full) => {
                self.overlaps.push(label.full.clone())
            }
            Some(_) => {}
        }
    }

    /// The mean of the detail of this name.
    pub(super) fn detail(&self, name: &str) -> Option<f64> {
        self.details.iter().find(|detail| detail.name == name).map(|detail| detail.stats.mean)
    }

    pub(super) fn scheduler_wait(&self) -> Option<f64> {
        self.details.iter().find(|detail| detail.kind == EventKind::WAIT).map(|detail| detail.stats.mean)
    }

    /// At the linting level an operator's own cycles and its wait both lie on the critical path.
    pub(super) fn path_cycles(&self) -> Option<f64> {
        self.detail(detail::DOMINANT_PATH).or(self.scheduler_wait().map(|wait| self.cycles.mean + wait))
    }

    /// Whether it is the backend's copying of the graph's inputs or outputs, and no operator of the model.
    pub(super) fn is_boundary(&self) -> bool {
        matches!(self.name.as_str(), "Input" | "Output")
    }

    /// Whether it cost nothing in every run, having been fused into a neighbour or removed.
    pub fn is_free(&self) -> bool {
        self.cycles.max == 0.0
    }
}
