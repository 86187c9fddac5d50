//! Statistics for each operator, in fixed memory.

use core::ffi::c_void;

use qnnscope_core::profile::{self, Bin, Series};

use crate::error::{Error, Status, report};
use crate::memory::{Arena, Growing, Text, required, room_for};
use crate::sink::{Fed, PHASES, Phase, Receiver, Sink, UNITS, Unit};

/// The figures of each root event and operator, over any number of runs.
pub struct Statistics(Fed<profile::Statistics<'static>>);

const _: () = assert!(core::mem::offset_of!(Statistics, 0) == 0);

impl Receiver for profile::Statistics<'_> {
    fn abandon_batch(&mut self) {
        self.discard_open_batch();
    }
}

/// What statistics have room for.
#[repr(C)]
pub struct StatisticsConfig {
    pub size: u32,
    /// One for each operator of each graph, and about 16 more for each graph and stage.
    pub series: u32,
    /// The text of all their names.
    pub name_bytes: u32,
    /// At least 2. Percentiles are exact up to this many runs, and after that come with a bound on their error.
    pub bins_per_series: u32,
    /// The first inferences of each graph to leave out of the figures.
    pub warmup_runs: u32,
}

// SAFETY: it holds only numbers.
unsafe impl Growing for StatisticsConfig {}

impl StatisticsConfig {
    fn bins(&self) -> usize {
        (self.series as usize).saturating_mul(self.bins_per_series as usize)
    }

    fn memory_size(&self) -> usize {
        room_for::<Statistics>(1)
            .saturating_add(room_for::<Series>(self.series as usize))
            .saturating_add(room_for::<u8>(self.name_bytes as usize))
            .saturating_add(room_for::<Bin>(self.bins()))
    }
}

/// The figures of one root event or operator. A later release may add fields at the end.
#[repr(C)]
pub struct Row {
    /// An operator's name, or a root event's label. It points into the statistics' memory.
    pub name: Text,
    pub graph_name: Text,
    /// Tells graphs apart, as their names may not.
    pub graph: u32,
    pub phase: Phase,
    /// A `QnnProfile_EventType_t`: 404 for an operator.
    pub kind: u32,
    pub unit: Unit,
    /// The runs after the warm-up, which the figures cover.
    pub count: u64,
    pub sum: f64,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    /// The sample standard deviation.
    pub stddev: f64,
    pub median: f64,
    pub p90: f64,
    pub p99: f64,
    /// The most by which a percentile can be off; 0 where they are exact.
    pub percentile_error: f64,
}

impl From<profile::Row<'_>> for Row {
    fn from(profile::Row { name, batch, graph, kind, unit, summary, .. }: profile::Row<'_>) -> Self {
        Self {
            name: name.into(),
            graph_name: batch.graph.unwrap_or_default().into(),
            graph,
            phase: PHASES.iter().find(|&&(_, known)| known == batch.phase).map_or(Phase::Other, |&(code, _)| code),
            kind: kind.0,
            unit: UNITS.iter().find(|&&(_, known)| known == unit).map_or(Unit::Other, |&(code, _)| code),
            count: summary.count,
            sum: summary.sum,
            min: summary.min,
            max: summary.max,
            mean: summary.mean,
            stddev: summary.stddev,
            median: summary.median,
            p90: summary.p90,
            p99: summary.p99,
            percentile_error: summary.percentile_error,
        }
    }
}

/// The memory that such statistics need, or 0 for a config that cannot be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_statistics_size(config: *const StatisticsConfig) -> usize {
    // SAFETY: the header's rules.
    unsafe { StatisticsConfig::read(config) }.map_or(0, |config| config.memory_size())
}

/// Starts statistics. Doing so again in the same memory starts them afresh.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_statistics_init(
    memory: *mut c_void,
    memory_size: usize,
    config: *const StatisticsConfig,
    statistics: Option<&mut *mut Statistics>,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        // SAFETY: the header's rules.
        let config = unsafe { StatisticsConfig::read(config)? };
        if config.bins_per_series < 2 {
            return Err(qnnscope_core::Error::Invalid { what: "`bins_per_series` must be at least 2" });
        }
        // SAFETY: the header's rules.
        let mut arena = unsafe { Arena::new(memory, memory_size, config.memory_size())? };
        let series = arena.fill(config.series as usize, Series::EMPTY)?;
        let names = arena.fill(config.name_bytes as usize, 0)?;
        let bins = arena.fill(config.bins(), Bin::EMPTY)?;
        let receiver = profile::Statistics::new(series, names, bins)?.with_warmup(config.warmup_runs.into());
        *required(statistics)? = arena.place(Statistics(Fed::new(receiver)))?;
        Ok(())
    })
}

/// The sink that feeds these statistics. When it fails, as for lack of room, the open batch is dropped.
#[unsafe(no_mangle)]
pub extern "C" fn qnnscope_statistics_sink(statistics: *mut Statistics) -> *mut Sink {
    statistics.cast()
}

/// Visits every row, graph by graph, in the order of their events. More events may follow afterwards.
#[unsafe(no_mangle)]
pub extern "C" fn qnnscope_statistics_rows(
    statistics: Option<&mut Statistics>,
    on_row: Option<extern "C" fn(user: *mut c_void, row: &Row)>,
    user: *mut c_void,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        let visit = required(on_row)?;
        for row in required(statistics)?.0.receiver.rows() {
            visit(user, &row.into());
        }
        Ok(())
    })
}
