//! The values of a series in a fixed number of bins.
//!
//! Each value has a bin of its own until they run out. From then on values lose their low bits, as
//! few as will do, and equal ones share a bin. Bins exist only where values fell, so an outlier
//! costs one bin and does not widen the rest.

use core::cell::Cell;

/// Room for one value, or for many that lie close together.
#[derive(Debug, Clone, Copy)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Bin {
    /// The bits of a float that is not negative, which sort as the float does.
    key: u64,
    count: u64,
}

impl Bin {
    /// To fill an array with.
    pub const EMPTY: Self = Self { key: 0, count: 0 };
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Histogram {
    used: usize,
    /// The low bits that keys have lost.
    lost: u64,
}

impl Histogram {
    pub(super) const EMPTY: Self = Self { used: 0, lost: 0 };
    pub(super) const FEWEST_BINS: usize = 2;

    pub(super) fn push(&mut self, bins: &mut [Bin], value: f64) {
        if self.used >= bins.len() {
            self.settle(bins);
            // Freeing a quarter at once spreads the cost of sorting over many values.
            let most_used = bins.len() - bins.len().div_ceil(4);
            while self.used > most_used && self.lost != u64::MAX {
                self.lost = self.lost << 1 | 1;
                self.merge_equal(bins);
            }
        }
        if let Some(bin) = bins.get_mut(self.used) {
            *bin = Bin { key: value.to_bits() & !self.lost, count: 1 };
            self.used += 1;
        }
    }

    /// Puts the bins in order, as [`Self::bounds`] needs them.
    pub(super) fn settle(&mut self, bins: &mut [Bin]) {
        heap_sort(bins.get_mut(..self.used).unwrap_or_default());
        self.merge_equal(bins);
    }

    fn merge_equal(&mut self, bins: &mut [Bin]) {
        let bins = Cell::from_mut(bins).as_slice_of_cells();
        let mut merged = 0usize;
        for bin in bins.iter().take(self.used).map(Cell::get) {
            let key = bin.key & !self.lost;
            let last = merged.checked_sub(1).and_then(|index| bins.get(index));
            if let Some(last) = last
                && last.get().key == key
            {
                last.set(Bin { key, count: last.get().count + bin.count });
            } else if let Some(next) = bins.get(merged) {
                next.set(Bin { key, ..bin });
                merged += 1;
            }
        }
        self.used = merged;
    }

    /// The least and the most that the value of this rank can be.
    pub(super) fn bounds(&self, bins: &[Bin], rank: u64) -> (f64, f64) {
        let mut seen = 0;
        let mut key = 0;
        for bin in bins.iter().take(self.used) {
            seen += bin.count;
            if seen > rank {
                key = bin.key;
                break;
            }
        }
        let highest_key = (key | self.lost).min(f64::MAX.to_bits());
        (f64::from_bits(key), f64::from_bits(highest_key))
    }
}

/// The standard sorts keep a path that panics, and take more stack.
fn heap_sort(bins: &mut [Bin]) {
    let mut heap = Cell::from_mut(bins).as_slice_of_cells();
    for parent in (0..heap.len() / 2).rev() {
        sift_down(heap, parent);
    }
    while let [rest @ .., last] = heap
        && let Some(largest) = rest.first()
    {
        swap(largest, last);
        heap = rest;
        sift_down(heap, 0);
    }
}

fn sift_down(heap: &[Cell<Bin>], mut at: usize) {
    let key = |at: usize| heap.get(at).map(|bin| bin.get().key);
    loop {
        let left = 2 * at + 1;
        let child = if key(left + 1) > key(left) { left + 1 } else { left };
        let (Some(above), Some(below)) = (heap.get(at), heap.get(child)) else { return };
        if below.get().key <= above.get().key {
            return;
        }
        swap(above, below);
        at = child;
    }
}

/// `Cell::swap` keeps a path that panics.
fn swap(a: &Cell<Bin>, b: &Cell<Bin>) {
    let was_in_a = a.get();
    a.set(b.get());
    b.set(was_in_a);
}
