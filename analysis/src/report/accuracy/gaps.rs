//! What a comparison does not cover, in words.

use qnnscope_core::compare::Metric;

use super::sentences::{names_of, side, why_unmatched};
use crate::accuracy::{Comparison, Gap, Reason, Unmatched};
use crate::model::graph::names::Index;
use crate::text::{counted, listed, significant};

/// Of the tensors that were not compared, this many get a gap and a reason each.
const MOST_NAMED: usize = 3;

pub(super) fn words(gap: &Gap, comparison: Option<&Comparison>) -> Vec<String> {
    let records = comparison.map_or(&[][..], |comparison| &comparison.records);
    let all_unmatched = comparison.map_or(&[][..], |comparison| &comparison.unmatched);
    let sentence = match gap {
        Gap::OutputsNotCompared { names } => return outputs_not_compared(names, all_unmatched),
        Gap::Incomplete { unmatched } => return incomplete(unmatched, all_unmatched),
        Gap::NothingCompared => "no tensors were compared, so nothing is known of accuracy".to_owned(),
        Gap::PossibleOutputs { unmatched } => format!(
            "only one side has {}, and no file says which tensors are the model's outputs. Give the model with --graph.",
            listed(unmatched.iter().map(|&id| &all_unmatched[id].name), MOST_NAMED)
        ),
        Gap::RunCutShort => "the capture is cut short, so some scores may be missing. Run it again.".to_owned(),
        Gap::Empty { tensors } => format!("there are no values in {}, on either side", names_of(tensors, records)),
        Gap::AllZero => "every output is all zeros on both sides. Check that both runs wrote theirs.".to_owned(),
        Gap::UnstatedOrder { tensors } => format!(
            "no file states the layout of {}, which was guessed from the values. Give a graph that states it, or save \
             both sides as .npy.",
            names_of(tensors, records)
        ),
        Gap::CutAtZero { tensors } => format!(
            "the device has no negative values in {}, which is right only before a Relu. Give the DLC or the graph JSON \
             with --graph.",
            names_of(tensors, records)
        ),
        Gap::OnlyTheMeanAgrees { tensors } => format!(
            "the score of {} comes from its mean: around that, the two sides hardly correlate. If the differences between \
             its values matter, as between logits, it is wrong.",
            names_of(tensors, records)
        ),
        Gap::MayBeIndices { tensors } => format!(
            "the whole numbers in {} differ, which is a fault if they are indices, whatever they score. If they are not, \
             give a --threshold.",
            names_of(tensors, records)
        ),
        Gap::TokensDiverge { tensors } => format!(
            "no one layer explains why {} gives other tokens, at a KL divergence of {} nats. Look at 4-bit weights, and \
             at the caches' encodings with `qnnscope audit`; or accept it with --threshold token_kl=LIMIT.",
            names_of(&tensors[..1], records),
            significant(records[tensors[0]].metric(Metric::TokenKl), 3)
        ),
        Gap::UntiedCaches { count } => format!(
            "in {}, the input and the output have different encodings. If a run feeds the codes back, as `run --steps` \
             does, that harms every step after the first. `qnnscope debug --steps` measures it, and `qnnscope audit` lists them.",
            counted(*count, "cache")
        ),
        Gap::CapturedMask { tensors } => format!(
            "a mask may swamp the scores of {}, and a capture has no values to tell by. Run without --reference, and \
             compare the tensors.",
            names_of(tensors, records)
        ),
        Gap::NoScore { metric, tensors } if metric.is_by_token() => format!(
            "{} has no value for {}, so its limit could not be checked. It needs the values and their shape: compare \
             .npy files, or give --graph.",
            metric.name(),
            names_of(tensors, records)
        ),
        Gap::NoScore { metric, tensors } => {
            format!(
                "{} has no value for {}, so its limit could not be checked",
                metric.name(),
                names_of(tensors, records)
            )
        }
        Gap::QuantizedWeightsInReference => {
            "ExecuTorch's reference is computed with the quantized weights, so it cannot \
             show what rounding them costs. Give `references` the model's `float_weights`; --simulated or --threshold \
             accepts this reference as it is."
                .to_owned()
        }
    };
    vec![sentence]
}

fn outputs_not_compared(names: &[String], unmatched: &[Unmatched]) -> Vec<String> {
    let by_name = Index::new(unmatched.iter().map(|tensor| &tensor.name).zip(0..));
    let mut sentences = Vec::new();
    for name in names.iter().take(MOST_NAMED) {
        let why = match by_name.closest(name) {
            // Its own gap says what is wrong with its files.
            Some((_, ids)) if ids.iter().any(|&id: &usize| unmatched[id].is_fault()) => String::new(),
            Some((_, ids)) => format!(": {}", why_unmatched(&unmatched[ids[0]].reason)),
            None => ": neither side has it".to_owned(),
        };
        sentences.push(format!("the output {name} was not compared{why}"));
    }
    if names.len() > MOST_NAMED {
        let rest = &names[MOST_NAMED..];
        sentences.push(format!("{} likewise: {}", counted(rest.len(), "more output"), listed(rest, MOST_NAMED)));
    }
    sentences
}

fn incomplete(ids: &[usize], unmatched: &[Unmatched]) -> Vec<String> {
    let mut sentences = Vec::new();
    for tensor in ids.iter().take(MOST_NAMED).map(|&id| &unmatched[id]) {
        let why = match &tensor.reason {
            Reason::LoneSamples { numbers, .. } => {
                format!("only the {} has sample {}", side(tensor.side), listed(numbers, MOST_NAMED))
            }
            reason => why_unmatched(reason),
        };
        sentences.push(format!("{} could not be compared in full: {why}", tensor.name));
    }
    if ids.len() > MOST_NAMED {
        sentences.push(format!("{} could not be compared in full", counted(ids.len() - MOST_NAMED, "more tensor")));
    }
    sentences
}
