//! Making and reordering long lists of large items, without a second copy of them.

use rayon::prelude::*;

/// Enough that the threads seldom wait for each other.
const BATCH: usize = 4096;

/// The result of `work` for each item, in order. Only a batch of results is held at a time.
pub(crate) fn in_batches<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> impl Iterator<Item = R> {
    let mut items = items.into_iter();
    let batches = std::iter::from_fn(move || {
        let batch: Vec<T> = items.by_ref().take(BATCH).collect();
        (!batch.is_empty()).then(|| batch.into_par_iter().map(&work).collect::<Vec<R>>())
    });
    batches.flatten()
}

/// Moves each item to its place in `places`, which has each index once.
pub(crate) fn rearrange<T>(items: &mut [T], mut places: Vec<usize>) {
    for at in 0..items.len() {
        while places[at] != at {
            let place = places[at];
            items.swap(at, place);
            places.swap(at, place);
        }
    }
}

/// The place of each index in `order`, which has each once.
pub(crate) fn places_in(order: &[usize]) -> Vec<usize> {
    let mut places = vec![0; order.len()];
    for (place, &index) in order.iter().enumerate() {
        places[index] = place;
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_across_batches() {
        let count = 2 * BATCH + 1;
        assert!(in_batches(0..count, |item| 2 * item).eq((0..2 * count).step_by(2)));
    }

    #[test]
    fn items_end_in_the_order_given() {
        let mut items = ['a', 'b', 'c', 'd', 'e', 'f'];
        rearrange(&mut items, places_in(&[2, 0, 1, 3, 5, 4]));
        assert_eq!(items, ['c', 'a', 'b', 'd', 'f', 'e']);
    }
}
