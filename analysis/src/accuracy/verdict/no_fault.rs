//! What there is to say where no rule found its sign.

use super::layer::Layer;
use super::thresholds::unexplained::NOISY_DB;
use crate::accuracy::record::Record;
use crate::finding::accuracy::{Evidence, Named};

/// The values are right, but an application that reads them in the reference's order gets garbage.
pub(super) fn permuted_outputs(records: &[Record]) -> Option<Evidence> {
    let permuted: Vec<&Record> =
        records.iter().filter(|record| record.link.is_output && record.pair.order.moves_elements()).collect();
    let example = permuted.first()?;
    Some(Evidence::PermutedOutputs {
        outputs: permuted.len(),
        example: example.name().to_owned(),
        layout: example.layout(),
        lowest_sqnr_db: Layer::lowest(records)?.sqnr(),
    })
}

pub(super) fn rounding_alone(records: &[Record], scored_weights: bool) -> Evidence {
    let lowest = Layer::lowest(records).filter(|layer| layer.sqnr() < f64::INFINITY);
    Evidence::NoFault {
        lowest: lowest.map(|layer| Named { tensor: layer.name().to_owned(), value: layer.sqnr() }),
        is_noisy: lowest.is_some_and(|layer| layer.sqnr() < NOISY_DB),
        saw_inner_layers: records.iter().any(|record| !record.link.is_input && !record.link.after_gap),
        scored_weights,
    }
}
