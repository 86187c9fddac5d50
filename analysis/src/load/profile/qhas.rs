//! The HTP analysis summary, `*_qnn_htp_analysis_summary.json`: one inference, kernel by kernel.

use foldhash::{HashMap, HashSet};
use qnnscope_core::model::{Batch, Event, EventKind, EventSink, Phase, Unit, Value};
use serde::Deserialize;

use super::timeline::{Kernel, Node};
use crate::error::{InFile, Result};
use crate::load::Input;
use crate::model::detail;
use crate::model::recording::{Recording, Remark};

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
    let cores = data.htp_overall_summary.data;
    if let Some(first) = cores.first() {
        first.record(recording)?;
    }
    if cores.len() > 1 {
        recording.remarks.push(Remark::OnlyFirstCore);
    }
    let nodes = data.qnn_op_instances_nodes.data;
    record_totals(&nodes, recording)?;

    let types: HashSet<String> = rows_of(data.qnn_op_types).into_iter().map(|row| row.op).collect();
    let mut kernels = kernels_by_node(rows_of(data.htp_op_instances));
    for row in nodes {
        let mut node = row.into_node(&types);
        node.kernels = kernels.remove(&node.name).unwrap_or_default();
        node.record(recording)?;
    }
    recording.end(&Batch::new(Phase::Execute, model_id.as_deref()))
}

fn rows_of<Row>(table: Option<Table<Row>>) -> Vec<Row> {
    table.map_or(Vec::new(), |table| table.data)
}

fn kernels_by_node(rows: Vec<KernelRow>) -> HashMap<String, Vec<Kernel>> {
    let mut kernels = HashMap::<String, Vec<Kernel>>::default();
    for row in rows {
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
    kernels
}

/// The file states no totals, but each row's percentage implies them, even in a table cut short.
fn record_totals(nodes: &[NodeRow], recording: &mut Recording) -> qnnscope_core::Result<()> {
    let on_path = nodes.iter().map(|row| (row.num_dominant_path_cycles_htp_0, row.percent_dominant_path_cycles_htp_0));
    if let Some(total) = implied_total(on_path) {
        recording.event(&Event::new("Dominant path cycles", EventKind::CRITICAL_PATH, total, Unit::Cycles))?;
    }
    if let Some(total) = implied_total(nodes.iter().map(|row| (row.cycles, row.percent_active_cycles))) {
        recording.event(&Event::new("Active cycles", EventKind::OPERATOR_CYCLES, total, Unit::Cycles))?;
    }
    Ok(())
}

/// From each row's cycles and percentage. The largest row's percentage is the least rounded.
fn implied_total(rows: impl Iterator<Item = (f64, Option<f64>)>) -> Option<Value<'static>> {
    let (cycles, percent) = rows.max_by(|(a, _), (b, _)| a.total_cmp(b))?;
    let percent = percent.filter(|&percent| percent > 0.0)?;
    Some(Value::Real((100.0 * cycles / percent).round()))
}

impl Core {
    fn record(&self, recording: &mut Recording) -> qnnscope_core::Result<()> {
        let figures = [
            ("Graph execute time", self.graph_execute_us, Unit::Microseconds),
            ("HTP time", self.time_us, Unit::Microseconds),
            ("Timeline cycles", self.timeline_cycles, Unit::Cycles),
            (detail::DRAM_READ, self.total_dram_read, Unit::Bytes),
            (detail::DRAM_WRITE, self.total_dram_write, Unit::Bytes),
            (detail::VTCM_READ, self.total_vtcm_read, Unit::Bytes),
            (detail::VTCM_WRITE, self.total_vtcm_write, Unit::Bytes),
            ("Peak VTCM", self.peak_vtcm_alloc, Unit::Bytes),
        ];
        for (label, value, unit) in figures {
            if let Some(value) = value {
                recording.event(&detail::root(label, value, unit))?;
            }
        }
        Ok(())
    }
}

/// Version 0.1 gives a node no type, and makes its table of types from the nodes' names without their numbers.
fn type_from_name(name: &str, types: &HashSet<String>) -> Option<String> {
    let words: Vec<&str> = name.split('_').filter(|part| part.parse::<u64>().is_err()).collect();
    types.get(&words.join("_")).cloned()
}

impl NodeRow {
    fn into_node(self, types: &HashSet<String>) -> Node {
        let traffic = [
            (detail::DRAM_READ, self.dram_read),
            (detail::DRAM_WRITE, self.dram_write),
            (detail::VTCM_READ, self.vtcm_read),
            (detail::VTCM_WRITE, self.vtcm_write),
        ];
        Node {
            kind: self.qnn_op_type.or_else(|| type_from_name(&self.qnn_op, types)),
            name: self.qnn_op,
            cycles: self.cycles,
            dominant_cycles: self.num_dominant_path_cycles_htp_0,
            traffic: traffic.into_iter().filter_map(|(label, bytes)| Some((label, bytes?))).collect(),
            kernels: Vec::new(),
        }
    }
}
