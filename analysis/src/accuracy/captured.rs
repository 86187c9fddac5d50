//! The records that a device gathered itself, as its capture holds them.

use qnnscope_core::capture::Score;
use qnnscope_core::layout::Order;
use qnnscope_core::model::Permutation;

use super::pair::Pair;
use super::pairing::shared_name;
use super::places::Places;
use super::record::Record;
use super::spread::Spread;
use super::unmatched::{Reason, Unmatched};
use crate::error::Error;
use crate::model::About;
use crate::model::graph::Graph;
use crate::model::graph::names::undecorated;
use crate::model::results::Side;

pub(super) fn records(scores: &[Score<'_>], graphs: &[Graph]) -> Vec<Record> {
    let places = Places::new(graphs);
    let mut records = Vec::new();
    for score in scores {
        let mut record = Record::captured(pair(score, &places), score);
        record.spread = score.worst_sample.as_ref().map(Spread::captured);
        records.push(record);
    }
    records
}

/// What the run had and did not score: whole outputs, and samples of the rest.
pub(super) fn unmatched(about: &About, records: &[Record]) -> Vec<Unmatched> {
    let mut unmatched = Vec::new();
    for name in about.unscored_outputs() {
        unmatched.push(Unmatched { name: name.to_owned(), side: Side::Device, reason: Reason::NotInReference });
    }
    let given = about.samples().unwrap_or(0);
    for record in records.iter().filter(|record| record.samples < given) {
        let first = Error::usage(format_args!("the run was given {given}, and scored {}", record.samples))
            .next("Run every line of the input list, with a reference for each.");
        let reason = Reason::SamplesLeftOut { count: given - record.samples, first };
        unmatched.push(Unmatched { name: record.name().to_owned(), side: Side::Device, reason });
    }
    unmatched
}

fn pair(score: &Score<'_>, places: &Places<'_>) -> Pair {
    let place = places.find(score.name, None, None).ok().flatten();
    let tensor = place.map(|place| places.tensor(place));
    // ExecuTorch's names are the ones that its users know; a quantizer's suffixes are not.
    let plain = if score.name.contains('@') { score.name } else { undecorated(score.name) };
    Pair {
        name: shared_name(plain, tensor),
        reference_name: shared_name(plain, tensor),
        place,
        data_type: score.data_type,
        encoding: score.encoding,
        device_shape: Some(score.shape.into()),
        reference_shape: None,
        stated_order: tensor.and_then(|tensor| tensor.to_source_order),
        order: order(score),
        role: tensor.map(|tensor| tensor.role).unwrap_or_default(),
        renamed: plain != score.name,
        samples: Vec::new(),
        mask_ceiling: None,
    }
}

fn order(score: &Score<'_>) -> Order {
    let Some(axes) = score.to_reference_order else { return Order::Same };
    match Permutation::new(axes.iter().map(|&axis| axis as usize)) {
        Ok(permutation) if permutation.rank() == score.shape.len() => {
            Order::Permuted { shape: score.shape, permutation }
        }
        _ => Order::Same,
    }
}
