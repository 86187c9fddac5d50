//! Chooses among a tensor's possible orders by how well each correlates with the reference.

use super::{Clues, Order};
use crate::compare::Sums;
use crate::limits::MAX_RANK;
use crate::model::Role;

/// At this correlation no other order could do much better, so no more are tried.
const CERTAIN: f64 = 0.98;
/// This correlation shows an order without a rival to beat. An unusual order must reach it too, as there
/// are many of those to be lucky with.
const CONVINCING: f64 = 0.8;

/// `n` unrelated values correlate with a standard deviation of `1/√n`. This many of those is no accident.
const DEVIATIONS_ABOVE_CHANCE: f64 = 4.0;
/// Real values are not independent, so even a large tensor correlates a little in a wrong order.
const LEAST_CHANCE: f64 = 0.15;
/// Lets a tensor of a few values show its order by a near-perfect fit.
const MOST_CHANCE: f64 = 0.9;

/// A lead in correlation that noise does not explain.
const CLEAR_LEAD: f64 = 0.1;
/// Near 1 there is no room for that lead, so it is enough to be this many times closer to 1.
const CLEARLY_CLOSER: f64 = 3.0;

/// With fewer values, one of the many unusual orders would fit by chance.
const FEWEST_VALUES_TO_SEARCH: u64 = 16;
/// This many in a row end the search in a run whose tensors are simply wrong.
const MOST_FRUITLESS_SEARCHES: usize = 8;

/// Why an order was chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Basis {
    /// The graph states it, and the values agree.
    Confirmed,
    /// The graph states it, and the values cannot tell.
    Stated,
    /// The values show it, and the graph states another or none.
    Inferred,
    /// The values cannot tell, and most other tensors of its rank have it.
    Majority,
    /// Nothing tells, so it is the likeliest that the shapes allow.
    Assumed,
}

impl Basis {
    /// Whether the tensor's own values showed the order.
    pub fn is_measured(self) -> bool {
        matches!(self, Self::Confirmed | Self::Inferred)
    }
}

/// The order chosen for one tensor.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Choice {
    /// What was known beforehand.
    pub clues: Clues,
    /// How the device's elements lie.
    pub order: Order,
    /// Why that one.
    pub basis: Basis,
    /// What the caller's `compare` gave for it, which need not be read again.
    pub sums: Sums,
}

impl Choice {
    /// The best of what the graph states, no change, and the channels moved either way.
    ///
    /// `compare` sums the reference against the device's tensor, taken to be in the order given. A piece
    /// of the tensor is enough.
    pub fn among_usual<E>(clues: Clues, mut compare: impl FnMut(&Order) -> Result<Sums, E>) -> Result<Self, E> {
        let mut orders = clues.usual_orders();
        let order = orders.next().unwrap_or_default();
        let mut best = Self { clues, order, basis: Basis::Assumed, sums: compare(&order)? };
        let mut is_measured = best.sums.correlation() >= CONVINCING;
        for order in orders {
            if best.is_certain() {
                break;
            }
            let sums = compare(&order)?;
            if beats(&sums, &best.sums) {
                best.order = order;
                best.sums = sums;
                is_measured = true;
            } else if beats(&best.sums, &sums) {
                is_measured = true;
            }
        }
        if is_measured {
            best.basis = best.measured_basis();
        } else if best.is_as_stated() {
            best.basis = Basis::Stated;
        }
        Ok(best)
    }

    fn is_certain(&self) -> bool {
        self.sums.correlation() >= CERTAIN
    }

    fn is_as_stated(&self) -> bool {
        self.clues.stated_order() == Some(self.order)
    }

    fn measured_basis(&self) -> Basis {
        if self.is_as_stated() { Basis::Confirmed } else { Basis::Inferred }
    }

    /// Whether a converter would move its channels along with those of the other layers.
    fn is_like_other_layers(&self) -> bool {
        self.clues.rank() >= 3 && self.clues.role != Role::Input
    }

    /// Whether its values told channels-last from channels-first. Those of a 1×C×1×1 tensor cannot.
    fn shows_channel_order(&self) -> bool {
        let looks_alike = self.clues.channels_last_order().is_some_and(|order| !order.moves_elements());
        self.basis.is_measured() && !looks_alike
    }
}

/// Whether one order fits better than chance would give so few values, and clearly better than another.
fn beats(sums: &Sums, rival: &Sums) -> bool {
    let fit = sums.correlation();
    let rival_fit = rival.correlation();
    let by_chance = (DEVIATIONS_ABOVE_CHANCE / libm::sqrt(sums.count as f64)).clamp(LEAST_CHANCE, MOST_CHANCE);
    let leads = fit > rival_fit + CLEAR_LEAD;
    let is_closer = CLEARLY_CLOSER * (1.0 - fit) < 1.0 - rival_fit;
    fit > by_chance && (leads || is_closer)
}

/// Finishes the choices of one run, given in the graph's order. A tensor that fits none of the usual
/// orders is tried in all the others. One that is too wrong or too small to show its order takes that of
/// most others of its rank.
///
/// `compare` is as for [`Choice::among_usual`], and is also given the tensor's index in `choices`.
pub fn settle<E>(choices: &mut [Choice], mut compare: impl FnMut(usize, &Order) -> Result<Sums, E>) -> Result<(), E> {
    search(choices, |choice| !choice.basis.is_measured(), &mut compare)?;
    // A usual order that puts only some of the elements in place beats the other usual ones, and is still
    // wrong. These have a search of their own, so that a run of noisy tensors cannot use up the first.
    search(choices, |choice| choice.basis.is_measured() && choice.sums.correlation() < CONVINCING, &mut compare)?;
    follow_the_majority(choices, &mut compare)
}

/// Tries every order on the tensors that are `wanted`.
fn search<E>(
    choices: &mut [Choice],
    wanted: impl Fn(&Choice) -> bool,
    compare: &mut impl FnMut(usize, &Order) -> Result<Sums, E>,
) -> Result<(), E> {
    let mut fruitless = 0;
    // Neighbouring layers often have as many channels.
    let mut likely_channels = None;
    for (index, best) in choices.iter_mut().enumerate() {
        if !wanted(best) || best.sums.count < FEWEST_VALUES_TO_SEARCH {
            continue;
        }
        fruitless += 1;
        for order in best.clues.all_orders(likely_channels) {
            let sums = compare(index, &order)?;
            if sums.correlation() >= CONVINCING && beats(&sums, &best.sums) {
                best.order = order;
                best.sums = sums;
                best.basis = best.measured_basis();
                fruitless = 0;
            }
            if best.is_certain() {
                break;
            }
        }
        if let Order::Permuted { shape, .. } = best.order {
            likely_channels = shape.last().copied();
        }
        if fruitless == MOST_FRUITLESS_SEARCHES {
            break;
        }
    }
    Ok(())
}

fn follow_the_majority<E>(
    choices: &mut [Choice],
    compare: &mut impl FnMut(usize, &Order) -> Result<Sums, E>,
) -> Result<(), E> {
    // For each rank, the tensors that showed themselves channels-last, less those that showed otherwise.
    let mut leads = [0i64; MAX_RANK + 1];
    for choice in choices.iter() {
        if choice.is_like_other_layers()
            && choice.shows_channel_order()
            && let Some(lead) = leads.get_mut(choice.clues.rank())
        {
            let is_channels_last = choice.clues.channels_last_order() == Some(choice.order);
            *lead += if is_channels_last { 1 } else { -1 };
        }
    }
    for (index, choice) in choices.iter_mut().enumerate() {
        let is_in_doubt = choice.clues.stated.is_none() && !choice.shows_channel_order();
        let most_are_channels_last = leads.get(choice.clues.rank()).is_some_and(|&lead| lead > 0);
        if is_in_doubt
            && choice.is_like_other_layers()
            && most_are_channels_last
            && let Some(order) = choice.clues.channels_last_order()
        {
            let sums = compare(index, &order)?;
            if !beats(&choice.sums, &sums) {
                choice.order = order;
                choice.sums = sums;
                choice.basis = Basis::Majority;
            }
        }
    }
    Ok(())
}
