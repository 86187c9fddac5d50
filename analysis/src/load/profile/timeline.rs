//! What QHAS and optrace have in common: operators made of kernels that ran on threads.

use qnnscope_core::Result;
use qnnscope_core::model::{EventSink, Unit, Value};

use crate::model::detail;
use crate::model::recording::Recording;

#[derive(Default)]
pub(super) struct Node {
    pub(super) name: String,
    pub(super) kind: Option<String>,
    pub(super) cycles: f64,
    pub(super) dominant_cycles: f64,
    /// Bytes moved, by label.
    pub(super) traffic: Vec<(&'static str, f64)>,
    pub(super) kernels: Vec<Kernel>,
}

pub(super) struct Kernel {
    pub(super) name: String,
    pub(super) thread: u32,
    pub(super) start: u64,
    pub(super) cycles: f64,
    /// The thread does not tell: the HMX's also runs DMA and bookkeeping.
    pub(super) uses_hvx: bool,
    pub(super) uses_hmx: bool,
    pub(super) waits_for_dma: bool,
}

impl Node {
    pub(super) fn record(&self, recording: &mut Recording) -> Result<()> {
        recording.event(&detail::operator(&self.name, self.cycles, Unit::Cycles))?;
        self.kind.iter().try_for_each(|kind| recording.event(&detail::operator_type(kind)))?;
        recording.event(&detail::figure(detail::DOMINANT_PATH, self.dominant_cycles, Unit::Cycles))?;
        for &(label, bytes) in &self.traffic {
            recording.event(&detail::figure(label, bytes, Unit::Bytes))?;
        }
        if self.kernels.is_empty() {
            return Ok(());
        }
        let cycles = |counts: fn(&&Kernel) -> bool| {
            self.kernels.iter().filter(counts).fold(0.0, |sum, kernel| sum + kernel.cycles)
        };
        recording.event(&detail::figure(detail::HVX, cycles(|kernel| kernel.uses_hvx), Unit::Cycles))?;
        recording.event(&detail::figure(detail::HMX, cycles(|kernel| kernel.uses_hmx), Unit::Cycles))?;
        recording.event(&detail::figure(detail::DMA_WAIT, cycles(|kernel| kernel.waits_for_dma), Unit::Cycles))?;
        self.kernels.iter().try_for_each(|kernel| {
            let mut event = detail::nested(2, &kernel.name, detail::KERNEL, Value::Real(kernel.cycles), Unit::Cycles);
            (event.start, event.track) = (Some(kernel.start), Some(kernel.thread));
            recording.event(&event)
        })
    }
}
