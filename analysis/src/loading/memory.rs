use crate::model::graph::Tensor;
use crate::model::{Context, Model};

/// What contexts take once loaded, as far as their metadata says. The runtime adds its own.
///
/// The sums saturate, as a damaged file may state any size.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Memory {
    /// Weights and code.
    pub blob_bytes: u64,
    /// The graphs of one context share one buffer.
    pub spill_fill_bytes: u64,
    pub io_bytes: u64,
}

impl Memory {
    pub(crate) fn of_context(context: &Context) -> Self {
        Self {
            blob_bytes: context.blob_bytes.saturating_add(context.shared_bytes),
            spill_fill_bytes: context.builds().map(|build| build.spill_fill_bytes).max().unwrap_or(0),
            io_bytes: context.ports().filter_map(tensor_bytes).fold(0, u64::saturating_add),
        }
    }

    /// Of a bundle's alternatives, the largest counts.
    pub(crate) fn of_model(model: &Model) -> Self {
        let mut memory = Self::default();
        for alternatives in model.alternatives() {
            let largest = alternatives.iter().map(Self::of_context).max_by_key(Self::total_bytes);
            memory += largest.unwrap_or_default();
        }
        memory
    }

    pub(crate) fn total_bytes(&self) -> u64 {
        self.blob_bytes.saturating_add(self.spill_fill_bytes).saturating_add(self.io_bytes)
    }
}

impl std::ops::AddAssign for Memory {
    fn add_assign(&mut self, other: Self) {
        self.blob_bytes = self.blob_bytes.saturating_add(other.blob_bytes);
        self.spill_fill_bytes = self.spill_fill_bytes.saturating_add(other.spill_fill_bytes);
        self.io_bytes = self.io_bytes.saturating_add(other.io_bytes);
    }
}

fn tensor_bytes(tensor: &Tensor) -> Option<u64> {
    let elements = tensor.shape?.elements()?;
    let element_bytes = tensor.data_type?.storage()?.size();
    Some(elements.saturating_mul(element_bytes as u64))
}
