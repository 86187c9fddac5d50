use serde::Serialize;

use crate::model::graph::Tensor;
use crate::model::{Context, Model};

/// What contexts take once loaded, as far as their metadata says. The runtime adds its own.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Memory {
    /// Weights and code.
    pub blob_bytes: u64,
    /// The graphs of one context share one buffer.
    pub spill_fill_bytes: u64,
    pub io_bytes: u64,
    pub total_bytes: u64,
}

impl Memory {
    pub fn of_context(context: &Context) -> Self {
        let size = |tensor: &Tensor| {
            Some(tensor.shape?.elements()?.saturating_mul(tensor.data_type?.storage()?.size() as u64))
        };
        let io_bytes = context.ports().filter_map(size).fold(0, u64::saturating_add);
        let spill_fill_bytes = context.builds().map(|build| build.spill_fill_bytes).max().unwrap_or(0);
        let blob_bytes = context.blob_bytes.saturating_add(context.shared_bytes);
        let total_bytes = blob_bytes.saturating_add(spill_fill_bytes).saturating_add(io_bytes);
        Self { blob_bytes, spill_fill_bytes, io_bytes, total_bytes }
    }

    /// Of a bundle's alternatives, the largest counts.
    pub fn of_model(model: &Model) -> Self {
        let largest =
            |contexts: &[Context]| contexts.iter().map(Self::of_context).max_by_key(|memory| memory.total_bytes);
        model.alternatives().filter_map(largest).sum()
    }
}

impl std::iter::Sum for Memory {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            blob_bytes: a.blob_bytes.saturating_add(b.blob_bytes),
            spill_fill_bytes: a.spill_fill_bytes.saturating_add(b.spill_fill_bytes),
            io_bytes: a.io_bytes.saturating_add(b.io_bytes),
            total_bytes: a.total_bytes.saturating_add(b.total_bytes),
        })
    }
}

impl std::fmt::Display for Memory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [total, blob, spill_fill, io] =
            [self.total_bytes, self.blob_bytes, self.spill_fill_bytes, self.io_bytes].map(crate::text::bytes);
        write!(f, "{total}: {blob} of weights and code, {spill_fill} of spill-fill, {io} of inputs and outputs")
    }
}
