//! Risky encodings and costly structure, found before any run.

mod activations;
mod placement;
mod structure;
mod weights;

use serde::Serialize;

use crate::model::Model;
use crate::model::graph::{Graph, OpId, Origin, Tensor, TensorId};

/// What a finding puts at risk, gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Loading,
    Accuracy,
    Speed,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    /// The rule's id. Scripts depend on it.
    pub check: &'static str,
    pub risk: Risk,
    /// A tensor, an operator, a graph or a method.
    pub place: String,
    pub graph: Option<String>,
    pub origin: Option<Origin>,
    pub reason: String,
    pub fix: &'static str,
}

struct Rule {
    id: &'static str,
    risk: Risk,
    fix: &'static str,
}

impl Rule {
    fn at(&self, place: &str, reason: String) -> Finding {
        Finding {
            check: self.id,
            risk: self.risk,
            place: place.to_owned(),
            graph: None,
            origin: None,
            reason,
            fix: self.fix,
        }
    }
}

/// A graph, with its edges in both directions.
struct Linked<'a> {
    graph: &'a Graph,
    consumers: Vec<Vec<OpId>>,
}

impl Linked<'_> {
    fn tensor(&self, id: TensorId) -> &Tensor {
        &self.graph.tensors[id]
    }

    fn at_tensor(&self, rule: &Rule, tensor: &Tensor, reason: String) -> Finding {
        let origin = tensor.producer.and_then(|op| self.graph.ops[op].origin.clone());
        Finding { graph: Some(crate::text::clipped(&self.graph.name)), origin, ..rule.at(&tensor.name, reason) }
    }

    fn at_op(&self, rule: &Rule, op: OpId, reason: String) -> Finding {
        let op = &self.graph.ops[op];
        Finding {
            graph: Some(crate::text::clipped(&self.graph.name)),
            origin: op.origin.clone(),
            ..rule.at(&op.name, reason)
        }
    }
}

/// `graphs` are those of `models`, merged.
pub fn audit(models: &[Model], graphs: &[Graph]) -> Vec<Finding> {
    const CHECKS: [fn(&Linked<'_>) -> Vec<Finding>; 7] = [
        activations::bad_scales,
        activations::wide_ranges,
        activations::unequal_inputs,
        weights::flattened_channels,
        weights::inflated_blocks,
        structure::float_islands,
        structure::copy_chains,
    ];
    let mut findings: Vec<Finding> = models.iter().flat_map(placement::findings).collect();
    for graph in graphs {
        let linked = Linked { graph, consumers: graph.consumers() };
        findings.extend(CHECKS.iter().flat_map(|check| check(&linked)));
    }
    findings.sort_by_key(|finding| finding.risk);
    findings
}
