//! Sorts the inferences of several recordings into graphs, and turns their rows into columns.

use foldhash::HashMap;
use indexmap::IndexMap;
use qnnscope_core::model::{EventKind, Phase, Unit};

use super::latency;
use crate::error::{Error, Result};
use crate::model::detail;
use crate::model::recording::{Label, Layout, Recorded, Recording};
use crate::text::counted;

/// With fewer runs than this, none is spared for a warm-up unless the user asks.
const FEWEST_FOR_A_WARMUP: usize = 3;

/// One root event, operator or detail of an operator, over the runs after the warm-up.
pub(super) struct Column<'a> {
    pub(super) label: &'a Label,
    /// The column of the operator that it is a detail of.
    pub(super) owner: Option<usize>,
    pub(super) values: Vec<f64>,
}

/// A column's owner, name and unit, and how many of the same came before it in the run.
type ColumnKey<'a> = (Option<usize>, &'a str, Unit, bool, usize);

#[derive(Default)]
pub(super) struct Runs<'a> {
    pub(super) name: Option<&'a str>,
    pub(super) partition: Option<u32>,
    pub(super) spans_partitions: bool,
    pub(super) count: usize,
    pub(super) warmup: usize,
    /// Microseconds, with whether the run is part of the warm-up.
    pub(super) latencies: Vec<(f64, bool)>,
    pub(super) columns: IndexMap<ColumnKey<'a>, Column<'a>, foldhash::fast::RandomState>,
}

/// What tells a graph from another. Names alone do not: ExecuTorch calls every partition `forward`.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Identity<'a> {
    partition: Option<u32>,
    spans_partitions: bool,
    operators: Vec<&'a str>,
}

/// A graph as one file knows it. There the operators' numbers count too, being all that differs
/// between two methods of one model; between files they change with each compile.
type InOneFile<'a> = (Identity<'a>, Option<&'a str>, Vec<Option<u32>>);

pub(super) fn pool(recordings: &[Recording], warmup: Option<usize>) -> Result<Vec<Runs<'_>>> {
    let mut pooled = Vec::<Runs<'_>>::new();
    let mut known = HashMap::<(Identity<'_>, Option<&str>, usize), usize>::default();
    let files: Vec<Vec<_>> = recordings.iter().map(|recording| graphs_of(recording).collect()).collect();
    let names = sole_names(files.iter().flatten().map(|(graph, _)| graph));
    for (recording, graphs) in recordings.iter().zip(files) {
        let mut seen = HashMap::<(Identity<'_>, Option<&str>), usize>::default();
        for ((identity, name, _), batches) in graphs {
            let name = name.or_else(|| *names.get(&identity)?);
            let twins = seen.entry((identity.clone(), name)).and_modify(|twins| *twins += 1).or_default();
            let (partition, spans_partitions) = (identity.partition, identity.spans_partitions);
            let index = *known.entry((identity, name, *twins)).or_insert(pooled.len());
            if index == pooled.len() {
                pooled.push(Runs { name, partition, spans_partitions, ..Runs::default() });
            }
            pooled[index].add(recording, &batches, warmup_of(recording, batches.len(), warmup)?);
        }
    }
    Ok(pooled)
}

/// Each graph's name, unless the files give it several. ONNX Runtime's log names graphs and its CSV
/// does not.
fn sole_names<'a: 'b, 'b>(graphs: impl Iterator<Item = &'b InOneFile<'a>>) -> HashMap<Identity<'a>, Option<&'a str>> {
    let mut names = HashMap::<Identity<'a>, Option<&'a str>>::default();
    for (identity, name, _) in graphs.filter(|(_, name, _)| name.is_some()) {
        names.entry(identity.clone()).and_modify(|sole| *sole = sole.filter(|_| sole == name)).or_insert(*name);
    }
    names
}

fn graphs_of(recording: &Recording) -> impl Iterator<Item = (InOneFile<'_>, Vec<(&Layout, &Recorded)>)> {
    let (mut graphs, mut of_layout) = (IndexMap::<InOneFile<'_>, Vec<_>>::new(), HashMap::default());
    for (layout, batch) in recording.batches().filter(|(layout, _)| layout.phase == Phase::Execute) {
        let graph = *of_layout.entry(batch.layout).or_insert_with(|| {
            let operators = recording.labels(layout).filter_map(Label::operator).filter(|_| !recording.is_one_graph);
            let mut operators: Vec<_> = operators.collect();
            operators.sort_unstable();
            let (operators, numbers) = operators.into_iter().unzip();
            let identity =
                Identity { partition: layout.partition, spans_partitions: layout.spans_partitions, operators };
            let entry = graphs.entry((identity, layout.graph.as_deref(), numbers));
            let graph = entry.index();
            entry.or_default();
            graph
        });
        graphs[graph].push((layout, batch));
    }
    graphs.into_iter()
}

fn warmup_of(recording: &Recording, runs: usize, asked: Option<usize>) -> Result<usize> {
    let recorded = recording.about.as_ref().and_then(|about| about.warmup()).filter(|&warmup| warmup < runs);
    match asked {
        Some(asked) if asked >= runs => Err(Error::file(
            &recording.path,
            format_args!("a graph here has {}, so a warm-up of {asked} leaves none", counted(runs, "run")),
        )
        .next(format_args!("Give --warmup {} or less.", runs - 1))),
        _ => Ok(asked.or(recorded).unwrap_or(usize::from(runs >= FEWEST_FOR_A_WARMUP))),
    }
}

/// Where the values of one layout go.
struct Routes<'a> {
    /// From an event's position to its column.
    columns: Vec<(usize, usize)>,
    latency: Option<(usize, &'a Label)>,
}

impl<'a> Runs<'a> {
    fn add(&mut self, recording: &'a Recording, batches: &[(&'a Layout, &'a Recorded)], warmup: usize) {
        let (mut runs_of, mut routes) = (HashMap::<usize, usize>::default(), HashMap::default());
        batches.iter().for_each(|(_, batch)| *runs_of.entry(batch.layout).or_default() += 1);
        for (run, (layout, batch)) in batches.iter().enumerate() {
            let routes = routes.entry(batch.layout).or_insert_with(|| Routes {
                columns: self.route(recording.labels(layout), runs_of[&batch.layout]),
                latency: latency::event(recording.labels(layout), &batch.values),
            });
            let latency = routes.latency.and_then(|(event, label)| label.microseconds(batch.values[event]));
            self.latencies.extend(latency.map(|latency| (latency, run < warmup)));
            if run >= warmup {
                routes
                    .columns
                    .iter()
                    .for_each(|&(event, column)| self.columns[column].values.push(batch.values[event]));
            }
        }
        self.count += batches.len();
        self.warmup += warmup;
    }

    fn route(&mut self, labels: impl Iterator<Item = &'a Label>, runs: usize) -> Vec<(usize, usize)> {
        let (mut routes, mut repeats) = (Vec::new(), HashMap::default());
        let mut operator: Option<(usize, u8)> = None;
        for (event, label) in
            labels.enumerate().filter(|(_, label)| ![detail::KERNEL, detail::COUNTER].contains(&label.kind))
        {
            operator = operator.filter(|&(_, depth)| label.depth > depth);
            let is_operator = label.kind == EventKind::OPERATOR;
            let owner = operator.filter(|_| !is_operator).map(|(column, _)| column);
            if label.depth > 0 && !is_operator && owner.is_none() {
                continue;
            }
            let name = label.operator().map_or(label.full.as_str(), |(name, _)| name);
            let repeat = repeats.entry((owner, name, is_operator)).and_modify(|repeat| *repeat += 1).or_insert(0);
            let entry = self.columns.entry((owner, name, label.unit, is_operator, *repeat));
            let column = entry.index();
            entry.or_insert(Column { label, owner, values: Vec::new() }).values.reserve(runs);
            routes.push((event, column));
            if is_operator {
                operator = Some((column, label.depth));
            }
        }
        routes
    }
}
