//! Rows that take no room: a terminal shows a few of what may be 100,000, and a file takes one at a time.

use serde::{Serialize, Serializer};

/// A list whose items are made each time that they are read, and perhaps never.
pub(crate) struct OnDemand<'a, T> {
    len: usize,
    make: Box<dyn Fn(usize) -> T + 'a>,
}

impl<'a, T> OnDemand<'a, T> {
    pub(super) fn new(len: usize, make: impl Fn(usize) -> T + 'a) -> Self {
        Self { len, make: Box::new(make) }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn get(&self, index: usize) -> T {
        (self.make)(index)
    }
}

impl<T: Serialize> Serialize for OnDemand<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.len).map(&self.make))
    }
}
