//! The HTP analysis summary, `*_qnn_htp_analysis_summary.json`: one inference, kernel by kernel.

use foldhash::{HashMap, HashSet};
use qnnscope_core::model::{Batch, Event, EventKind, EventSink, Phase, Unit, Value};
use serde::Deserialize;

use super::timeline::{Kernel, Node};
use crate::error::{InFile, Result};
use crate::load::Input;
use crate::model::detail;
use crate::model::recording::Recording;

#[derive(Deserialize)]
struct Qhas {
    model_id: Option<String>,
    data: Tables,
}

#[derive(Deserialize)]
struct Tables {
    htp_overall_summary: Table<Core>,
    qnn_op_instances_nodes: Table<NodeRow>,
    qnn_op_types: Option<Table<TypeRow>>,
    htp_op_instances: Option<Table<KernelRow>>,
}

#[derive(Deserialize)]
struct Table<Row> {
    data: Vec<Row>,
}

#[derive(Deserialize)]
struct Core {
    time_us: Option<f64>,
    graph_execute_us: Option<f64>,
    timeline_cycles: Option<f64>,
    total_dram_read: Option<f64>,
    total_dram_write: Option<f64>,
    total_vtcm_read: Option<f64>,
    total_vtcm_write: Option<f64>,
    peak_vtcm_alloc: Option<f64>,
}

#[derive(Deserialize)]
struct NodeRow {
    qnn_op: String,
    qnn_op_type: Option<String>,
    cycles: f64,
    percent_active_cycles: Option<f64>,
    num_dominant_path_cycles_htp_0: f64,
    percent_dominant_path_cycles_htp_0: Option<f64>,
    dram_read: Option<f64>,
    dram_write: Option<f64>,
    vtcm_read: Option<f64>,
    vtcm_write: Option<f64>,
}

#[derive(Deserialize)]
struct TypeRow {
    op: String,
}

#[derive(Deserialize)]
struct KernelRow {
    htp_op: String,
    qnn_op: String,
    tid: u32,
    start_cycle: u64,
    cycles: f64,
    #[serde(default)]
    hvx: bool,
    #[serde(default)]
    hmx: bool,
    #[serde(default)]
    dma_wait: bool,
}

pub(super) fn read(input: &Input, recording: &mut Recording) -> Result<()> {
    record(input.json()?, recording).in_file(&input.path)
}

fn record(Qhas { model_id, data }: Qhas, recording: &mut Recording) -> qnnscope_core::Result<()> {
    let (cores, nodes) = (data.htp_overall_summary.data, data.qnn_op_instances_nodes.data);
    cores.first().into_iter().flat_map(Core::events).try_for_each(|event| recording.event(&event))?;
    if cores.len() > 1 {
        recording
            .remarks
            .push("The model ran on several cores; times, traffic and the path are the first one's.".into());
    }
    totals(&nodes).try_for_each(|event| recording.event(&event))?;
    let types: HashSet<String> = data.qnn_op_types.into_iter().flat_map(|table| table.data).map(|row| row.op).collect();
    let mut kernels = HashMap::<String, Vec<Kernel>>::default();
    for row in data.htp_op_instances.into_iter().flat_map(|table| table.data) {
        kernels.entry(row.qnn_op).or_default().push(Kernel {
            name: row.htp_op,
            thread: row.tid,
            start: row.start_cycle,
            cycles: row.cycles,
            uses_hvx: row.hvx,
            uses_hmx: row.hmx,
            waits_for_dma: row.dma_wait,
        });
    }
    for row in nodes {
        Node { kernels: kernels.remove(&row.qnn_op).unwrap_or_default(), ..row.into_node(&types) }.record(recording)?;
    }
    recording.end(&Batch::new(Phase::Execute, model_id.as_deref()))
}

/// The file states no totals, but each row's percentage implies them, even in a table cut short.
fn totals(nodes: &[NodeRow]) -> impl Iterator<Item = Event<'static>> {
    let implied = |label, kind, part: fn(&NodeRow) -> (f64, Option<f64>)| {
        let (cycles, percent) = nodes.iter().map(part).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let total = (100.0 * cycles / percent.filter(|&percent| percent > 0.0)?).round();
        Some(Event::new(label, kind, Value::Real(total), Unit::Cycles))
    };
    let path = implied("Dominant path cycles", EventKind::CRITICAL_PATH, |row| {
        (row.num_dominant_path_cycles_htp_0, row.percent_dominant_path_cycles_htp_0)
    });
    let work = implied("Active cycles", EventKind::OPERATOR_CYCLES, |row| (row.cycles, row.percent_active_cycles));
    path.into_iter().chain(work)
}

impl Core {
    fn events(&self) -> impl Iterator<Item = Event<'static>> {
        let figures = [
            ("Graph execute time", self.graph_execute_us, Unit::Microseconds),
            ("HTP time", self.time_us, Unit::Microseconds),
            ("Timeline cycles", self.timeline_cycles, Unit::Cycles),
            (detail::DRAM_READ, self.total_dram_read, Unit::Bytes),
            (detail::DRAM_WRITE, self.total_dram_write, Unit::Bytes),
            ("VTCM read", self.total_vtcm_read, Unit::Bytes),
            ("VTCM write", self.total_vtcm_write, Unit::Bytes),
            ("Peak VTCM", self.peak_vtcm_alloc, Unit::Bytes),
        ];
        figures.into_iter().filter_map(|(label, value, unit)| Some(detail::root(label, value?, unit)))
    }
}

impl NodeRow {
    fn into_node(self, types: &HashSet<String>) -> Node {
        let traffic = [
            (detail::DRAM_READ, self.dram_read),
            (detail::DRAM_WRITE, self.dram_write),
            ("VTCM read", self.vtcm_read),
            ("VTCM write", self.vtcm_write),
        ];
        // Version 0.1 gives a node no type, and makes its table of types from the nodes' names.
        let stem = self.qnn_op.split('_').filter(|part| part.parse::<u64>().is_err()).collect::<Vec<_>>().join("_");
        Node {
            kind: self.qnn_op_type.or_else(|| types.get(&stem).cloned()),
            name: self.qnn_op,
            cycles: self.cycles,
            dominant_cycles: self.num_dominant_path_cycles_htp_0,
            traffic: traffic.into_iter().filter_map(|(label, bytes)| Some((label, bytes?))).collect(),
            kernels: Vec::new(),
        }
    }
}
