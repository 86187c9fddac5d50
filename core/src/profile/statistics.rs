//! Folds events into one series for each root event and operator of each graph.
//!
//! A batch says which graph it belongs to only when it ends, and some formats never do. So a graph
//! is known by its labels. Its series lie side by side, closed by one that stands for the batch, and
//! each holds a hash of every label up to its own. An event nearly always continues the graph that
//! the one before it was in; when it does not, the values so far move to the graph that it does
//! continue, or to a new one.

use core::cell::Cell;

use super::histogram::{Bin, Histogram};
use super::summary::{Moments, Summary};
use crate::model::{Batch, Event, EventKind, EventSink, Phase, Unit};
use crate::{Error, Result};

/// Room for one root event or operator of one graph. Each graph, and each other stage, takes one more.
#[derive(Debug, Clone, Copy)]
pub struct Series {
    /// The hash of its graph's labels, up to its own.
    path: u64,
    name: Name,
    role: Role,
    /// The open batch's value.
    pending: f64,
    moments: Moments,
    histogram: Histogram,
}

/// Where a name lies in the text of all names.
#[derive(Debug, Clone, Copy)]
struct Name {
    start: usize,
    end: usize,
}

#[derive(Debug, Clone, Copy)]
enum Role {
    /// `batch` is the series that closes its graph, once one does.
    Event {
        kind: EventKind,
        unit: Unit,
        id: Option<u32>,
        batch: Option<usize>,
    },
    Batch {
        phase: Phase,
        partition: Option<u32>,
        graph: u32,
        runs: u64,
    },
}

impl Series {
    /// To fill an array with.
    pub const EMPTY: Self = Self {
        path: 0,
        name: Name { start: 0, end: 0 },
        role: Role::Event { kind: EventKind::UNKNOWN, unit: Unit::Other, id: None, batch: None },
        pending: 0.0,
        moments: Moments::EMPTY,
        histogram: Histogram::EMPTY,
    };
}

/// The figures of one root event or operator.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Row<'a> {
    /// Its stage, and its graph's name and partition.
    pub batch: Batch<'a>,
    /// Tells graphs apart, as their names may not. Stages other than execution are numbered too.
    pub graph: u32,
    /// The graph's runs, the warm-up included.
    pub runs: u64,
    /// An operator's name, or a root event's label.
    pub name: &'a str,
    /// An operator's number.
    pub id: Option<u32>,
    /// [`EventKind::OPERATOR`] for an operator.
    pub kind: EventKind,
    /// The unit of the figures.
    pub unit: Unit,
    /// Over the runs after the warm-up.
    pub summary: Summary,
}

/// An [`EventSink`] that keeps statistics, however many runs come.
///
/// The bins are shared out evenly among the series. Percentiles are exact while a series has a bin
/// for each run; after that [`Summary::percentile_error`] says how far off they can be.
///
/// ```
/// use qnnscope_core::model::{Batch, Event, EventKind, EventSink, Phase, Unit, Value};
/// use qnnscope_core::profile::{Bin, Series, Statistics};
///
/// let (mut series, mut names, mut bins) = ([Series::EMPTY; 2], [0; 64], [Bin::EMPTY; 2 * 16]);
/// let mut statistics = Statistics::new(&mut series, &mut names, &mut bins)?.with_warmup(1);
/// for cycles in [9000, 410, 400, 420] {
///     let value = Value::Integer(cycles);
///     statistics.event(&Event::new("conv1:OpId_23 (cycles)", EventKind::OPERATOR, value, Unit::Cycles))?;
///     statistics.end(&Batch::new(Phase::Execute, Some("model")))?;
/// }
/// let row = statistics.rows().next().unwrap();
/// assert_eq!((row.name, row.runs, row.summary.median), ("conv1", 4, 410.0));
/// # Ok::<(), qnnscope_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Statistics<'a> {
    series: &'a mut [Series],
    names: &'a mut [u8],
    bins: &'a mut [Bin],
    bins_each: usize,
    warmup: u64,
    graphs: u32,
    /// The series that closed batches have taken.
    used_series: usize,
    /// The bytes of names that they have taken.
    used_names: usize,
    open: OpenBatch,
}

#[derive(Debug, Clone, Copy)]
struct OpenBatch {
    start: usize,
    len: usize,
    path: u64,
    /// Bytes of names that it has added.
    new_names: usize,
}

impl OpenBatch {
    const EMPTY: Self = Self { start: 0, len: 0, path: FNV_OFFSET_BASIS, new_names: 0 };
}

const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;

/// FNV-1a, with a byte that no text holds to end each part.
fn hashed(path: u64, bytes: &[u8]) -> u64 {
    const END_OF_PART: u8 = 0xff;
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
    mix(bytes.iter().copied().fold(path, mix), END_OF_PART)
}

impl<'a> Statistics<'a> {
    /// `names` holds the text of all names. `bins` needs at least two for each series.
    pub fn new(series: &'a mut [Series], names: &'a mut [u8], bins: &'a mut [Bin]) -> Result<Self> {
        let bins_each = bins.len().checked_div(series.len()).unwrap_or(Histogram::FEWEST_BINS);
        if bins_each < Histogram::FEWEST_BINS {
            return Err(Error::ScratchTooSmall { need: series.len() * Histogram::FEWEST_BINS });
        }
        Ok(Self {
            series,
            names,
            bins,
            bins_each,
            warmup: 0,
            graphs: 0,
            used_series: 0,
            used_names: 0,
            open: OpenBatch::EMPTY,
        })
    }

    /// Leaves the first `runs` inferences of each graph out of the figures.
    #[must_use]
    pub fn with_warmup(self, runs: u64) -> Self {
        Self { warmup: runs, ..self }
    }

    /// Forgets the events since the last batch ended, as after a profile that was cut off.
    pub fn discard_open_batch(&mut self) {
        self.open = OpenBatch::EMPTY;
    }

    /// Every series, graph by graph, in the order of their events.
    pub fn rows(&mut self) -> impl Iterator<Item = Row<'_>> {
        for (index, series) in self.series.iter_mut().enumerate().take(self.used_series) {
            series.histogram.settle(share(self.bins, index, self.bins_each));
        }
        let this = &*self;
        (0..this.used_series).filter_map(move |index| this.row(index))
    }

    fn row(&self, index: usize) -> Option<Row<'_>> {
        let name = |series: &Series| str::from_utf8(self.names.get(series.name.start..series.name.end)?).ok();
        let series = self.series.get(index)?;
        let Role::Event { kind, unit, id, batch } = series.role else { return None };
        let closing = self.series.get(batch?)?;
        let Role::Batch { phase, partition, graph, runs } = closing.role else { return None };
        let bins = self.bins.get(index * self.bins_each..)?;
        let batch = Batch { partition, ..Batch::new(phase, name(closing).filter(|name| !name.is_empty())) };
        let summary = series.moments.summary(|rank| series.histogram.bounds(bins, rank));
        Some(Row { batch, graph, runs, name: name(series)?, id, kind, unit, summary })
    }

    /// Extends the open batch by the series that `path` leads to, which is made if it is new.
    fn step(&mut self, path: u64, name: &str, role: Role) -> Result<&mut Series> {
        let OpenBatch { start, len, .. } = self.open;
        let known = self.series.get(..self.used_series).unwrap_or_default();
        let is_new_graph = len > 0 && start == known.len();
        let found = match known.get(start + len) {
            Some(expected) if expected.path == path => Some(start),
            _ if is_new_graph => None,
            _ => known.iter().skip(len).position(|series| series.path == path),
        };
        let target = found.unwrap_or(known.len());
        let full = Error::ScratchTooSmall { need: target + len + 1 };
        if found.is_none() {
            if target + len >= self.series.len() {
                return Err(full);
            }
            let name = self.keep_name(name)?;
            *self.series.get_mut(target + len).ok_or(full)? = Series { path, name, role, ..Series::EMPTY };
        }
        if target != start {
            self.move_open_batch(target, found.is_none());
        }
        self.open = OpenBatch { start: target, len: len + 1, path, ..self.open };
        self.series.get_mut(target + len).ok_or(full)
    }

    fn move_open_batch(&mut self, target: usize, is_new: bool) {
        let series = Cell::from_mut(&mut *self.series).as_slice_of_cells();
        for (from, to) in series.iter().skip(self.open.start).zip(series.iter().skip(target)).take(self.open.len) {
            let Series { path, name, role, pending, .. } = from.get();
            to.set(if is_new {
                Series { path, name, role, pending, ..Series::EMPTY }
            } else {
                Series { pending, ..to.get() }
            });
        }
    }

    fn keep_name(&mut self, name: &str) -> Result<Name> {
        let start = self.used_names + self.open.new_names;
        let need = start + name.len();
        let room = self.names.get_mut(start..need).ok_or(Error::ScratchTooSmall { need })?;
        for (to, from) in room.iter_mut().zip(name.bytes()) {
            *to = from;
        }
        self.open.new_names += name.len();
        Ok(Name { start, end: need })
    }
}

/// One series' share of the bins.
fn share(bins: &mut [Bin], series: usize, each: usize) -> &mut [Bin] {
    bins.get_mut(series * each..(series + 1) * each).unwrap_or_default()
}

impl EventSink for Statistics<'_> {
    /// Texts, and the details below a root event or an operator, are passed over.
    fn event(&mut self, event: &Event<'_>) -> Result<()> {
        let operator = event.operator();
        if event.depth > 0 && operator.is_none() {
            return Ok(());
        }
        let Some(value) = event.value.number() else { return Ok(()) };
        if !(0.0..=f64::MAX).contains(&value) {
            return Err(Error::Invalid { what: "an event's value is negative or not finite" });
        }
        let (name, id) = operator.unwrap_or((event.label, None));
        let path = hashed(hashed(self.open.path, event.label.as_bytes()), &[event.unit as u8]);
        let series = self.step(path, name, Role::Event { kind: event.kind, unit: event.unit, id, batch: None })?;
        // This turns −0 into 0, whose bits sort first.
        series.pending = value.abs();
        Ok(())
    }

    fn end(&mut self, batch: &Batch<'_>) -> Result<()> {
        let Batch { phase, partition, .. } = *batch;
        let name = batch.graph.unwrap_or_default();
        let path = hashed(hashed(self.open.path, name.as_bytes()), &[phase as u8]);
        let path = hashed(path, &partition.unwrap_or(u32::MAX).to_le_bytes());
        let warmup = if phase == Phase::Execute { self.warmup } else { 0 };
        let mut is_warm = false;
        let role = Role::Batch { phase, partition, graph: self.graphs, runs: 0 };
        if let Role::Batch { runs, .. } = &mut self.step(path, name, role)?.role {
            *runs += 1;
            is_warm = *runs > warmup;
        }
        let OpenBatch { start, len, new_names, .. } = core::mem::replace(&mut self.open, OpenBatch::EMPTY);
        if start == self.used_series {
            self.used_series += len;
            self.used_names += new_names;
            self.graphs = self.graphs.saturating_add(1);
        }
        for (index, series) in self.series.iter_mut().enumerate().skip(start).take(len) {
            let Role::Event { batch, .. } = &mut series.role else { continue };
            *batch = Some(start + len - 1);
            if is_warm {
                series.moments.push(series.pending);
                series.histogram.push(share(self.bins, index, self.bins_each), series.pending);
            }
        }
        Ok(())
    }
}
