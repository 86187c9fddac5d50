//! Names the layer at fault and the cause.
//!
//! No SQNR is a threshold: healthy models go under 10 dB and faults hide above 20. Each rule looks
//! for the sign that one kind of fault leaves, and that inherited noise does not. It tests the sums
//! first, and then asks the record for any evidence that it needs, which is read on demand.

mod clipping;
mod coarse_step;
mod coarse_weights;
mod drift;
mod fault;
mod gain;
mod input;
mod layer;
mod no_fault;
mod non_finite;
mod outlier;
mod range;
mod ranking;
mod simulation;
mod thresholds;
mod unexplained;

use self::fault::{Fault, Found};
use self::layer::Layer;
use super::record::{Needs, Record};
use super::subject::Subject;
use super::weights;
use crate::finding::accuracy::Evidence;
use crate::finding::{self, Finding, Fix, Place};
use crate::model::graph::Graph;

pub(crate) use ranking::Status;

#[derive(Debug, Clone)]
pub struct Verdict {
    /// Its cause is `none` where no fault was found.
    pub first: Conclusion,
    /// Faults that the first does not explain, worst first.
    pub further: Vec<Conclusion>,
    /// One for each record.
    pub statuses: Vec<Status>,
    /// Whether the reference is a quantized simulation.
    pub simulated: bool,
}

/// A finding, with the records that it is about.
#[derive(Debug, Clone)]
pub struct Conclusion {
    pub finding: Finding,
    /// An index into the records; `None` where no layer is to blame.
    pub culprit: Option<usize>,
    /// Every record with this fault, for one that is spread over many.
    pub layers: Vec<usize>,
}

impl Verdict {
    pub fn conclusions(&self) -> impl Iterator<Item = &Conclusion> {
        std::iter::once(&self.first).chain(&self.further)
    }

    /// What is wrong, which may be nothing.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.conclusions().map(|conclusion| &conclusion.finding).filter(|finding| finding.cause() != "none")
    }

    pub fn fixes(&self) -> impl Iterator<Item = &Fix> {
        self.findings().flat_map(|finding| &finding.fixes)
    }
}

/// The evidence that the rules are likely to ask of each record, so that it can be gathered in parallel
/// beforehand. A wrong guess costs time, and never changes the verdict.
pub(super) fn expected_needs(records: &[Record]) -> Vec<Needs> {
    let mut needs = vec![Needs::default(); records.len()];
    for layer in Layer::all(records) {
        needs[layer.id].floor = layer.link.is_input
            || (layer.is_cut_at_zero() && !layer.link.is_traced())
            || clipping::is_suspect(layer)
            || coarse_step::is_suspect(layer);
    }
    for voter in simulation::voters(records) {
        needs[voter.id].sampled_floor = true;
    }
    for suspect in outlier::suspects(records) {
        needs[suspect.source.id].floor = true;
        needs[suspect.source.id].outliers = true;
    }
    needs
}

pub(super) fn judge(records: &[Record], subject: &Subject, simulated: bool) -> Verdict {
    let simulated = simulated || simulation::is_simulation(records);
    let mut scored_weights = Vec::new();
    let mut faults;
    if simulated {
        faults = against_a_simulation(records);
    } else {
        scored_weights = weights::score(records, subject);
        faults = against_floats(records);
        faults.extend(coarse_weights::find(records, &scored_weights));
    }
    let statuses = ranking::statuses(records, &faults);
    let mut conclusions = ranking::ranked(faults).into_iter().map(|fault| blame(fault, records, &subject.graphs));
    let first = conclusions.next().unwrap_or_else(|| blameless(records, simulated, !scored_weights.is_empty()));
    Verdict { first, further: conclusions.collect(), statuses, simulated }
}

/// At each layer, the first rule that finds its sign decides.
fn against_floats(records: &[Record]) -> Vec<Fault> {
    let mut found = Found::new(records);
    let mut outliers = outlier::find(records);
    for layer in Layer::all(records) {
        let after_fault = found.is_after_fault(layer);
        let of_its_range = || clipping::find(layer).or_else(|| coarse_step::find(layer));
        let fault = non_finite::find(layer, &found)
            .or_else(|| input::find(layer))
            .or_else(|| of_its_range().filter(|fault| !range::repeats_earlier_fault(layer, fault, &found)))
            .or_else(|| outliers.remove(&layer.id))
            .or_else(|| gain::find(layer, after_fault))
            .or_else(|| unexplained::find(layer, after_fault));
        found.pass(layer, fault);
    }
    found.into_sources()
}

fn against_a_simulation(records: &[Record]) -> Vec<Fault> {
    let mut found = Found::new(records);
    for layer in Layer::all(records) {
        let fault = non_finite::find(layer, &found)
            .or_else(|| input::find(layer))
            .or_else(|| drift::find(layer, found.is_after_fault(layer)));
        found.pass(layer, fault);
    }
    found.into_sources()
}

fn blame(fault: Fault, records: &[Record], graphs: &[Graph]) -> Conclusion {
    let layer = Layer { records, id: fault.culprit };
    let place = Place {
        graph: layer.pair.place.map(|place| graphs[place.graph].label()),
        operator: layer.link.op.map(|place| place.get(graphs).name.clone()),
        tensor: Some(layer.name().to_owned()),
        origin: layer.link.origin.clone(),
        ..Place::default()
    };
    let evidence = Evidence::Fault { sign: fault.sign, sqnr_db: layer.sqnr(), input_sqnr_db: layer.input_db() };
    let mut finding = Finding::new(finding::Evidence::Accuracy(evidence), place);
    finding.fixes = fault.fixes;
    Conclusion { finding, culprit: Some(fault.culprit), layers: fault.layers }
}

fn blameless(records: &[Record], simulated: bool, scored_weights: bool) -> Conclusion {
    let evidence = match no_fault::permuted_outputs(records) {
        Some(evidence) => evidence,
        None if simulated => drift::normal(records),
        None => no_fault::rounding_alone(records, scored_weights),
    };
    let finding = Finding::new(finding::Evidence::Accuracy(evidence), Place::default());
    Conclusion { finding, culprit: None, layers: Vec::new() }
}
