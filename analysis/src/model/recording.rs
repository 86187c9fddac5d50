//! A profile's events in memory.
//!
//! Runs repeat their labels, so each label and each sequence of them is kept once, and a run is
//! little more than its numbers.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use qnnscope_core::format::profile::Ending;
use qnnscope_core::limits::{MAX_NAME_BYTES, MAX_OPERATORS, at_most};
use qnnscope_core::model::{Batch, Clock, Event, EventKind, EventSink, Phase, Unit, Value};

use super::about::About;
use super::graph::GraphKey;

type Set<T> = IndexSet<T, foldhash::fast::RandomState>;

/// What ran the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Device,
    Emulator,
    Unknown,
}

/// What a reader of the figures must know about the file that they came from.
#[derive(Debug, Clone, PartialEq)]
pub enum Remark {
    /// It has the means over all runs, the cold one included, and no single run.
    OnlyMeans,
    /// The model ran on several cores, and the path is that of the one with this number, which took longest.
    PathOfSlowestCore(u32),
    /// It is ONNX Runtime's profile of a session, which sees a partition as one operator.
    WholePartitions,
    /// AI Hub states the fastest inference, and measures the layers in one.
    AiHubMethod,
    /// So many layers ran on the CPU or the GPU, and have no cycles.
    LayersOffTheNpu(usize),
    /// Its operators are AutoTVM's tasks, each of which may serve several layers.
    RowsAreTuningTasks,
    FailedTrials(usize),
    TasksThatAlwaysFailed(Vec<String>),
}

/// One of the NPU's cores, in one inference.
#[derive(Debug, Clone)]
pub struct Core {
    pub number: u32,
    pub time_us: Option<f64>,
    /// From its first kernel's start to its last one's end.
    pub timeline_cycles: Option<f64>,
    pub dram_read: Option<f64>,
    pub dram_write: Option<f64>,
    /// The operator with the most cycles on its dominant path, and its share of that.
    pub costliest: Option<(String, f64)>,
}

/// Everything about an event but its number and its place in time.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Label {
    /// As the file has it.
    pub full: String,
    /// Its value, where that is a text.
    pub text: Option<String>,
    pub kind: EventKind,
    pub unit: Unit,
    pub depth: u8,
    pub clock: Clock,
    id: Option<u32>,
}

/// A batch without its numbers.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Layout {
    pub phase: Phase,
    pub graph: Option<String>,
    pub partition: Option<u32>,
    pub spans_partitions: bool,
    labels: Vec<usize>,
}

/// The numbers of one batch.
#[derive(Debug, Default)]
pub struct Recorded {
    /// Equal for the batches of one recording that have the same layout.
    pub layout: usize,
    /// One for each label; 0 for a text.
    pub values: Vec<f64>,
    /// In the order of their events.
    pub places: Vec<Place>,
}

/// When, and on which thread, one event of a batch began.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    pub event: usize,
    pub start: u64,
    pub track: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Recording {
    pub path: PathBuf,
    pub partial: bool,
    /// Where the format settles it.
    pub source: Option<Source>,
    pub about: Option<About>,
    pub remarks: Vec<Remark>,
    /// All its runs are of one graph, even those that list no operators.
    pub is_one_graph: bool,
    /// Where it has only means: each event's least value and its greatest, as one run each.
    pub extremes: Vec<Recording>,
    pub cores: Vec<Core>,
    /// The parts of one file share them, until one meets a new label.
    labels: Arc<Set<Label>>,
    /// For each label, the one that last came after it: checking that guess is cheaper than hashing.
    successors: Vec<usize>,
    last_label: usize,
    layouts: Set<Layout>,
    batches: Vec<Recorded>,
    /// The batch that is being read.
    open: Recorded,
    open_labels: Vec<usize>,
}

impl Layout {
    /// No profile names the method that a graph belongs to.
    pub fn graph_key(&self) -> GraphKey<'_> {
        GraphKey { method: None, name: self.graph.as_deref(), partition: self.partition }
    }
}

impl Label {
    fn new(event: &Event<'_>) -> Self {
        let &Event { kind, unit, depth, clock, id, .. } = event;
        Self { full: event.label.to_owned(), text: text(event).map(str::to_owned), kind, unit, depth, clock, id }
    }

    #[inline]
    fn describes(&self, event: &Event<'_>) -> bool {
        self.full == event.label
            && self.kind == event.kind
            && self.unit == event.unit
            && self.depth == event.depth
            && self.clock == event.clock
            && self.id == event.id
            && self.text.as_deref() == text(event)
    }

    /// The name and the number of the operator that it measures.
    pub fn operator(&self) -> Option<(&str, Option<u32>)> {
        let mut event = Event::new(&self.full, self.kind, Value::Integer(0), self.unit);
        event.id = self.id;
        event.operator()
    }

    /// For an operator, its name without its number; otherwise the whole label.
    pub fn short_name(&self) -> &str {
        self.operator().map_or(&self.full, |(name, _)| name)
    }

    /// `value` in microseconds, if it is a time.
    pub fn microseconds(&self, value: f64) -> Option<f64> {
        match self.unit {
            Unit::Microseconds => Some(value),
            Unit::Nanoseconds => Some(value / 1000.0),
            _ => None,
        }
    }
}

fn text<'a>(event: &Event<'a>) -> Option<&'a str> {
    if let Value::Text(text) = event.value { Some(text) } else { None }
}

impl Recording {
    /// In the file's order.
    pub fn batches(&self) -> impl Iterator<Item = (&Layout, &Recorded)> {
        self.batches.iter().map(|batch| (&self.layouts[batch.layout], batch))
    }

    pub fn labels<'a>(&'a self, layout: &'a Layout) -> impl Iterator<Item = &'a Label> + Clone {
        layout.labels.iter().map(|&label| &self.labels[label])
    }

    /// Each once, even those of a batch that was cut off.
    pub(crate) fn all_labels(&self) -> impl Iterator<Item = &Label> {
        self.labels.iter()
    }

    /// Only hardware reports a call across to the NPU, so an HTP run without one was emulated.
    pub fn source(&self) -> Source {
        let has = |kind| self.labels.iter().any(|label| label.kind == kind);
        match self.source {
            Some(source) => source,
            None if has(EventKind::RPC) => Source::Device,
            None if has(EventKind::ACCELERATOR) => Source::Emulator,
            None => Source::Unknown,
        }
    }

    /// An empty recording for a later part of the same file, which need not learn these labels again.
    pub(crate) fn sequel(&self) -> Self {
        let count = self.labels.len();
        let in_the_order_learnt = (1..=count).map(|next| next % count).collect();
        Self { labels: Arc::clone(&self.labels), successors: in_the_order_learnt, ..Self::default() }
    }

    /// Without what only reading needs.
    pub(crate) fn ended(self, ending: Ending) -> Self {
        Self {
            partial: ending == Ending::Cut,
            successors: Vec::new(),
            open: Recorded::default(),
            open_labels: Vec::new(),
            ..self
        }
    }

    /// Adds the batches of the next part of the same file.
    pub fn append(&mut self, later: Self) {
        let labels: Vec<usize> = if Arc::ptr_eq(&self.labels, &later.labels) {
            (0..self.labels.len()).collect()
        } else {
            later.labels.iter().map(|label| self.intern(Cow::Borrowed(label))).collect()
        };
        let mut layouts = Vec::new();
        for mut layout in later.layouts {
            for label in &mut layout.labels {
                *label = labels[*label];
            }
            let (index, _) = self.layouts.insert_full(layout);
            layouts.push(index);
        }
        for batch in later.batches {
            self.batches.push(Recorded { layout: layouts[batch.layout], ..batch });
        }
        self.partial |= later.partial;
    }

    fn intern(&mut self, label: Cow<'_, Label>) -> usize {
        if let Some(index) = self.labels.get_index_of(&*label) {
            return index;
        }
        let (index, _) = Arc::make_mut(&mut self.labels).insert_full(label.into_owned());
        self.successors.resize(self.labels.len(), 0);
        index
    }

    #[cold]
    fn look_up(&mut self, event: &Event<'_>) -> qnnscope_core::Result<usize> {
        at_most(event.label.len().max(text(event).map_or(0, str::len)), MAX_NAME_BYTES, "the length of a name")?;
        let index = self.intern(Cow::Owned(Label::new(event)));
        self.successors[self.last_label] = index;
        Ok(index)
    }
}

impl EventSink for Recording {
    #[inline]
    fn event(&mut self, event: &Event<'_>) -> qnnscope_core::Result<()> {
        self.last_label = match self.successors.get(self.last_label) {
            Some(&guess) if self.labels[guess].describes(event) => guess,
            _ => self.look_up(event)?,
        };
        let value = event.value.number().unwrap_or(0.0);
        if !(0.0..=u64::MAX as f64).contains(&value) {
            return Err(qnnscope_core::Error::Invalid { what: "a time or a count is negative, or beyond all measure" });
        }
        if let Some(start) = event.start {
            self.open.places.push(Place { event: self.open_labels.len(), start, track: event.track });
        }
        self.open_labels.push(self.last_label);
        self.open.values.push(value);
        Ok(())
    }

    fn end(&mut self, batch: &Batch<'_>) -> qnnscope_core::Result<()> {
        let &Batch { phase, partition, spans_partitions, .. } = batch;
        at_most(batch.graph.map_or(0, str::len), MAX_NAME_BYTES, "the length of a name")?;
        let graph = batch.graph.map(str::to_owned);
        // Draining gives each batch a list of just its size, and keeps the open one's room for the next.
        let labels = self.open_labels.drain(..).collect();
        let (layout, is_new) = self.layouts.insert_full(Layout { phase, graph, partition, spans_partitions, labels });
        if is_new {
            let operators = self.labels(&self.layouts[layout]).filter(|label| label.kind == EventKind::OPERATOR);
            at_most(operators.count(), MAX_OPERATORS, "the number of operators")?;
        }
        let values = self.open.values.drain(..).collect();
        let places = self.open.places.drain(..).collect();
        self.batches.push(Recorded { layout, values, places });
        Ok(())
    }
}
