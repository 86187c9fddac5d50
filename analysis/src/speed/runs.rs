//! The inferences of one graph, with their rows turned into columns.

use foldhash::HashMap;
use indexmap::IndexMap;
use qnnscope_core::model::{EventKind, Unit};

use super::latency;
use crate::model::detail;
use crate::model::graph::GraphKey;
use crate::model::recording::{Label, Layout, Recorded, Recording, Remark};

/// One inference, as its recording has it.
pub(super) type Run<'a> = (&'a Layout, &'a Recorded);

#[derive(Default)]
pub(super) struct Runs<'a> {
    pub(super) key: GraphKey<'a>,
    pub(super) spans_partitions: bool,
    pub(super) is_a_session: bool,
    pub(super) has_only_means: bool,
    pub(super) count: usize,
    pub(super) warmup: usize,
    pub(super) latencies: Vec<Latency>,
    pub(super) columns: IndexMap<ColumnKey<'a>, Column<'a>, foldhash::fast::RandomState>,
}

pub(super) struct Latency {
    pub(super) us: f64,
    pub(super) is_warmup: bool,
}

/// One root event, operator or detail of an operator, over the runs after the warm-up.
pub(super) struct Column<'a> {
    pub(super) label: &'a Label,
    /// The column of the operator that it is a detail of.
    pub(super) owner: Option<usize>,
    pub(super) values: Vec<f64>,
}

/// What makes the events of different runs one column.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct ColumnKey<'a> {
    event: EventName<'a>,
    unit: Unit,
    /// Tells apart the events of one name in one run: 1 for the first.
    occurrence: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct EventName<'a> {
    owner: Option<usize>,
    /// An operator's is without its number.
    name: &'a str,
    is_operator: bool,
}

/// Where the values of one layout go.
struct Routes<'a> {
    /// From an event's position to its column.
    columns: Vec<(usize, usize)>,
    latency: Option<(usize, &'a Label)>,
}

/// The operator whose details are being read.
#[derive(Clone, Copy)]
struct OpenOperator {
    column: usize,
    depth: u8,
}

impl Column<'_> {
    /// Whether it has numbers, and belongs to no operator.
    pub(super) fn is_figure_of_the_run(&self) -> bool {
        let has_numbers = self.label.text.is_none() && !self.values.is_empty();
        has_numbers && self.owner.is_none() && self.label.kind != EventKind::OPERATOR
    }
}

impl<'a> Runs<'a> {
    /// Of the first `warmup` runs, only the latency is kept.
    pub(super) fn add(&mut self, recording: &'a Recording, runs: &[Run<'a>], warmup: usize) {
        let mut runs_of_layout = HashMap::<usize, usize>::default();
        for (_, batch) in runs {
            *runs_of_layout.entry(batch.layout).or_default() += 1;
        }
        let mut routes_of_layout = HashMap::default();
        for (number, (layout, batch)) in runs.iter().enumerate() {
            let routes = routes_of_layout.entry(batch.layout).or_insert_with(|| Routes {
                columns: self.route(recording.labels(layout), runs_of_layout[&batch.layout]),
                latency: latency::event(recording.labels(layout), &batch.values),
            });
            if let Some((position, label)) = routes.latency
                && let Some(us) = label.microseconds(batch.values[position])
            {
                self.latencies.push(Latency { us, is_warmup: number < warmup });
            }
        }
        for alike in runs[warmup..].chunk_by(|(_, a), (_, b)| a.layout == b.layout) {
            let (_, first) = alike[0];
            self.fill_columns(&routes_of_layout[&first.layout], alike);
        }
        self.is_a_session |= recording.remarks.contains(&Remark::WholePartitions);
        self.has_only_means |= recording.remarks.contains(&Remark::OnlyMeans);
        self.count += runs.len();
        self.warmup += warmup;
    }

    /// For runs of one layout.
    fn fill_columns(&mut self, routes: &Routes<'_>, runs: &[Run<'_>]) {
        /// One run at a time would miss the cache at every column.
        const RUNS_AT_ONCE: usize = 16;
        for some in runs.chunks(RUNS_AT_ONCE) {
            for &(position, column) in &routes.columns {
                self.columns[column].values.extend(some.iter().map(|(_, batch)| batch.values[position]));
            }
        }
    }

    /// Finds or adds the column of each event, and makes room in it for `runs` more values.
    fn route(&mut self, labels: impl Iterator<Item = &'a Label>, runs: usize) -> Vec<(usize, usize)> {
        let mut routes = Vec::new();
        let mut occurrences = HashMap::<EventName<'a>, u32>::default();
        let mut open: Option<OpenOperator> = None;
        for (position, label) in labels.enumerate() {
            // Only a trace shows these.
            if label.kind == detail::KERNEL || label.kind == detail::COUNTER {
                continue;
            }
            if open.is_some_and(|operator| label.depth <= operator.depth) {
                open = None;
            }
            let is_operator = label.kind == EventKind::OPERATOR;
            let owner = if is_operator { None } else { open.map(|operator| operator.column) };
            if label.depth > 0 && !is_operator && owner.is_none() {
                continue;
            }

            let event = EventName { owner, name: label.short_name(), is_operator };
            let occurrence = occurrences.entry(event).or_default();
            *occurrence += 1;
            let entry = self.columns.entry(ColumnKey { event, unit: label.unit, occurrence: *occurrence });
            let column = entry.index();
            entry.or_insert(Column { label, owner, values: Vec::new() }).values.reserve(runs);
            routes.push((position, column));
            if is_operator {
                open = Some(OpenOperator { column, depth: label.depth });
            }
        }
        routes
    }
}
