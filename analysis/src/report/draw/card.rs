//! The words and colours of each box.

use qnnscope_core::model::Role;

use super::outline::{Fold, Outline, Part};
use super::{Mark, paint};
use crate::model::graph::{Graph, OpId, Tensor, TensorId};
use crate::text::counted;

/// Of a Concat's many constants, or a Split's many outputs.
const MOST_TENSORS: usize = 12;

#[derive(Debug, Default)]
pub(super) struct Card {
    /// The operator's own lines, which take the colour of its mark. An input has none.
    pub(super) head: Vec<String>,
    pub(super) bands: Vec<Band>,
    /// One, or all those of a fold.
    pub(super) ops: Vec<OpId>,
    pub(super) mark: Mark,
    pub(super) is_centre: bool,
}

#[derive(Debug)]
pub(super) struct Band {
    pub(super) colour: &'static str,
    pub(super) lines: Vec<String>,
}

pub(super) fn cards(outline: &Outline, graph: &Graph, mark: &dyn Fn(OpId) -> Mark, centre: Option<OpId>) -> Vec<Card> {
    let linked: foldhash::HashSet<_> = outline.links.iter().map(|link| (link.to, link.tensor)).collect();
    let mut cards = Vec::new();
    for (index, part) in outline.parts.iter().enumerate() {
        let is_linked = |tensor| linked.contains(&(index, tensor));
        cards.push(match part {
            Part::Input(tensor) => {
                Card { bands: vec![band("input:", &graph.tensors[*tensor], paint::PORT)], ..Card::default() }
            }
            Part::Op(op) => Card { is_centre: centre == Some(*op), ..operator(graph, *op, mark(*op), is_linked) },
            Part::Fold(fold) => {
                let together = fold.ops.iter().map(|&op| mark(op)).fold(Mark::default(), Mark::and);
                folded(graph, fold, together, is_linked)
            }
        });
    }
    cards
}

/// `None` if the file has neither operators nor inputs and outputs.
pub(super) fn of_compiled_graph(graph: &Graph) -> Option<Vec<Card>> {
    let inputs = ports(graph, Role::Input, "input:");
    let outputs = ports(graph, Role::Output, "output:");
    if inputs.is_none() && outputs.is_none() {
        return None;
    }
    let body =
        Card { head: vec!["Compiled graph".into(), "its operators are not in this file".into()], ..Card::default() };
    Some([inputs, Some(body), outputs].into_iter().flatten().collect())
}

/// A state is both read and written, so it stands on either side.
fn ports(graph: &Graph, role: Role, label: &str) -> Option<Card> {
    let tensors = graph.tensors.iter().filter(|tensor| tensor.role == role || tensor.role == Role::State);
    let bands: Vec<Band> = tensors.map(|tensor| band(label, tensor, paint::PORT)).collect();
    if bands.is_empty() {
        return None;
    }
    Some(Card { bands, ..Card::default() })
}

fn operator(graph: &Graph, id: OpId, mark: Mark, is_linked: impl Fn(TensorId) -> bool) -> Card {
    let op = &graph.ops[id];
    let mut head = vec![op.kind.clone(), op.name.clone()];
    head.extend(op.origin.as_ref().map(ToString::to_string));
    head.extend(mark.words());
    head.retain(|line| !line.is_empty());

    let unlinked = op.inputs.iter().filter(|&&tensor| !is_linked(tensor));
    let mut bands = at_most(unlinked.map(|&tensor| read(&graph.tensors[tensor])));
    bands.extend(at_most(op.outputs.iter().map(|&tensor| written(&graph.tensors[tensor]))));
    Card { head, bands, ops: vec![id], mark, is_centre: false }
}

fn written(tensor: &Tensor) -> Band {
    match tensor.role {
        Role::Output | Role::State => band("output:", tensor, paint::PORT),
        _ => band("→", tensor, paint::TENSOR),
    }
}

/// An input that no edge brings.
fn read(tensor: &Tensor) -> Band {
    match (tensor.producer, tensor.role) {
        (None, Role::Constant) => band("constant:", tensor, paint::CONSTANT),
        (None, _) => Band { colour: paint::PORT, lines: vec![format!("reads input: {}", tensor.name)] },
        (Some(_), _) => Band { colour: paint::ELSEWHERE, lines: vec![format!("reads: {}", tensor.name)] },
    }
}

fn at_most(mut bands: impl Iterator<Item = Band>) -> Vec<Band> {
    let mut shown: Vec<Band> = bands.by_ref().take(MOST_TENSORS).collect();
    let hidden = bands.count();
    if hidden > 0 {
        shown.push(Band { colour: paint::ELSEWHERE, lines: vec![format!("and {hidden} more")] });
    }
    shown
}

fn folded(graph: &Graph, fold: &Fold, mark: Mark, is_linked: impl Fn(TensorId) -> bool) -> Card {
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
    let mut bands = vec![Band { colour: paint::ELSEWHERE, lines: ends }];
    let unlinked = fold.reads.iter().filter(|&&tensor| !is_linked(tensor));
    bands.extend(at_most(unlinked.map(|&tensor| read(&graph.tensors[tensor]))));

    let written = fold.ops.iter().flat_map(|&op| &graph.ops[op].outputs);
    let outputs = written.filter(|&&tensor| graph.tensors[tensor].role == Role::Output).count();
    if fold.inputs + outputs > 0 {
        let ports = format!("with {} and {}", counted(fold.inputs, "input"), counted(outputs, "output"));
        bands.push(Band { colour: paint::PORT, lines: vec![ports] });
    }
    Card { head, bands, ops: fold.ops.clone(), mark, is_centre: false }
}

fn band(label: &str, tensor: &Tensor, colour: &'static str) -> Band {
    let mut facts = Vec::new();
    facts.extend(tensor.data_type.map(|data_type| data_type.to_string()));
    facts.extend(tensor.shape.map(|shape| shape.to_string()));
    facts.push(tensor.encoding.to_string());
    facts.retain(|fact| !fact.is_empty());

    let mut lines = vec![format!("{label} {}", tensor.name)];
    if !facts.is_empty() {
        lines.push(facts.join(" · "));
    }
    Band { colour, lines }
}
