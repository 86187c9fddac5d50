//! The records that a device gathered itself, as its capture holds them.

use qnnscope_core::capture::Score;

use super::pairing::shared_name;
use super::places::Places;
use super::{Comparison, Options, Pair, Record, Subject, lineage, verdict};
use crate::model::graph::names::undecorated;
use crate::model::samples::Order;

/// `None` if the run was given no references.
pub fn compare_scores(scores: &[Score<'_>], is_cut: bool, subject: &Subject, options: &Options) -> Option<Comparison> {
    let places = Places::new(&subject.graphs);
    let records: Vec<Record> = scores.iter().map(|score| record(score, &places)).collect();
    if records.is_empty() {
        return None;
    }
    let records = lineage::link(records, &subject.graphs, false);
    let verdict = verdict::judge(&records, subject, options.simulated);
    let outputs = super::outputs::find(&records, subject.whole_model.as_ref(), &subject.graphs);
    Some(Comparison { outputs, records, unmatched: Vec::new(), verdict, is_cut })
}

fn record(score: &Score<'_>, places: &Places<'_>) -> Record {
    let place = places.find(score.name, None, None).ok().flatten();
    let tensor = place.map(|place| places.tensor(place));
    let permutation = score.to_reference_order.map(|order| order.iter().map(|&axis| axis as usize).collect::<Vec<_>>());
    let permutation =
        permutation.filter(|axes| axes.len() == score.shape.len() && axes.iter().all(|&axis| axis < axes.len()));
    // ExecuTorch's names are the ones that its users know; a quantizer's suffixes are not.
    let plain = if score.name.contains('@') { score.name } else { undecorated(score.name) };
    let pair = Pair {
        name: shared_name(plain, tensor),
        reference_name: shared_name(plain, tensor),
        place,
        data_type: score.data_type,
        encoding: score.encoding,
        device_shape: Some(score.shape),
        reference_shape: None,
        stated_order: tensor.and_then(|tensor| Some(tensor.to_source_order?.axes().collect())),
        order: permutation.map_or(Order::Same, |permutation| Order::Permuted { shape: score.shape, permutation }),
        role: tensor.map(|tensor| tensor.role).unwrap_or_default(),
        renamed: plain != score.name,
        samples: Vec::new(),
    };
    Record {
        evidence: Some(Box::new(score.evidence)),
        outliers: score.outliers,
        ..Record::new(pair, score.samples as usize, score.sums)
    }
}
