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
    let cards = outline.parts.iter().enumerate().map(|(index, part)| match part {
        Part::Input(tensor) => {
            Card { bands: vec![band("input:", &graph.tensors[*tensor], paint::PORT)], ..Card::default() }
        }
        Part::Op(op) => Card {
            is_centre: centre == Some(*op),
            ..operator(graph, *op, mark(*op), |tensor| linked.contains(&(index, tensor)))
        },
        Part::Fold(fold) => {
            let mark = fold.ops.iter().map(|&op| mark(op)).fold(Mark::default(), Mark::and);
            folded(graph, fold, mark, |tensor| linked.contains(&(index, tensor)))
        }
    });
    cards.collect()
}

/// `None` if the file has neither operators nor inputs and outputs.
pub(super) fn sealed(graph: &Graph) -> Option<Vec<Card>> {
    let ports = |role: Role, label: &str| {
        let tensors = graph.tensors.iter().filter(|tensor| tensor.role == role || tensor.role == Role::State);
        let bands: Vec<Band> = tensors.map(|tensor| band(label, tensor, paint::PORT)).collect();
        (!bands.is_empty()).then(|| Card { bands, ..Card::default() })
    };
    let body =
        Card { head: vec!["Compiled graph".into(), "its operators are not in this file".into()], ..Card::default() };
    let cards: Vec<Card> =
        [ports(Role::Input, "input:"), Some(body), ports(Role::Output, "output:")].into_iter().flatten().collect();
    (cards.len() > 1).then_some(cards)
}

fn operator(graph: &Graph, id: OpId, mark: Mark, is_linked: impl Fn(TensorId) -> bool) -> Card {
    let op = &graph.ops[id];
    let reads = op.inputs.iter().filter(|&&tensor| !is_linked(tensor)).map(|&tensor| read(&graph.tensors[tensor]));
    let writes = op.outputs.iter().map(|&tensor| &graph.tensors[tensor]).map(|tensor| match tensor.role {
        Role::Output | Role::State => band("output:", tensor, paint::PORT),
        _ => band("→", tensor, paint::TENSOR),
    });
    let lines =
        [Some(op.kind.clone()), Some(op.name.clone()), op.origin.as_ref().map(ToString::to_string), mark.words()];
    Card {
        head: lines.into_iter().flatten().filter(|line| !line.is_empty()).collect(),
        bands: at_most(reads).into_iter().chain(at_most(writes)).collect(),
        ops: vec![id],
        mark,
        is_centre: false,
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
    let hidden = Some(bands.count()).filter(|&count| count > 0);
    shown.extend(hidden.map(|count| Band { colour: paint::ELSEWHERE, lines: vec![format!("and {count} more")] }));
    shown
}

fn folded(graph: &Graph, fold: &Fold, mark: Mark, is_linked: impl Fn(TensorId) -> bool) -> Card {
    let reads = fold.reads.iter().filter(|&&tensor| !is_linked(tensor)).map(|&tensor| read(&graph.tensors[tensor]));
    let written = fold.ops.iter().flat_map(|&op| &graph.ops[op].outputs);
    let outputs = written.filter(|&&tensor| graph.tensors[tensor].role == Role::Output).count();
    let size = format!("{} each, as above", counted(fold.ops.len() / fold.copies, "operator"));
    let ends = [("from", fold.ops.first()), ("to", fold.ops.last())];
    let ends = ends.into_iter().filter_map(|(word, op)| Some(format!("{word} {}", graph.ops[*op?].name)));
    let ports = format!("with {} and {}", counted(fold.inputs, "input"), counted(outputs, "output"));
    let ports = (fold.inputs + outputs > 0).then(|| Band { colour: paint::PORT, lines: vec![ports] });
    Card {
        head: [format!("× {} more blocks", fold.copies), size].into_iter().chain(mark.words()).collect(),
        bands: std::iter::once(Band { colour: paint::ELSEWHERE, lines: ends.collect() })
            .chain(at_most(reads))
            .chain(ports)
            .collect(),
        ops: fold.ops.clone(),
        mark,
        is_centre: false,
    }
}

fn band(label: &str, tensor: &Tensor, colour: &'static str) -> Band {
    let data_type = tensor.data_type.map(|data_type| data_type.to_string());
    let facts = [data_type, tensor.shape.map(|shape| shape.to_string()), Some(tensor.encoding.to_string())];
    let facts = facts.into_iter().flatten().filter(|fact| !fact.is_empty()).reduce(|a, b| format!("{a} · {b}"));
    Band { colour, lines: std::iter::once(format!("{label} {}", tensor.name)).chain(facts).collect() }
}
