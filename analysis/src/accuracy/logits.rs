//! Which tensors are a language model's logits, and whether their tokens agree well enough for an all-clear.

use qnnscope_core::compare::Metric;
use rayon::prelude::*;

use super::options::Options;
use super::pair::Pair;
use super::record::Record;
use super::subject::Subject;
use super::tokens;
use crate::error::Result;
use crate::finding::score::MOST_HARMLESS_KL;
use crate::model::graph::{Graph, TensorPlace};
use crate::model::llm::{LanguageModel, Shard};

/// Without a graph, only a last axis that could count bytes is taken for a vocabulary, and not for labels.
const LEAST_UNSTATED_VOCABULARY: u32 = 256;
/// What a float model calls them, whatever its export does.
pub(super) const USUAL_NAME: &str = "logits";

/// A language model's logits are always scored, and then nothing else is: a softmax of its caches means nothing.
pub(super) fn score(records: &mut [Record], subject: &Subject, options: &Options) -> Result<()> {
    let is_asked = options.metrics.iter().any(|metric| metric.is_by_token());
    let logits = logits_among(records, subject, is_asked);
    let scores_all = logits.is_empty() && is_asked;
    records.par_iter_mut().enumerate().try_for_each(|(id, record)| {
        let is_logits = logits.contains(&id);
        if is_logits || scores_all {
            record.by_token = tokens::of_pair(&record.pair, is_logits)?.map(Box::new);
        }
        Ok(())
    })
}

/// Those of each pass. There are none in any other kind of model.
pub(super) fn places(graphs: &[Graph]) -> Vec<TensorPlace> {
    let passes = LanguageModel::of(graphs).map(|model| model.passes).unwrap_or_default();
    passes.iter().filter_map(|pass| pass.logits()).collect()
}

fn logits_among(records: &[Record], subject: &Subject, is_asked: bool) -> Vec<usize> {
    let places = places(&subject.graphs);
    let mut names: Vec<&String> = places.iter().flat_map(|place| place.get(&subject.graphs).names()).collect();
    if let Some(graph) = &subject.whole_model
        && let Some(logits) = Shard::of(graph).and_then(|shard| shard.logits)
    {
        names.push(&graph.tensors[logits].name);
    }
    let is_logits = |pair: &Pair| {
        if names.is_empty() {
            let Some(shape) = tokens::shape(pair) else { return false };
            let has_a_vocabulary = shape.last().is_some_and(|&last| last >= LEAST_UNSTATED_VOCABULARY);
            // A classifier's logits have two axes, so only the user can say that those are tokens.
            let has_tokens = shape.len() == 3 || is_asked;
            return has_a_vocabulary && has_tokens && pair.reference_name.eq_ignore_ascii_case(USUAL_NAME);
        }
        pair.place.is_some_and(|place| places.contains(&place)) || names.contains(&&pair.reference_name)
    };
    (0..records.len()).filter(|&id| is_logits(&records[id].pair)).collect()
}

/// Any output counts as logits once the user has asked for its scores by token.
pub(super) fn diverge(record: &Record) -> bool {
    (record.as_logits().is_some() || record.link.is_final) && record.metric(Metric::TokenKl) > MOST_HARMLESS_KL
}
