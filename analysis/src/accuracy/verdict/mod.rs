//! Names the layer at fault and the cause.
//!
//! No layer's SQNR is a threshold: healthy ones go under 10 dB and faults hide above 20. Each rule looks
//! for the sign that one kind of fault leaves, and that inherited noise does not. It tests the sums
//! first, and then asks the record for any evidence that it needs, which is read on demand.
//!
//! That verdict is inferred. Where `debug` has tried the cures, `by_effect` puts a measured one in its place.

mod audited;
mod by_effect;
mod clipping;
mod coarse_step;
mod coarse_weights;
mod doubts;
mod drift;
mod fault;
mod gain;
mod indices;
mod input;
mod judged;
mod layer;
mod mask;
mod narrow_weights;
mod no_fault;
mod non_finite;
mod outlier;
mod range;
mod ranking;
mod ruin;
mod samples;
mod simulation;
mod slices;
mod thresholds;
mod tried;
mod unexplained;
mod untied_caches;

use foldhash::HashMap;

use self::fault::{Fault, Found};
use self::judged::Judged;
use self::layer::Layer;
use self::ruin::Account;
use super::caches;
use super::options::Options;
use super::record::{Needs, Record};
use super::subject::Subject;
use super::weights;
use crate::finding::accuracy::Evidence;
use crate::finding::trials::Trials;
use crate::finding::{self, Finding, Fix, Place};
use crate::model::graph::Graph;

pub(super) use doubts::{agreeing_only_in_the_mean, taken_as_rectified};
pub(crate) use ranking::Status;
pub(crate) use slices::lost_slices;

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
    /// Whether `debug` ran the whole model against its float one.
    pub is_end_to_end: bool,
    /// What it measured, if that was of these tensors.
    pub trials: Option<Trials>,
    /// How many caches have two encodings that may do harm, where no cache was fed back to show what that costs.
    pub untried_caches: usize,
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

impl Conclusion {
    pub fn is_measured(&self) -> bool {
        matches!(&self.finding.evidence, finding::Evidence::Accuracy(evidence) if evidence.is_measured())
    }
}

impl Verdict {
    pub fn conclusions(&self) -> impl Iterator<Item = &Conclusion> {
        std::iter::once(&self.first).chain(&self.further)
    }

    /// Outputs that only come in another order are no fault of the model.
    pub fn has_fault(&self) -> bool {
        !matches!(
            self.first.finding.evidence,
            finding::Evidence::Accuracy(
                Evidence::NoFault { .. }
                    | Evidence::Fine { .. }
                    | Evidence::NormalDrift { .. }
                    | Evidence::PermutedOutputs { .. }
            )
        )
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

pub(super) fn judge(records: &[Record], subject: &Subject, options: &Options) -> Verdict {
    let simulated = options.simulated || simulation::is_simulation(records);
    let is_end_to_end = options.is_end_to_end && !simulated;
    let trials = options.trials.clone().filter(|trials| is_end_to_end && by_effect::are_current(trials, records));
    let mut judged = infer(records, subject, simulated);
    if is_end_to_end {
        judged = by_effect::revise(judged, records, subject, trials.as_ref());
    }
    let untied = caches::untied(subject);
    untied_caches::add(&mut judged, &untied, records, trials.as_ref());
    let were_fed_back = options.is_stepped || !caches::misread(&untied, records).is_empty();
    let untried_caches = if were_fed_back { 0 } else { caches::risky(&untied, records) };

    let Judged { of_layers, of_the_whole_model, scored_weights } = judged;
    let is_at_fault = of_the_whole_model.as_ref().is_some_and(|evidence| !matches!(evidence, Evidence::Fine { .. }));
    let statuses = ranking::statuses(records, &of_layers, is_at_fault);
    let of_layers = of_layers.into_iter().map(|fault| blame(fault, records, &subject.graphs));
    let mut conclusions = of_the_whole_model.map(blaming_no_layer).into_iter().chain(of_layers);
    let first = conclusions.next().unwrap_or_else(|| blameless(records, simulated, scored_weights));
    Verdict { first, further: conclusions.collect(), statuses, simulated, is_end_to_end, trials, untried_caches }
}

fn infer(records: &[Record], subject: &Subject, simulated: bool) -> Judged {
    let mut faults = find_faults(records, simulated);
    faults.retain(|fault| !gain::is_refuted(fault, records, subject));
    mask::join(&mut faults);
    audited::spare_masks(&mut faults, records, &subject.graphs);
    audited::add_certain(&mut faults, records, &subject.graphs, simulated);
    let scored_weights = if simulated { Vec::new() } else { weights::score(records, subject) };
    faults.extend(coarse_weights::find(records, &scored_weights));
    if !simulated {
        narrow_weights::account_for(&mut faults, records, &subject.graphs);
    }
    if faults.is_empty() {
        faults.extend(slices::find(records));
    }
    faults = ranking::ranked(faults);
    // Until both sides have run the same samples, no other finding can be trusted.
    if let Some(misplaced) = samples::misplaced(records, &faults) {
        faults = vec![misplaced];
    }

    let mut of_the_whole_model = None;
    match ruin::account(records, &faults, subject, !scored_weights.is_empty()) {
        Some(Account::Layer(fault)) => faults.insert(0, fault),
        Some(Account::WholeModel(evidence)) => of_the_whole_model = Some(evidence),
        None => {}
    }
    audited::explain_breaks(&mut faults, records, &subject.graphs);
    Judged { of_layers: faults, of_the_whole_model, scored_weights: !scored_weights.is_empty() }
}

/// At each layer, the first rule that finds its sign decides.
fn find_faults(records: &[Record], simulated: bool) -> Vec<Fault> {
    let mut found = Found::new(records);
    let mut outliers = if simulated { HashMap::default() } else { outlier::find(records) };
    for layer in Layer::all(records) {
        let after_fault = found.is_after_fault(layer);
        let mut fault = non_finite::find(layer, &found);
        if layer.indices.is_some() {
            fault = fault.or_else(|| indices::find(layer, after_fault));
        } else if simulated {
            fault = fault.or_else(|| input::find(layer)).or_else(|| drift::find(layer, after_fault));
        } else {
            fault = fault.or_else(|| against_floats(layer, &found, outliers.remove(&layer.id)));
        }
        if layer.indices.is_none() {
            fault = fault.or_else(|| samples::ruined(layer, after_fault));
        }
        found.pass(layer, fault);
    }
    found.into_sources()
}

fn against_floats(layer: Layer<'_>, found: &Found<'_>, of_outliers: Option<Fault>) -> Option<Fault> {
    if let Some(fault) = mask::find(layer, found).or_else(|| input::find(layer)) {
        return Some(fault);
    }
    let of_its_values = || {
        gain::find(layer, found.is_after_fault(layer)).or_else(|| unexplained::find(layer, found.harm_before_db(layer)))
    };
    let of_its_range = clipping::find(layer).or_else(|| coarse_step::find(layer));
    match of_its_range.filter(|fault| !range::repeats_earlier_fault(layer, fault, found)) {
        // A range that is a little off must not take the blame for something worse.
        Some(fault) if fault.is_minor_at(layer) => of_its_values().or(Some(fault)),
        Some(fault) => Some(fault),
        None => of_outliers.or_else(of_its_values),
    }
}

fn blame(fault: Fault, records: &[Record], graphs: &[Graph]) -> Conclusion {
    let layer = Layer { records, id: fault.culprit };
    let place = Place {
        graph: layer.pair.place.map(|place| graphs[place.graph].label()),
        operator: layer.link.op.map(|place| place.get(graphs).name.clone()),
        tensor: Some(layer.name().to_owned()),
        origin: layer.link.origin.as_deref().cloned(),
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
    blaming_no_layer(evidence)
}

fn blaming_no_layer(evidence: Evidence) -> Conclusion {
    let finding = Finding::new(finding::Evidence::Accuracy(evidence), Place::default());
    Conclusion { finding, culprit: None, layers: Vec::new() }
}
