//! Encodings that cannot be right, or that do not suit their neighbours'.

use qnnscope_core::model::Role;

use super::{Finding, Linked, Risk, Rule};
use crate::model::graph::{Level, Op, Tensor, TensorId};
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

fn is_one_of(op: &Op, kinds: &[&str]) -> bool {
    let kind = op.kind.to_ascii_lowercase();
    kinds.iter().any(|name| kind.contains(name))
}

pub(super) fn wide_ranges(linked: &Linked<'_>) -> Vec<Finding> {
    let (before, after) = match linked.graph.level {
        Level::Overrides => widths_of_most(linked),
        _ if linked.graph.ops.iter().all(|op| op.outputs.is_empty()) => widths_in_order(linked),
        _ => widths_along_edges(linked),
    };
    let finding = |(id, tensor): (TensorId, &Tensor)| {
        let (step, width) = grid(tensor)?;
        // Both sides must be narrow, as a layer may rightly raise the range for all that follows.
        // At an end of the graph there is one side, and it takes far more.
        let (neighbours, ratio) = match (before[id], after[id]) {
            (Some(before), Some(after)) => (before.max(after), WIDEST_RATIO),
            (before, after) => (before.or(after)?, WIDEST_RATIO.powi(2)),
        };
        (width.min(255.0 * step) > ratio * neighbours).then(|| {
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
    // These set their result's range whatever their input's.
    for op in graph.ops.iter().rev().filter(|op| !is_one_of(op, &["softmax", "sigmoid", "tanh", "norm"])) {
        let passes_outliers_on = is_one_of(op, &["relu", "neuron", "pool"]);
        let result = |&id: &TensorId| match (width(linked.tensor(id)).filter(|_| !op.is_copy()), after[id]) {
            (Some(own), Some(next)) if passes_outliers_on => Some(own.min(next)),
            (own, next) => own.or(next),
        };
        let narrowest = op.outputs.iter().filter_map(result).reduce(f64::min);
        op.inputs.iter().for_each(|&id| after[id] = after[id].into_iter().chain(narrowest).reduce(f64::min));
    }
    (before, after)
}

/// A binary that dumps its layers has no edges, but lists them in the order that they run.
fn widths_in_order(linked: &Linked<'_>) -> (Widths, Widths) {
    let tensors = &linked.graph.tensors;
    let inner = |id: usize| tensors.get(id).filter(|tensor| tensor.role == Role::Intermediate).and_then(width);
    (0..tensors.len())
        .map(|id| inner(id).map_or((None, None), |_| (id.checked_sub(1).and_then(inner), inner(id + 1))))
        .unzip()
}

/// An encodings file has no order either, so the width that nine in ten stay within stands in.
fn widths_of_most(linked: &Linked<'_>) -> (Widths, Widths) {
    let mut widths: Vec<f64> = linked.graph.tensors.iter().filter_map(width).collect();
    widths.sort_by(f64::total_cmp);
    let most = vec![widths.get(widths.len().saturating_sub(1) * 9 / 10).copied(); linked.graph.tensors.len()];
    (most.clone(), most)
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
