//! One pass over a profiling log, into statistics and a capture at once.

use heapless::Vec;
use qnnscope_core::format::profile::{Ending, log};
use qnnscope_core::model::{Batch, Event, EventKind, EventSink, Phase};
use qnnscope_core::profile::{Bin, Row, Series, Statistics};
use qnnscope_core::{Error, Result};

const SERIES: usize = 40;
/// Percentiles are exact up to this many runs, and come with a bound on their error after that.
const BINS_EACH: usize = 16;
const WARMUP_RUNS: u64 = 1;

/// Too large for the stack, so it is a static. It starts as all zeros, and so takes no flash.
pub struct Memory {
    /// One inference of the log.
    chunk: [u8; 3072],
    names: [u8; 1024],
    series: Vec<Series, SERIES>,
    bins: [Bin; SERIES * BINS_EACH],
}

impl Memory {
    pub const fn new() -> Self {
        Self { chunk: [0; _], names: [0; _], series: Vec::new(), bins: [Bin::EMPTY; _] }
    }
}

/// `source` could as well be a serial port or a file on an SD card.
#[inline(never)]
pub fn stream(source: impl embedded_io::Read, memory: &mut Memory, capture: &mut impl EventSink) -> Result<()> {
    let Memory { chunk, names, series, bins } = memory;
    series.resize(SERIES, Series::EMPTY).map_err(|_| Error::ScratchTooSmall { need: SERIES })?;
    let mut statistics = Statistics::new(series, names, bins)?.with_warmup(WARMUP_RUNS);
    if log::read_from(source, chunk, &mut Both(&mut statistics, capture))? == Ending::Cut {
        defmt::warn!("the profile is cut off");
    }
    for row in statistics.rows() {
        if row.batch.phase == Phase::Execute {
            log_row(&row);
        }
    }
    Ok(())
}

fn log_row(&Row { name, kind, summary, .. }: &Row<'_>) {
    defmt::info!(
        "{=str} {=str}: count={=u64} min={=f64} max={=f64} mean={=f64} stddev={=f64} median={=f64} p90={=f64}",
        if kind == EventKind::OPERATOR { "operator" } else { "event" },
        name,
        summary.count,
        summary.min,
        summary.max,
        summary.mean,
        summary.stddev,
        summary.median,
        summary.p90,
    );
}

struct Both<'a, A, B>(&'a mut A, &'a mut B);

impl<A: EventSink, B: EventSink> EventSink for Both<'_, A, B> {
    fn event(&mut self, event: &Event<'_>) -> Result<()> {
        self.0.event(event)?;
        self.1.event(event)
    }

    fn end(&mut self, batch: &Batch<'_>) -> Result<()> {
        self.0.end(batch)?;
        self.1.end(batch)
    }
}
