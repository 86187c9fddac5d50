//! Scores logits token by token, and keeps each sample's score apart: over the steps of a language model, they show
//! whether its error grows.

use std::collections::BTreeMap;

use qnnscope_core::compare::{Token, Tokens};
use qnnscope_core::model::Shape;
use rayon::prelude::*;

use super::pair::{Pair, Sample};
use crate::error::{InFile, Result};

#[derive(Debug)]
pub struct ByToken {
    /// Whether the tensor is a language model's logits. Otherwise the user asked for its scores.
    pub is_logits: bool,
    pub all: Tokens,
    /// With the `n` of each one's `Result_<n>`.
    pub by_sample: Vec<(u32, Tokens)>,
}

/// The shape whose last axis is the vocabulary.
pub(super) fn shape(pair: &Pair) -> Option<Shape> {
    if pair.order.moves_elements() { pair.shape() } else { unflattened(pair.shape(), pair.device_shape()) }
}

/// A side that was saved flat does not tell where a token ends.
fn unflattened(reference: Option<Shape>, device: Option<Shape>) -> Option<Shape> {
    let has_rows = |shape: &Shape| shape.iter().filter(|&&size| size > 1).count() > 1;
    reference.filter(has_rows).or(device.filter(has_rows)).or(reference)
}

/// `None` where no file gives its shape.
pub(super) fn of_pair(pair: &Pair, is_logits: bool) -> Result<Option<ByToken>> {
    let Some(width) = shape(pair).and_then(|shape| shape.last().copied()).filter(|&width| width > 0) else {
        return Ok(None);
    };
    let scored = pair.samples.par_iter().map(|sample| Ok((sample.number, of_sample(pair, sample, width)?)));
    let by_sample: Vec<(u32, Tokens)> = scored.collect::<Result<_>>()?;
    let mut all = Tokens::default();
    for (_, tokens) in &by_sample {
        all.merge(tokens);
    }
    Ok(Some(ByToken { is_logits, all, by_sample }))
}

fn of_sample(pair: &Pair, sample: &Sample, usual_width: u32) -> Result<Tokens> {
    // On the CPU, each sample may have a shape of its own.
    let own_shape = unflattened(sample.reference.shape(), sample.device.shape().or(pair.device_shape()))
        .filter(|_| sample.reference.has_header && !pair.order.moves_elements());
    let width = u64::from(own_shape.and_then(|shape| shape.last().copied()).unwrap_or(usual_width));
    let mut tokens = Tokens::default();
    // The runs of a transposed tensor come in no order, so a token waits here until all its logits are in.
    let mut unfinished = BTreeMap::<u64, (Token, u64)>::new();
    let mut added = Ok(());
    let walk = sample.walk(&pair.order)?;
    walk.visit(0..walk.pieces(), |first, reference, device| {
        let mut done = 0;
        while done < reference.len() && added.is_ok() {
            let position = first + done as u64;
            let (row, column) = (position / width, position % width);
            let length = (reference.len() - done).min((width - column) as usize);
            let (token, seen) = unfinished.entry(row).or_default();
            added = token.add(column, reference.slice(done, length), device.slice(done, length));
            *seen += length as u64;
            if *seen == width {
                tokens.add(token);
                unfinished.remove(&row);
            }
            done += length;
        }
    })?;
    added.in_file(&sample.device.path)?;
    Ok(tokens)
}
