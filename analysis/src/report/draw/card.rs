//! The words and colours of each box.

use qnnscope_core::model::Role;

use super::marks::GraphMarks;
use super::outline::{Fold, Outline, Part};
use super::paint::Shade;
use super::{Mark, Spot};
use crate::model::graph::{Graph, OpId, Tensor, TensorId};
use crate::text::counted;

/// Of a Concat's many constants, or a Split's many outputs.
const MOST_TENSORS: usize = 12;

#[derive(Debug, Default)]
pub(super) struct Card {
    /// The lines that take the colour of its mark. An input that was not measured has none.
    pub(super) head: Vec<String>,
    pub(super) bands: Vec<Band>,
    /// All that it stands for.
    pub(super) spots: Vec<Spot>,
    pub(super) is_fold: bool,
    pub(super) mark: Mark,
    pub(super) is_centre: bool,
}

#[derive(Debug)]
pub(super) struct Band {
    pub(super) shade: Shade,
    pub(super) lines: Vec<String>,
}

pub(super) fn cards(outline: &Outline, graph: &Graph, marks: GraphMarks<'_>, centre: Option<OpId>) -> Vec<Card> {
    let linked: foldhash::HashSet<_> = outline.links.iter().map(|link| (link.to, link.tensor)).collect();
    let mut cards = Vec::new();
    for (index, part) in outline.parts.iter().enumerate() {
        let is_linked = |tensor| linked.contains(&(index, tensor));
        cards.push(match part {
            Part::Input(tensor) => ports(graph, &[*tensor], "input:", marks),
            Part::Op(op) => Card { is_centre: centre == Some(*op), ..operator(graph, *op, marks, is_linked) },
            Part::Fold(fold) => folded(graph, fold, marks, is_linked),
        });
    }
    cards
}

/// `None` if the file has neither operators nor inputs and outputs.
pub(super) fn of_compiled_graph(graph: &Graph, marks: GraphMarks<'_>) -> Option<Vec<Card>> {
    let side = |role, label| {
        // A state is both read and written, so it stands on either side.
        let is_here = |&id: &TensorId| [role, Role::State].contains(&graph.tensors[id].role);
        let tensors: Vec<TensorId> = (0..graph.tensors.len()).filter(is_here).collect();
        (!tensors.is_empty()).then(|| ports(graph, &tensors, label, marks))
    };
    let inputs = side(Role::Input, "input:");
    let outputs = side(Role::Output, "output:");
    if inputs.is_none() && outputs.is_none() {
        return None;
    }
    let body =
        Card { head: vec!["Compiled graph".into(), "its operators are not in this file".into()], ..Card::default() };
    Some([inputs, Some(body), outputs].into_iter().flatten().collect())
}

fn ports(graph: &Graph, tensors: &[TensorId], label: &str, marks: GraphMarks<'_>) -> Card {
    let spots: Vec<Spot> = tensors.iter().map(|&tensor| marks.port(tensor)).collect();
    let mark = marks.at(&spots);
    let bands = tensors.iter().map(|&tensor| band(label, &graph.tensors[tensor], Shade::Port)).collect();
    Card { head: Vec::from_iter(mark.words()), bands, spots, mark, ..Card::default() }
}

fn operator(graph: &Graph, id: OpId, marks: GraphMarks<'_>, is_linked: impl Fn(TensorId) -> bool) -> Card {
    let spots = vec![marks.op(id)];
    let mark = marks.at(&spots);
    let op = &graph.ops[id];
    let mut head = vec![op.kind.clone(), op.name.clone()];
    head.extend(op.origin.as_ref().map(ToString::to_string));
    head.extend(mark.words());
    head.retain(|line| !line.is_empty());

    let unlinked = op.inputs.iter().filter(|&&tensor| !is_linked(tensor));
    let mut bands = at_most(unlinked.map(|&tensor| read(&graph.tensors[tensor])));
    bands.extend(at_most(op.outputs.iter().map(|&tensor| written(&graph.tensors[tensor]))));
    // A graph may have 60,000 such cards.
    head.shrink_to_fit();
    bands.shrink_to_fit();
    Card { head, bands, spots, mark, ..Card::default() }
}

fn written(tensor: &Tensor) -> Band {
    match tensor.role {
        Role::Output | Role::State => band("output:", tensor, Shade::Port),
        _ => band("→", tensor, Shade::Tensor),
    }
}

/// An input that no edge brings.
fn read(tensor: &Tensor) -> Band {
    match (tensor.producer, tensor.role) {
        (None, Role::Constant) => band("constant:", tensor, Shade::Constant),
        (None, _) => Band { shade: Shade::Port, lines: vec![format!("reads input: {}", tensor.name)] },
        (Some(_), _) => Band { shade: Shade::Elsewhere, lines: vec![format!("reads: {}", tensor.name)] },
    }
}

fn at_most(mut bands: impl Iterator<Item = Band>) -> Vec<Band> {
    let mut shown: Vec<Band> = bands.by_ref().take(MOST_TENSORS).collect();
    let hidden = bands.count();
    if hidden > 0 {
        shown.push(Band { shade: Shade::Elsewhere, lines: vec![format!("and {hidden} more")] });
    }
    shown
}

fn folded(graph: &Graph, fold: &Fold, marks: GraphMarks<'_>, is_linked: impl Fn(TensorId) -> bool) -> Card {
    let inputs = fold.inputs.iter().map(|&tensor| marks.port(tensor));
    let spots: Vec<Spot> = fold.ops.iter().map(|&op| marks.op(op)).chain(inputs).collect();
    let mark = marks.at(&spots);
    let mut head = vec![
        format!("× {} more blocks", fold.copies),
        format!("{} each, as above", counted(fold.ops.len() / fold.copies, "operator")),
    ];
    head.extend(mark.words());

    let mut ends = Vec::new();
    if let (Some(&first), Some(&last)) = (fold.ops.first(), fold.ops.last()) {
        ends.push(format!("from {}", graph.ops[first].name));
        ends.push(format!("to {}", graph.ops[last].name));
    }
    let mut bands = vec![Band { shade: Shade::Elsewhere, lines: ends }];
    let unlinked = fold.reads.iter().filter(|&&tensor| !is_linked(tensor));
    bands.extend(at_most(unlinked.map(|&tensor| read(&graph.tensors[tensor]))));

    let written = fold.ops.iter().flat_map(|&op| &graph.ops[op].outputs);
    let outputs = written.filter(|&&tensor| graph.tensors[tensor].role == Role::Output).count();
    if fold.inputs.len() + outputs > 0 {
        let ports = format!("with {} and {}", counted(fold.inputs.len(), "input"), counted(outputs, "output"));
        bands.push(Band { shade: Shade::Port, lines: vec![ports] });
    }
    Card { head, bands, spots, is_fold: true, mark, is_centre: false }
}

fn band(label: &str, tensor: &Tensor, shade: Shade) -> Band {
    let mut facts = Vec::new();
    facts.extend(tensor.data_type.map(|data_type| data_type.to_string()));
    facts.extend(tensor.shape.map(|shape| shape.to_string()));
    facts.push(tensor.encoding.to_string());
    facts.retain(|fact| !fact.is_empty());

    let title = format!("{label} {}", tensor.name);
    let lines = if facts.is_empty() { vec![title] } else { vec![title, facts.join(" · ")] };
    Band { shade, lines }
}
