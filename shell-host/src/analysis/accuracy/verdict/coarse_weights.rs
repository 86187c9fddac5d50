//! Weights whose own rounding is what limits the model.

use super::super::{Subject, weights};
use super::{Cause, Finding, Layer, Record, db};
use crate::text::{counted, listed};

pub(super) fn find(records: &[Record], subject: &Subject) -> Option<Finding> {
    Some(describe(records, weights::find(records, subject)?))
}

fn describe(records: &[Record], coarse: weights::Coarse) -> Finding {
    let worst = &coarse.layers[0];
    let layer = Layer { records, id: worst.record };
    let names = listed(coarse.layers.iter().map(|weights| format!("{} ({})", weights.name, db(weights.now_db))), 4);
    let gains = coarse.layers.iter().map(|weights| weights.cured_db - weights.now_db);
    let (least, most) = (gains.clone().fold(f64::INFINITY, f64::min), gains.fold(0.0, f64::max));
    let (cure, how) = match coarse.layers.iter().any(|weights| weights.bits < 8) {
        true => ("8-bit per-channel weights", "for these layers"),
        false => (
            "per-channel weights",
            "(ONNX Runtime: per_channel=True with QInt8 weights; the SDK: --use_per_channel_quantization)",
        ),
    };
    let evidence =
        format!("Rounding alone costs the weights of {} too much: {names}.", counted(coarse.layers.len(), "layer"));
    let advice = format!(
        "Use {cure} {how}, which gains those weights {least:.0} to {most:.0} dB. Wider activations would gain little."
    );
    Finding {
        summary: format!(
            "The weights are too coarse, most of all at {}: accuracy falls to {}.",
            layer.title(),
            db(coarse.lowest_db)
        ),
        layers: coarse.layers.iter().map(|weights| weights.record).collect(),
        fixes: coarse.layers.iter().map(|weights| weights.fix.clone()).collect(),
        ..layer.finding(Cause::CoarseWeights, coarse.lowest_db, evidence, advice)
    }
}
