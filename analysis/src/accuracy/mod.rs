//! From tensor pairs to the culprit and its cause.
//!
//! [`pairing`] matches the files, [`layout`] settles each pair's order, [`measure`] reduces it to a
//! [`Record`], [`lineage`] says which records each is computed from, and [`verdict`] reasons from
//! the records alone.

mod between_partitions;
mod captured;
mod check;
mod layout;
mod lineage;
mod measure;
mod outputs;
pub mod overrides;
mod pairing;
mod places;
mod record;
mod sides;
mod typing;
mod verdict;
mod weights;

use qnnscope_core::compare::Tolerance;

use crate::error::{Error, Result};
use crate::model::graph::{self, Encoding, Graph, Level};
use crate::model::results::Sides;
use crate::workspace::Watcher;

pub use captured::compare_scores;
pub use check::{Failure, Threshold, failures, parse_metric};
pub use outputs::Output;
pub use pairing::{Pair, Sample, Unmatched};
pub use record::Record;
pub use sides::choose as choose_sides;
pub use typing::Stated;
pub use verdict::{Cause, Finding, Status, Verdict};

/// What is known of the model.
#[derive(Debug, Default)]
pub struct Subject {
    /// The graphs of all files, merged.
    pub graphs: Vec<Graph>,
    /// The float model with its weights, where it is at hand.
    pub float_model: Option<Graph>,
    /// The whole source model. Merging it into its partitions loses what runs on the CPU.
    whole_model: Option<Graph>,
}

impl Subject {
    /// Takes each file's graphs.
    pub fn new(mut files: Vec<Vec<Graph>>) -> Self {
        files.iter_mut().flatten().for_each(add_device_names);
        let has_float_weights = |graph: &&Graph| {
            let mut weights = graph
                .tensors
                .iter()
                .filter(|tensor| tensor.data.is_some() && tensor.shape.is_some_and(|shape| shape.len() >= 2))
                .peekable();
            weights.peek().is_some() && graph.tensors.iter().all(|tensor| tensor.encoding == Encoding::None)
        };
        let float_model =
            files.iter().flatten().filter(|graph| graph.level == Level::Source).find(has_float_weights).cloned();
        let is_whole = |graph: &&Graph| graph.level == Level::Source && graph.partition.is_none();
        let whole_model = files.iter().flatten().find(is_whole).cloned();
        Self { graphs: graph::merge(files), float_model, whole_model }
    }
}

/// The names that a graph's tensors take on their way to the device, beyond the usual spellings.
fn add_device_names(graph: &mut Graph) {
    for id in 0..graph.tensors.len() {
        // ONNX Runtime's layout pass names a float tensor after the node that writes it.
        let node = graph.tensors[id]
            .producer
            .map(|op| &graph.ops[op])
            .filter(|op| graph.level == Level::Source && op.outputs.len() == 1);
        let node = node.map(|op| op.name.clone()).filter(|name| graph.tensor_id(name).is_none());
        let tensor = &mut graph.tensors[id];
        tensor.aliases.extend(node);
        // Composing a DLC replaces each byte of a character, where file names replace the whole of it.
        if graph.level == Level::Converted && !tensor.name.is_ascii() {
            tensor.aliases.push(graph::composed::spelling(&tensor.name));
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub stated: Stated,
    /// Take the reference for a quantized simulation, whatever it looks like.
    pub simulated: bool,
    /// Make the second pass that some metrics need.
    pub details: bool,
    pub tolerance: Option<Tolerance>,
    /// Gather histograms, and so the evidence on every tensor and not only on the suspects.
    pub histograms: bool,
    pub watcher: Watcher,
}

#[derive(Debug)]
pub struct Comparison {
    /// In the graph's order.
    pub records: Vec<Record>,
    pub unmatched: Vec<Unmatched>,
    /// The model's own outputs, of those that were compared.
    pub outputs: Vec<Output>,
    pub verdict: Verdict,
    /// Whether the run that made the scores was cut short.
    is_cut: bool,
}

impl Comparison {
    pub fn with_status(&self) -> impl Iterator<Item = (&Record, Status)> {
        self.records.iter().zip(self.verdict.statuses.iter().copied())
    }

    /// Whether a file was damaged, or a tensor lacked some of its samples.
    pub fn is_partial(&self) -> bool {
        self.is_cut || self.unmatched.iter().any(|unmatched| unmatched.is_fault)
    }
}

pub fn compare(sides: Sides, subject: &Subject, options: &Options) -> Result<Comparison> {
    let Sides { reference, device } = sides;
    let (device_path, is_dump) = (device.path.clone(), device.is_dump);
    let (mut pairs, unmatched) = pairing::pair(reference, device, &subject.graphs, &options.stated)?;
    if pairs.is_empty() {
        return Err(nothing_to_compare(&device_path, &unmatched));
    }
    let probes = layout::settle(&mut pairs)?;
    let mut records = lineage::link(measure::sums(pairs, probes, &options.watcher)?, &subject.graphs, is_dump);
    between_partitions::link(&mut records, subject.whole_model.as_ref());
    measure::evidence(&mut records, options)?;
    let verdict = verdict::judge(&records, subject, options.simulated);
    let outputs = outputs::find(&records, subject.whole_model.as_ref(), &subject.graphs);
    Ok(Comparison { outputs, records, unmatched, verdict, is_cut: false })
}

fn nothing_to_compare(device: &std::path::Path, unmatched: &[Unmatched]) -> Error {
    use crate::model::results::Side;
    let names = |side| crate::text::listed(unmatched.iter().filter(|item| item.side == side).map(|item| &item.name), 3);
    match unmatched.iter().find(|item| item.is_fault) {
        Some(first) => Error::usage(format_args!("no tensor could be compared. {}: {}", first.name, first.why)),
        None => Error::file(
            device,
            format_args!(
                "no tensor has a partner: it has {}, and the reference has {}",
                names(Side::Device),
                names(Side::Reference)
            ),
        )
        .next("Give the model with --graph, so that names can be traced; or compare two files."),
    }
}
