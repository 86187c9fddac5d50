//! What the converter made of an encodings file.

use foldhash::HashMap;
use qnnscope_core::model::DataType;
use serde::Serialize;

use super::encoding_change;
use crate::model::Model;
use crate::model::graph::names::sanitise;
use crate::model::graph::{Encoding, Graph, Level, Tensor};
use crate::report::{Cell, Report, Table, Tone};
use crate::text::counted;

/// The converter derives a scale from the range again, which moves its last digits.
const TOLERANCE: f32 = 1e-3;

#[derive(Default, Serialize)]
struct Fates {
    differs: bool,
    kept: Vec<Entry>,
    changed: Vec<Entry>,
    /// The graph has no such tensor.
    folded: Vec<Entry>,
    /// Quantized, with no override.
    calibrated: Vec<Entry>,
    /// The graph's file hides the tensor or its scales.
    unknown: Vec<Entry>,
}

#[derive(Clone, Serialize)]
struct Entry {
    name: String,
    #[serde(rename = "override")]
    wanted: Option<String>,
    graph: Option<String>,
}

fn shown(tensor: &Tensor) -> Option<String> {
    Some(tensor.encoding.to_string())
        .filter(|text| !text.is_empty())
        .or(tensor.data_type.map(|data_type| data_type.to_string()))
}

impl Fates {
    fn new(overrides: &Graph, graphs: &[Graph]) -> Self {
        let mut fates = Self::default();
        let mut is_found = vec![false; overrides.tensors.len()];
        let index = overrides.tensor_index();
        for graph in graphs {
            // Going from the graph's side finds a layout copy's override too, which is its source's.
            let wanted_for = |tensor: &Tensor| {
                std::iter::once(&tensor.name).chain(&tensor.aliases).find_map(|name| index.find(name))
            };
            let mut best = vec![None; overrides.tensors.len()];
            for tensor in &graph.tensors {
                match wanted_for(tensor) {
                    Some(id) => {
                        best[id] = [best[id], Some(tensor)]
                            .into_iter()
                            .flatten()
                            .min_by_key(|tensor| (tensor.encoding == Encoding::None, tensor.name.len()))
                    }
                    None if tensor.encoding == Encoding::None || is_inherited(graph, tensor) => {}
                    None => {
                        fates.calibrated.push(Entry { name: tensor.name.clone(), wanted: None, graph: shown(tensor) })
                    }
                }
            }
            for (id, tensor) in best.into_iter().enumerate().filter_map(|(id, tensor)| Some((id, tensor?))) {
                is_found[id] = true;
                fates.judge(&overrides.tensors[id], tensor);
            }
        }
        let is_whole = !graphs.is_empty() && graphs.iter().all(|graph| graph.level != Level::Compiled);
        let missing = overrides.tensors.iter().zip(is_found).filter(|(_, is_found)| !is_found);
        let missing =
            missing.map(|(wanted, _)| Entry { name: wanted.name.clone(), wanted: shown(wanted), graph: None });
        if is_whole { &mut fates.folded } else { &mut fates.unknown }.extend(missing);
        fates.follow_renames();
        fates.differs = !fates.changed.is_empty() || !fates.folded.is_empty();
        fates
    }

    /// The converter may fold a weight into a copy, such as `fc_weight_permute`, which keeps its override.
    fn follow_renames(&mut self) {
        let folded: HashMap<String, usize> =
            self.folded.iter().enumerate().map(|(id, entry)| (sanitise(&entry.name), id)).collect();
        self.calibrated.retain(|copy| {
            let source = copy.name.rsplit_once('_').and_then(|(stem, _)| folded.get(&sanitise(stem)));
            let Some(&source) = source.filter(|&&id| self.folded[id].wanted == copy.graph) else { return true };
            self.folded[source].graph = Some(format!("passed on to {}", copy.name));
            false
        });
    }

    fn judge(&mut self, wanted: &Tensor, tensor: &Tensor) {
        let entry = Entry { name: wanted.name.clone(), wanted: shown(wanted), graph: shown(tensor) };
        let is_float = |tensor: &Tensor| tensor.data_type.is_some_and(DataType::is_float);
        match encoding_change(wanted, tensor, TOLERANCE) {
            Some((wanted, graph)) => self.changed.push(Entry { wanted: Some(wanted), graph: Some(graph), ..entry }),
            None if is_float(wanted) && is_float(tensor) && wanted.data_type != tensor.data_type => {
                self.changed.push(entry)
            }
            None if matches!(tensor.encoding, Encoding::Unknown(_)) => self.unknown.push(entry),
            None => self.kept.push(entry),
        }
    }
}

/// Whether a copy only passes its input's encoding on.
fn is_inherited(graph: &Graph, tensor: &Tensor) -> bool {
    let copy = tensor.producer.map(|op| &graph.ops[op]).filter(|op| op.is_copy());
    copy.and_then(|op| op.inputs.first()).is_some_and(|&source| graph.tensors[source].encoding == tensor.encoding)
}

pub(super) fn report(overrides: &Model, model: &Model) -> (Report<'static>, bool) {
    let fates = Fates::new(&overrides.graphs[0], &model.graphs);
    let mut table = Table::new("Overrides", ["tensor", "fate", "override", "in the graph"]);
    let groups = [
        ("changed", Tone::Bad, &fates.changed),
        ("folded away", Tone::Warning, &fates.folded),
        ("calibrated", Tone::Warning, &fates.calibrated),
        ("unknown", Tone::Aside, &fates.unknown),
        ("kept", Tone::Good, &fates.kept),
    ];
    let (mut brief, mut rows) = (Vec::new(), 0);
    for (fate, tone, entries) in groups {
        brief.extend((rows..rows + entries.len()).take(if fate == "kept" { 0 } else { 8 }));
        rows += entries.len();
        for Entry { name, wanted, graph } in entries.iter().cloned() {
            table.row([name.into(), Cell::Marked(tone, fate.into()), wanted.into(), graph.into()]);
        }
    }
    let [changed, folded, calibrated, unknown, kept] = groups.map(|(.., entries)| entries.len());
    let differs = fates.differs;
    let mut report = Report::new(fates);
    let all = counted(overrides.graphs[0].tensors.len(), "override");
    report.say(Tone::Headline, format!("Of {all}, the graph kept {kept}, changed {changed} and folded away {folded}."));
    report.say(Tone::Detail, format!("The converter chose the encodings of {} itself.", counted(calibrated, "tensor")));
    report.table(table.brief(brief));
    if unknown > 0 {
        report.say(Tone::Aside, format!("This file does not show {unknown} of them. The DLC or the *_net.json does."));
    } else if differs {
        report.say(Tone::Aside, "A folded override names a tensor that was fused or renamed: move it to the fused result. A pooling or a copy takes its input's encoding, whatever its override.");
    }
    (report, differs)
}
