//! The orders that a tensor could have, before any value is read.

use super::Order;
use crate::model::{Permutation, Role, Shape};

/// Rank 5 has 120 orders to try, and rank 6 would have 720.
const HIGHEST_SEARCHED_RANK: usize = 5;
/// The factorial of [`HIGHEST_SEARCHED_RANK`].
const MOST_ORDERS: usize = 120;
/// Bounds the work on a tensor of unknown shape whose size has very many divisors.
const MOST_SPLITS: usize = 256;

/// What is known of a tensor besides its values. Set what you have.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Clues {
    /// Its shape on the device.
    pub device_shape: Option<Shape>,
    /// The shape of its reference.
    pub reference_shape: Option<Shape>,
    /// From the device's axes to the reference's, as the graph states it.
    pub stated: Option<Permutation>,
    /// The number of elements. It is needed only where neither shape is known.
    pub elements: Option<u64>,
    /// What it is to its graph. An input keeps the application's order, whatever the layers do.
    pub role: Role,
}

impl Clues {
    /// The order that the graph states; `None` if it states none, or one that the shapes rule out.
    pub fn stated_order(&self) -> Option<Order> {
        self.order(self.stated?)
    }

    fn shape(&self) -> Option<Shape> {
        self.device_shape.or(self.reference_shape)
    }

    /// 0 where no shape is known.
    pub(super) fn rank(&self) -> usize {
        self.shape().map_or(0, |shape| shape.len())
    }

    /// The order of a channels-last tensor with a channels-first reference, if the shapes allow it.
    pub(super) fn channels_last_order(&self) -> Option<Order> {
        self.order(Permutation::to_channels_first(self.rank()).ok()?)
    }

    /// `None` where the shapes rule it out.
    fn order(&self, permutation: Permutation) -> Option<Order> {
        if let (Some(device), Some(reference)) = (self.device_shape, self.reference_shape)
            && device.len() == reference.len()
            && permutation.apply(&device) != Some(reference)
        {
            return None;
        }
        if permutation.is_identity() {
            return Some(Order::Same);
        }
        if permutation.rank() != self.rank() {
            return None;
        }
        let shape = match self.device_shape {
            Some(device) => device,
            None => permutation.inverse().apply(&self.reference_shape?)?,
        };
        Some(Order::Permuted { shape, permutation })
    }

    /// The likeliest first: what the graph states, no change, and the channels moved either way.
    pub(super) fn usual_orders(self) -> impl Iterator<Item = Order> {
        let rank = self.rank();
        let permutations = [
            self.stated,
            Permutation::identity(rank).ok(),
            Permutation::to_channels_first(rank).ok(),
            Permutation::to_channels_last(rank).ok(),
        ];
        self.distinct_orders(permutations.into_iter().flatten())
    }

    /// Every order that the shapes allow. Without a shape, `likely_channels` is the first guess.
    pub(super) fn all_orders(self, likely_channels: Option<u32>) -> impl Iterator<Item = Order> {
        // Any permutation turns a shape of ones into itself.
        let ones = match self.shape() {
            Some(shape) if shape.len() <= HIGHEST_SEARCHED_RANK => Shape::new(shape.iter().map(|_| 1)).ok(),
            _ => None,
        };
        let permutations = ones.into_iter().flat_map(|ones| Permutation::between(&ones, &ones));
        let shapeless_elements = match self.shape() {
            Some(_) => None,
            None => self.elements.and_then(|elements| u32::try_from(elements).ok()),
        };
        let splits = shapeless_elements.into_iter().flat_map(move |elements| splits(elements, likely_channels));
        self.distinct_orders(permutations).chain(splits)
    }

    /// Leaves out what the shapes rule out, and what moves the elements as an earlier one does.
    fn distinct_orders(self, permutations: impl Iterator<Item = Permutation>) -> impl Iterator<Item = Order> {
        let mut seen = heapless::Vec::<Option<Permutation>, MOST_ORDERS>::new();
        permutations.filter_map(move |permutation| {
            let order = self.order(permutation)?;
            let effect = order.effect();
            if seen.contains(&effect) {
                return None;
            }
            seen.push(effect).ok()?;
            Some(order)
        })
    }
}

/// With no shape, channels-last is still one transpose: of pixels and channels, in some split.
fn splits(elements: u32, likely_channels: Option<u32>) -> impl Iterator<Item = Order> {
    let divides = move |channels: &u32| elements.checked_rem(*channels) == Some(0);
    let cofactor = move |divisor: u32| elements.checked_div(divisor).unwrap_or(0);
    let small_divisors = (2..=u32::MAX).take_while(move |&divisor| divisor <= cofactor(divisor)).filter(divides);
    let divisors = small_divisors.flat_map(move |divisor| [divisor, cofactor(divisor)]);
    let guesses = likely_channels.filter(divides).into_iter().chain(divisors);
    guesses.take(MOST_SPLITS).filter_map(move |channels| {
        let shape = Shape::new([1, cofactor(channels), 1, channels]).ok()?;
        let permutation = Permutation::to_channels_first(shape.len()).ok()?;
        Some(Order::Permuted { shape, permutation })
    })
}
