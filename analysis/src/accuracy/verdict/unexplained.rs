//! What is said when no signature fits: that nothing is at fault, or that the cause is not known.

use super::{Cause, Finding, Layer, Record, db, encoding};
use crate::text::{counted, significant};

/// Sums that cancel lose up to 20 dB in a healthy layer, and 8-bit weights never leave less than this.
const BROKEN_DB: f64 = 10.0;
const UNHEALTHY_DROP_DB: f64 = 22.0;

pub(super) fn sudden_break(layer: Layer<'_>) -> Option<Finding> {
    let sqnr = layer.sqnr();
    let is_sudden = match layer.input_db() {
        Some(input) if !layer.link.after_gap => {
            (sqnr < BROKEN_DB && input - sqnr > UNHEALTHY_DROP_DB) || (sqnr < 1.0 && input > 13.0)
        }
        Some(input) => sqnr < 1.0 && input > 13.0,
        // With no edges, noise that builds up still leaves a ladder of scores.
        None => {
            sqnr < BROKEN_DB && layer.link.next_better.is_none_or(|other| layer.records[other].sqnr() - sqnr > 12.0)
        }
    };
    let (bias, of_error) = layer.bias();
    let own_floor = layer.grid.map_or(0.0, |grid| layer.sums.count as f64 * f64::from(grid.step).powi(2) / 12.0);
    let is_shifted = of_error > 0.8
        && layer.sums.count >= 256
        && layer.sums.error_squared > 30.0 * own_floor
        && layer.input_db().is_some_and(|input| input - sqnr > 12.0)
        && sqnr < 25.0;
    if !(is_sudden || is_shifted) || layer.link.is_input || encoding::is_rectified(&layer) {
        return None;
    }
    let (evidence, advice) = if is_shifted {
        (
            format!(
                "Its values are all off by about {}, which its encoding and its inputs do not explain.",
                significant(bias, 3)
            ),
            "Check this layer's bias, and the zero points of its weights and its output.",
        )
    } else if layer.link.parents.is_empty() && layer.looks_shuffled() {
        (
            "Its values are spread as the reference's are, but they are unrelated in every order tried.".to_owned(),
            "Check that both sides ran the same inputs, and give the shape with --graph or --shape.",
        )
    } else if layer.link.after_gap || layer.link.parents.is_empty() {
        (
            "The layers before it were not compared, and its own range does not explain it.".to_owned(),
            "Check how the inputs were fed, then save every layer: `qnnscope debug`, or `qnnscope compile --tap`.",
        )
    } else {
        (
            "Neither its range, nor a gain, nor its inputs explain it.".to_owned(),
            "Check its weights and attributes against the source model; comparing with the quantized model on the CPU tells a backend fault from a quantizing one.",
        )
    };
    Some(layer.finding(Cause::Unknown, sqnr, evidence, advice.into()))
}

/// The values are right, but an application that reads them in the reference's order gets garbage.
pub(super) fn layout_alone(records: &[Record]) -> Option<Finding> {
    let permuted: Vec<&Record> =
        records.iter().filter(|record| record.link.is_output && record.is_permuted()).collect();
    let example = permuted.first()?;
    let evidence = format!(
        "{} of the device, such as {}, came as {}. Put back in order, the lowest scores {}.",
        counted(permuted.len(), "output"),
        example.name(),
        example.layout(),
        db(lowest(records)?.sqnr())
    );
    let advice = "Transpose them before use, or have the converter keep the layout of the model's inputs and outputs (--preserve_io layout).";
    Some(Finding::blameless(
        Cause::Layout,
        "No layer is at fault: only the layout differs.".into(),
        evidence,
        advice.into(),
    ))
}

fn lowest(records: &[Record]) -> Option<&Record> {
    records.iter().filter(|record| !encoding::is_rectified(record)).min_by(|a, b| a.sqnr().total_cmp(&b.sqnr()))
}

pub(super) fn no_fault(records: &[Record], weights_scored: bool) -> Finding {
    let (evidence, advice) = match lowest(records) {
        Some(lowest) if lowest.sqnr() < 20.0 => (
            format!(
                "Rounding noise builds up over the layers, to {} at {}, with no sign of a wrong range or scale.",
                db(lowest.sqnr()),
                lowest.name()
            ),
            match weights_scored {
                true => {
                    "Finer weight scales would gain little. If this is too little for the task, try adaptive rounding or quantization-aware training."
                }
                false => {
                    "If that is too little for the task, look at the weights first: given the float model and the DLC with --graph, they are scored too."
                }
            },
        ),
        Some(lowest) if lowest.sqnr().is_finite() => (
            format!(
                "The lowest is {} at {}, with no sign of a wrong range or scale.",
                db(lowest.sqnr()),
                lowest.name()
            ),
            "Nothing needs changing.",
        ),
        _ => ("Every value is equal.".to_owned(), "Nothing needs changing."),
    };
    let sees_inside = records.iter().any(|record| !record.link.is_input && !record.link.after_gap);
    let summary = if sees_inside {
        "No layer is at fault."
    } else {
        "No fault shows in the outputs; the inner layers were not saved."
    };
    layout_alone(records).unwrap_or_else(|| Finding::blameless(Cause::None, summary.into(), evidence, advice.into()))
}
