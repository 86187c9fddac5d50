//! Encodings that cannot be right, or that do not suit their neighbours'.

use qnnscope_core::model::Role;

use super::{Finding, Linked, Risk, Rule};
use crate::graph::{Op, Tensor, TensorId};
use crate::text::significant;

const BAD_SCALE: Rule = Rule {
    id: "bad-scale",
    risk: Risk::Accuracy,
    fix: "Calibrate again, with inputs of the right type and free of NaN and infinity; or override this encoding.",
};
const WIDE_RANGE: Rule = Rule {
    id: "wide-range",
    risk: Risk::Accuracy,
    fix: "Look for an outlier in this tensor or in the calibration data. Clip its range with a percentile calibrator, or give it 16 bits.",
};
const UNEQUAL_INPUTS: Rule = Rule {
    id: "unequal-inputs",
    risk: Risk::Accuracy,
    fix: "Bring the inputs to like ranges, give this operator 16 bits, or return the parts as separate outputs.",
};

/// A calibration that saw real data gives no scale near this.
const ABSURD_SCALE: f32 = 1e12;
/// How much wider than its neighbours' an 8-bit range may be. This wastes over three bits.
const WIDEST_RATIO: f64 = 10.0;
/// An input that spans fewer of its result's steps than this keeps under four bits.
const FEWEST_STEPS: f64 = 16.0;

pub(super) fn bad_scales(linked: &Linked<'_>) -> Vec<Finding> {
    let finding = |tensor: &Tensor| {
        let affines = tensor.encoding.affines();
        let mut bad = affines.iter().map(|affine| affine.scale).filter(|&scale| !is_sound(scale));
        let first = significant(bad.next()?.into(), 3);
        let reason = match affines.len() {
            1 => format!("Its scale is {first}, which keeps nothing of its values."),
            all => {
                format!("{} of its {all} scales keep nothing of their values; the first is {first}.", 1 + bad.count())
            }
        };
        Some(linked.at_tensor(&BAD_SCALE, tensor, reason))
    };
    linked.graph.tensors.iter().filter_map(finding).collect()
}

fn is_sound(scale: f32) -> bool {
    scale > 0.0 && scale < ABSURD_SCALE
}

/// The step and the width of an activation's range.
fn grid(tensor: &Tensor) -> Option<(f64, f64)> {
    let scale = tensor
        .encoding
        .per_tensor()
        .map(|affine| affine.scale)
        .filter(|&scale| is_sound(scale) && tensor.role != Role::Constant)?;
    Some((scale.into(), f64::from(scale) * (f64::from(tensor.encoding.bits()?).exp2() - 1.0)))
}

fn width(tensor: &Tensor) -> Option<f64> {
    grid(tensor).map(|(_, width)| width)
}

/// Whether its result's range says nothing of its input's.
fn rescales(op: &Op) -> bool {
    let kind = op.kind.to_ascii_lowercase();
    ["softmax", "sigmoid", "tanh", "norm"].iter().any(|name| kind.contains(name))
}

pub(super) fn wide_ranges(linked: &Linked<'_>) -> Vec<Finding> {
    let (before, after) =
        if linked.graph.ops.is_empty() { widths_in_order(linked) } else { widths_along_edges(linked) };
    let finding = |(id, tensor): (TensorId, &Tensor)| {
        let (step, width) = grid(tensor)?;
        // Both sides must be narrow: a layer may rightly raise the range for all that follows.
        let neighbours = before[id]?.max(after[id]?);
        let is_copy = tensor.producer.is_some_and(|op| linked.graph.ops[op].is_copy());
        (!is_copy && 255.0 * step > WIDEST_RATIO * neighbours).then(|| {
            let reason = format!(
                "Its range spans {}, {} times its neighbours' {}: values of their size get {} steps.",
                significant(width, 3),
                significant(width / neighbours, 2),
                significant(neighbours, 3),
                significant(neighbours / step, 2),
            );
            linked.at_tensor(&WIDE_RANGE, tensor, reason)
        })
    };
    linked.graph.tensors.iter().enumerate().filter_map(finding).collect()
}

type Widths = Vec<Option<f64>>;

/// For each tensor, the widest range that it is computed from, and the narrowest that is computed
/// from it. Copies are stepped over.
fn widths_along_edges(linked: &Linked<'_>) -> (Widths, Widths) {
    let graph = linked.graph;
    let (mut before, mut after) = (vec![None; graph.tensors.len()], vec![None; graph.tensors.len()]);
    for op in &graph.ops {
        let widest = op.inputs.iter().filter_map(|&id| width(linked.tensor(id))).reduce(f64::max);
        op.outputs.iter().for_each(|&id| before[id] = widest);
    }
    for op in graph.ops.iter().rev().filter(|op| !rescales(op)) {
        let result = |&id: &TensorId| if op.is_copy() { after[id] } else { width(linked.tensor(id)).or(after[id]) };
        let narrowest = op.outputs.iter().filter_map(result).reduce(f64::min);
        op.inputs.iter().for_each(|&id| after[id] = after[id].into_iter().chain(narrowest).reduce(f64::min));
    }
    (before, after)
}

/// A binary that dumps its layers has no edges, but lists them in the order that they run.
fn widths_in_order(linked: &Linked<'_>) -> (Widths, Widths) {
    let tensors = &linked.graph.tensors;
    let inner = |id: Option<usize>| tensors.get(id?).filter(|tensor| tensor.role == Role::Intermediate).and_then(width);
    (0..tensors.len()).map(|id| (inner(id.checked_sub(1)), inner(Some(id + 1)))).unzip()
}

pub(super) fn unequal_inputs(linked: &Linked<'_>) -> Vec<Finding> {
    let finding = |(id, op): (usize, &Op)| {
        let inputs = || op.inputs.iter().filter_map(|&id| Some((linked.tensor(id), width(linked.tensor(id))?)));
        let (narrow, least) = inputs().min_by(|a, b| a.1.total_cmp(&b.1))?;
        let (wide, most) = inputs().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let step = grid(linked.tensor(*op.outputs.first()?))?.0.max(grid(wide)?.0);
        (least / step < FEWEST_STEPS && most / least > WIDEST_RATIO).then(|| {
            let [ratio, steps] = [most / least, least / step].map(|value| significant(value, 2));
            let reason = format!(
                "The range of {} is {ratio} times that of {}, which spans only {steps} of the wider one's steps.",
                wide.name, narrow.name
            );
            linked.at_op(&UNEQUAL_INPUTS, id, reason)
        })
    };
    let joins = |(_, op): &(usize, &Op)| op.is_addition() || matches!(op.kind.as_str(), "Concat" | "aten.cat");
    linked.graph.ops.iter().enumerate().filter(joins).filter_map(finding).collect()
}
