//! Weights whose own rounding is what limits the model.

use super::super::weights::Weights;
use super::{Cause, Finding, Layer, Record, db, encoding};
use crate::text::{counted, listed};

/// Per-channel scales gain 2 to 4 dB even on evenly spread weights, which is not worth a verdict.
const WORTHWHILE_DB: f64 = 6.0;
/// Weights this good are not what limits 8-bit activations.
const FINE_DB: f64 = 34.0;
/// A model whose every layer beats this has no accuracy problem to cure.
const ACCURATE_DB: f64 = 25.0;

pub(super) fn find(records: &[Record], scored: &[Weights]) -> Option<Finding> {
    let curable = |weights: &&Weights| weights.now_db < FINE_DB && weights.cured_db - weights.now_db >= WORTHWHILE_DB;
    let mut layers: Vec<&Weights> = scored.iter().filter(curable).collect();
    layers.sort_by(|a, b| a.now_db.total_cmp(&b.now_db));
    let counted_in = records.iter().filter(|record| !encoding::is_rectified(record));
    let lowest_db = counted_in.map(Record::sqnr).fold(f64::INFINITY, f64::min);
    let worst = layers.first().filter(|_| lowest_db < ACCURATE_DB)?;
    let layer = Layer { records, id: worst.record };
    let names = listed(layers.iter().map(|weights| format!("{} ({})", weights.name, db(weights.now_db))), 4);
    let gains = layers.iter().map(|weights| weights.cured_db - weights.now_db);
    let (least, most) = (gains.clone().fold(f64::INFINITY, f64::min), gains.fold(0.0, f64::max));
    let (cure, how) = match layers.iter().any(|weights| weights.bits < 8) {
        true => ("8-bit per-channel weights", "for these layers"),
        false => (
            "per-channel weights",
            "(ONNX Runtime: per_channel=True with QInt8 weights; the SDK: --use_per_channel_quantization)",
        ),
    };
    let evidence = format!("Rounding alone costs the weights of {} too much: {names}.", counted(layers.len(), "layer"));
    let advice = format!(
        "Use {cure} {how}, which gains those weights {least:.0} to {most:.0} dB. Wider activations would gain little."
    );
    Some(Finding {
        summary: format!(
            "The weights are too coarse, most of all at {}: accuracy falls to {}.",
            layer.title(),
            db(lowest_db)
        ),
        layers: layers.iter().map(|weights| weights.record).collect(),
        // Once the recipe changes, the layers that gain less may as well gain too.
        fixes: scored
            .iter()
            .filter(|weights| weights.cured_db > weights.now_db + 1.0)
            .map(|weights| weights.fix.clone())
            .collect(),
        ..layer.finding(Cause::CoarseWeights, lowest_db, evidence, advice)
    })
}
