//! Settles each device tensor's order from its values. No file states it reliably, but a piece of a
//! tensor correlates with its reference in the right order and in no other.

use qnnscope_core::compare::Sums;
use qnnscope_core::model::{Role, Shape};
use rayon::prelude::*;

use super::Pair;
use super::record::correlation;
use crate::error::Result;
use crate::model::samples::{Order, Walk};

/// No other order could do much better.
const CERTAIN: f64 = 0.98;
/// An unusual order needs this much, as there are many to be lucky with.
const CONVINCING: f64 = 0.8;
/// Ends the search for unusual orders in a run whose tensors are simply wrong.
const MOST_FRUITLESS_SEARCHES: usize = 8;
const MOST_GUESSES: usize = 256;

/// The sums over one piece of a pair's first sample, which the full pass need not read again.
#[derive(Debug, Clone)]
pub(super) struct Probe {
    order: Order,
    pub(super) piece: Option<usize>,
    pub(super) sums: Sums,
}

impl Probe {
    fn take(pair: &Pair, order: Order) -> Result<Self> {
        let walk = Walk::new(&pair.samples[0].reference, &pair.samples[0].device, &order)?;
        let piece = walk.sample(1).next();
        Ok(Self { sums: super::measure::sum(&walk, piece)?, piece, order })
    }

    fn fit(&self) -> f64 {
        correlation(&self.sums)
    }

    /// Whether its fit is more than chance would give so few values, and clearly the better one.
    fn beats(&self, other: &Self) -> bool {
        let by_chance = (4.0 / (self.sums.count as f64).sqrt()).clamp(0.15, 0.9);
        self.fit() > by_chance && (self.fit() > other.fit() + 0.1 || 3.0 * (1.0 - self.fit()) < 1.0 - other.fit())
    }
}

/// Sets each pair's order.
pub(super) fn settle(pairs: &mut [Pair]) -> Result<Vec<Probe>> {
    let mut tried: Vec<(Probe, bool)> = pairs.par_iter().map(try_the_usual).collect::<Result<_>>()?;
    if were_put_back(pairs, &tried) {
        pairs.iter_mut().for_each(take_as_put_back);
        tried = pairs.par_iter().map(try_the_usual).collect::<Result<_>>()?;
    }
    search(pairs, &mut tried)?;
    follow_the_others(pairs, &mut tried)?;
    Ok(pairs.iter_mut().zip(tried).map(|(pair, (probe, _))| (pair.order = probe.order.clone(), probe).1).collect())
}

/// Whether a debugger has already undone the order that the graph states, as ExecuTorch's does.
fn were_put_back(pairs: &[Pair], tried: &[(Probe, bool)]) -> bool {
    let stated: Vec<_> = pairs.iter().zip(tried).filter(|(pair, _)| is_stated_as_moved(pair)).collect();
    let is_back = |(pair, (probe, decided)): &&(&Pair, &(Probe, bool))| {
        *decided && probe.order == Order::Same && pair.samples[0].device.data_type.is_float()
    };
    2 * stated.iter().filter(is_back).count() > stated.len().max(2)
}

/// Whether the graph says that its elements are in another order than the source's.
pub(super) fn is_stated_as_moved(pair: &Pair) -> bool {
    pair.stated_order.clone().and_then(|stated| order(pair, stated)).is_some_and(|order| moves_elements(&order))
}

fn take_as_put_back(pair: &mut Pair) {
    if let Some(Order::Permuted { shape, permutation }) =
        pair.stated_order.take().and_then(|stated| order(pair, stated))
    {
        pair.device_shape = Shape::new(permutation.iter().map(|&axis| shape[axis])).ok();
    }
}

/// The best of the usual orders, and whether the values decided.
fn try_the_usual(pair: &Pair) -> Result<(Probe, bool)> {
    let mut orders = usual_orders(pair).into_iter();
    let mut best = Probe::take(pair, orders.next().unwrap_or_default())?;
    let mut decided = best.fit() >= CONVINCING;
    for order in orders {
        if best.fit() >= CERTAIN {
            break;
        }
        let probe = Probe::take(pair, order)?;
        decided |= probe.beats(&best) || best.beats(&probe);
        if probe.beats(&best) {
            best = probe;
        }
    }
    Ok((best, decided))
}

fn channels_first(rank: usize) -> Vec<usize> {
    [0, rank - 1].into_iter().chain(1..rank - 1).collect()
}

fn channels_last(rank: usize) -> Vec<usize> {
    [0].into_iter().chain(2..rank).chain([1]).collect()
}

/// The likeliest first: what the graph states, no change, and the channels moved either way.
fn usual_orders(pair: &Pair) -> Vec<Order> {
    let rank = pair.device_shape.or(pair.reference_shape).map_or(0, |shape| shape.len());
    let stated = pair.stated_order.clone().filter(|order| order.len() == rank);
    let moves = if rank >= 3 { vec![channels_first(rank), channels_last(rank)] } else { Vec::new() };
    distinct(
        stated.into_iter().chain([(0..rank).collect()]).chain(moves).filter_map(|permutation| order(pair, permutation)),
    )
}

/// `None` where the shapes rule it out.
fn order(pair: &Pair, permutation: Vec<usize>) -> Option<Order> {
    let is_identity = permutation.iter().copied().eq(0..permutation.len());
    let shape = match (pair.device_shape, pair.reference_shape) {
        (Some(device), Some(reference)) if device.len() == reference.len() => {
            permutation.iter().map(|&axis| device.get(axis)).eq(reference.iter().map(Some)).then_some(device)?
        }
        _ if is_identity => return Some(Order::Same),
        (Some(device), _) => device,
        (None, reference) => {
            let reference = reference?;
            Shape::new(
                (0..reference.len())
                    .filter_map(|axis| Some(reference[permutation.iter().position(|&from| from == axis)?])),
            )
            .ok()?
        }
    };
    Some(if is_identity { Order::Same } else { Order::Permuted { shape, permutation } })
}

/// The axes longer than 1, in their new order: orders that agree in it move the elements alike.
fn effect(order: &Order) -> Vec<usize> {
    let Order::Permuted { shape, permutation } = order else { return Vec::new() };
    let moved: Vec<usize> = permutation.iter().copied().filter(|&axis| shape.get(axis) != Some(&1)).collect();
    if moved.is_sorted() { Vec::new() } else { moved }
}

pub(super) fn moves_elements(order: &Order) -> bool {
    !effect(order).is_empty()
}

fn distinct(orders: impl Iterator<Item = Order>) -> Vec<Order> {
    let mut seen = foldhash::HashSet::default();
    orders.filter(|order| seen.insert(effect(order))).collect()
}

/// Tries every order on the tensors that fit none of the usual ones.
fn search(pairs: &[Pair], tried: &mut [(Probe, bool)]) -> Result<()> {
    let (mut fruitless, mut last_channels) = (0, None);
    for (pair, (best, decided)) in
        pairs.iter().zip(tried).filter(|(_, (best, decided))| !decided && best.sums.count >= 16)
    {
        for order in unusual_orders(pair, last_channels) {
            let probe = Probe::take(pair, order)?;
            if probe.fit() >= CONVINCING && probe.beats(best) {
                (*best, *decided) = (probe, true);
            }
            if best.fit() >= CERTAIN {
                break;
            }
        }
        if let Order::Permuted { shape, .. } = &best.order {
            last_channels = shape.last().copied();
        }
        fruitless = if *decided { 0 } else { fruitless + 1 };
        if fruitless == MOST_FRUITLESS_SEARCHES {
            break;
        }
    }
    Ok(())
}

fn unusual_orders(pair: &Pair, likely_channels: Option<u32>) -> Vec<Order> {
    if let Some(shape) = pair.device_shape.or(pair.reference_shape) {
        let all = if shape.len() <= 5 { permutations(shape.len()) } else { Vec::new() };
        return distinct(all.into_iter().filter_map(|permutation| order(pair, permutation)));
    }
    // With no shape, channels-last is still one transpose: of pixels and channels, in some split.
    let Some(count) = pair.samples[0].reference.elements().ok().and_then(|count| u32::try_from(count).ok()) else {
        return Vec::new();
    };
    let splits = (2..=count.isqrt())
        .filter(|&divisor| count.is_multiple_of(divisor))
        .flat_map(|divisor| [divisor, count / divisor]);
    let channels =
        likely_channels.filter(|&channels| channels > 0 && count.is_multiple_of(channels)).into_iter().chain(splits);
    let split = |channels| {
        Some(Order::Permuted {
            shape: Shape::new([1, count / channels, 1, channels]).ok()?,
            permutation: channels_first(4),
        })
    };
    channels.take(MOST_GUESSES).filter_map(split).collect()
}

fn permutations(rank: usize) -> Vec<Vec<usize>> {
    (0..rank).fold(vec![Vec::new()], |shorter, axis| {
        shorter
            .iter()
            .flat_map(|order| (0..=axis).map(move |at| [&order[..at], &[axis], &order[at..]].concat()))
            .collect()
    })
}

/// A tensor that is too wrong or too small to show its order takes that of most others of its rank.
fn follow_the_others(pairs: &[Pair], tried: &mut [(Probe, bool)]) -> Result<()> {
    // An input keeps the application's order, whatever the layers do.
    let rank = |pair: &Pair| {
        pair.device_shape
            .or(pair.reference_shape)
            .map(|shape| shape.len())
            .filter(|&rank| rank >= 3 && pair.role != Role::Input)
    };
    let can_show = |pair: &Pair| {
        rank(pair).and_then(|rank| order(pair, channels_first(rank))).is_none_or(|order| moves_elements(&order))
    };
    let mut lead = foldhash::HashMap::<usize, i64>::default();
    for (pair, (probe, _)) in pairs.iter().zip(&*tried).filter(|(pair, (_, decided))| *decided && can_show(pair)) {
        if let Some(rank) = rank(pair) {
            *lead.entry(rank).or_default() +=
                if Some(&probe.order) == order(pair, channels_first(rank)).as_ref() { 1 } else { -1 };
        }
    }
    for (pair, (probe, _)) in pairs
        .iter()
        .zip(tried)
        .filter(|(pair, (_, decided))| pair.stated_order.is_none() && !(*decided && can_show(pair)))
    {
        if let Some(order) =
            rank(pair).filter(|rank| lead.get(rank) > Some(&0)).and_then(|rank| order(pair, channels_first(rank)))
        {
            let other = Probe::take(pair, order)?;
            if !probe.beats(&other) {
                *probe = other;
            }
        }
    }
    Ok(())
}

/// The device's order, by the name that the field gives it.
pub(super) fn name(order: &Order) -> String {
    let Order::Permuted { permutation, .. } = order else { return "same".into() };
    let spatial = permutation.len().checked_sub(3).and_then(|extra| ["w", "hw", "dhw"].get(extra));
    match spatial {
        Some(spatial) if *permutation == channels_first(permutation.len()) => format!("n{spatial}c"),
        Some(spatial) if *permutation == channels_last(permutation.len()) => format!("nc{spatial}"),
        _ => format!("transposed{permutation:?}").replace(' ', ""),
    }
}
