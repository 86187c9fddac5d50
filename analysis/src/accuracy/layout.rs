//! Settles each device tensor's order, by showing pieces of it to the core's chooser.

use std::sync::Arc;

use qnnscope_core::compare::Sums;
use qnnscope_core::layout::{self, Choice, Order};

use super::pair::Pair;
use super::passes;
use crate::error::Result;
use crate::lists::in_batches;

/// Fewer tensors than this in the source's order do not show that a debugger put them all back.
const FEWEST_PUT_BACK: usize = 2;

/// Sets each pair's order. It gives the sums of the [piece that it probed](passes::probed_piece).
pub(super) fn settle(pairs: &mut [Pair]) -> Result<Vec<Sums>> {
    let mut choices = among_usual(pairs)?;
    if were_put_back(pairs, &choices) {
        for pair in pairs.iter_mut() {
            take_as_put_back(pair);
        }
        choices = among_usual(pairs)?;
    }
    layout::settle(&mut choices, |id, order| probe(&pairs[id], order))?;
    for (pair, choice) in pairs.iter_mut().zip(&choices) {
        pair.order = choice.order;
    }
    let mut probed: Vec<Sums> = choices.into_iter().map(|choice| choice.sums).collect();
    // It has taken over the room of the choices.
    probed.shrink_to_fit();
    Ok(probed)
}

fn among_usual(pairs: &[Pair]) -> Result<Vec<Choice>> {
    let mut choices = Vec::with_capacity(pairs.len());
    for choice in in_batches(pairs, |pair| Choice::among_usual(pair.clues(), |order| probe(pair, order))) {
        choices.push(choice?);
    }
    Ok(choices)
}

fn probe(pair: &Pair, order: &Order) -> Result<Sums> {
    let walk = pair.samples[0].walk(order)?;
    passes::sums(&walk, passes::probed_piece(&walk))
}

/// Whether a debugger has already undone the order that the graph states, as ExecuTorch's does.
fn were_put_back(pairs: &[Pair], choices: &[Choice]) -> bool {
    let mut stated_as_moved = 0;
    let mut put_back = 0;
    for (pair, choice) in pairs.iter().zip(choices) {
        if !pair.is_stated_as_moved() {
            continue;
        }
        stated_as_moved += 1;
        if choice.basis.is_measured() && choice.order == Order::Same && pair.samples[0].device.data_type.is_float() {
            put_back += 1;
        }
    }
    put_back >= FEWEST_PUT_BACK && 2 * put_back > stated_as_moved
}

fn take_as_put_back(pair: &mut Pair) {
    if let Some(shape) = pair.clues().stated_order().and_then(|order| order.reference_shape()) {
        pair.device_shape = Some(Arc::new(shape));
    }
    pair.stated_order = None;
}
