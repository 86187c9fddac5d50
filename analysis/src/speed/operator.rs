//! The cost of one operator, with whatever its profile says about it.

use std::sync::Arc;

use qnnscope_core::model::{EventKind, Unit};
use qnnscope_core::profile::Summary;

use super::kernels::{self, KernelCost};
use super::names;
use super::regimes::Regimes;
use super::runs::Column;
use crate::model::detail;
use crate::model::graph::{Class, OpPlace, Origin, Outline};
use crate::model::recording::Label;

/// More than anyone reads, and few enough to search.
const MOST_OVERLAPS: usize = 20;

/// A figure of a whole run or of one operator, over the runs.
#[derive(Debug, Clone)]
pub struct EventCost {
    pub name: String,
    pub kind: EventKind,
    pub unit: Unit,
    pub stats: Summary,
}

#[derive(Debug)]
pub struct OpCost {
    pub name: String,
    /// The backend's number for it, which changes with each compile.
    pub op_id: Option<u32>,
    /// Its type as the files spell it, to show and to group by.
    pub kind: Option<String>,
    /// Only its name gave that type, and a converter may have made it another.
    pub is_typed_by_name: bool,
    pub(super) class: Class,
    /// Its shapes and types, where a graph has them.
    pub outline: Option<Box<Outline>>,
    pub per_element: Option<PerElement>,
    /// Its cycles take in those of a convolution or a product that was fused into it.
    pub(super) carries_a_product: bool,
    /// Of all operators' work.
    pub share: f64,
    /// Of the critical or dominant path.
    pub path_share: Option<f64>,
    /// The operator that carries its cycles.
    pub fused_into: Option<String>,
    /// In `unit`, which is cycles on the HTP.
    pub cycles: Summary,
    pub unit: Unit,
    pub origin: Option<Arc<Origin>>,
    pub regimes: Option<Box<Regimes>>,
    /// Most profiles have none.
    breakdown: Option<Box<Breakdown>>,
    /// Where the given graphs have it.
    pub graph_op: Option<OpPlace>,
    /// Its place in the run.
    pub(super) position: usize,
    /// Its cost in each run after the warm-up.
    pub(super) values: Vec<f64>,
}

/// What a profile lists below an operator.
#[derive(Debug, Default)]
pub struct Breakdown {
    /// The costliest first.
    pub kernels: Vec<KernelCost>,
    /// The units that it ran on.
    pub resources: Option<String>,
    /// The operators that ran meanwhile.
    pub overlaps: Vec<String>,
    pub details: Vec<EventCost>,
}

static NO_BREAKDOWN: Breakdown =
    Breakdown { kernels: Vec::new(), resources: None, overlaps: Vec::new(), details: Vec::new() };

/// In the order in which they ran. Each column comes with the summary of its values.
pub(super) fn operators<'a>(columns: impl Iterator<Item = (Column<'a>, Summary)>) -> Vec<OpCost> {
    let mut ops = Vec::<OpCost>::new();
    let mut op_of_column = Vec::new();
    for (index, (column, summary)) in columns.enumerate() {
        op_of_column.push(None);
        // Only the warm-up had it.
        if summary.count == 0 {
            continue;
        }
        if let Some((name, op_id)) = column.label.operator() {
            op_of_column[index] = Some(ops.len());
            ops.push(OpCost::new(name, op_id, ops.len(), summary, column.label.unit, column.values));
        } else if let Some(op) = column.owner.and_then(|owner| op_of_column[owner]) {
            ops[op].add_detail(column.label, summary);
        }
    }
    for breakdown in ops.iter_mut().filter_map(|op| op.breakdown.as_mut()) {
        breakdown.kernels.sort_by(|a, b| b.cycles.total_cmp(&a.cycles));
    }
    ops
}

impl EventCost {
    pub(super) fn new(label: &Label, stats: Summary) -> Self {
        Self { name: label.full.clone(), kind: label.kind, unit: label.unit, stats }
    }
}

/// An operator's cycles for each element of its largest tensor.
#[derive(Debug, Clone, Copy)]
pub struct PerElement {
    pub cycles: f64,
    /// The median over the graph's other operators of its type and of about its size. `None` if there is none.
    pub typical: Option<f64>,
}

impl OpCost {
    fn new(name: &str, op_id: Option<u32>, position: usize, cycles: Summary, unit: Unit, values: Vec<f64>) -> Self {
        Self {
            name: if name.is_empty() { format!("OpId_{}", op_id.unwrap_or(0)) } else { name.to_owned() },
            op_id,
            kind: None,
            is_typed_by_name: false,
            class: Class::Other,
            outline: None,
            per_element: None,
            carries_a_product: false,
            share: 0.0,
            path_share: None,
            fused_into: None,
            cycles,
            unit,
            origin: None,
            regimes: None,
            breakdown: None,
            graph_op: None,
            position,
            values,
        }
    }

    pub fn breakdown(&self) -> &Breakdown {
        self.breakdown.as_deref().unwrap_or(&NO_BREAKDOWN)
    }

    fn add_detail(&mut self, label: &Label, summary: Summary) {
        let breakdown = self.breakdown.get_or_insert_default();
        if detail::KERNEL_TOTALS.contains(&label.kind) {
            kernels::add_total(&mut breakdown.kernels, &label.full, label.kind, summary.mean);
            return;
        }
        let Some(text) = &label.text else {
            breakdown.details.push(EventCost::new(label, summary));
            return;
        };
        if label.kind == EventKind::RESOURCES {
            breakdown.resources = if text.is_empty() { None } else { Some(text.clone()) };
        } else if label.full == detail::TYPE {
            self.class = Class::of_type(text);
            self.kind = Some(text.clone());
        } else if breakdown.overlaps.len() < MOST_OVERLAPS && !breakdown.overlaps.contains(&label.full) {
            // Any other text below an operator is labelled with one that ran meanwhile.
            breakdown.overlaps.push(label.full.clone());
        }
    }

    /// Where neither the profile nor a graph gave it one.
    pub(super) fn take_type_from_name(&mut self) {
        if self.kind.is_some() {
            return;
        }
        if self.is_boundary() {
            self.kind = Some(self.name.clone());
        } else if let Some(kind) = names::kind(&self.name) {
            self.class = Class::of_type(&kind);
            self.kind = Some(kind);
            self.is_typed_by_name = true;
        }
    }

    /// The path of its `torch.nn.Module`, from a graph or else from its name.
    pub(super) fn module(&self) -> Option<String> {
        let stated = self.origin.as_ref().map(|origin| origin.module.clone());
        stated.or_else(|| names::module(&self.name)).filter(|module| !module.is_empty())
    }

    /// The part of its cycles that one of its kernels has.
    pub fn share_of(&self, kernel: &KernelCost) -> f64 {
        kernel.cycles / self.cycles.mean.max(f64::MIN_POSITIVE)
    }

    /// Its mean time, where the profile has one.
    pub(super) fn time_us(&self) -> Option<f64> {
        match self.unit {
            Unit::Microseconds => Some(self.cycles.mean),
            Unit::Nanoseconds => Some(self.cycles.mean / 1000.0),
            _ => self.detail(detail::TIME),
        }
    }

    /// Such as the NPU or the CPU, where a framework's profile says. The backend's lists the NPU's own units.
    pub(super) fn compute_unit(&self) -> Option<&str> {
        if self.is_cpu_kernel() {
            Some(detail::ON_CPU)
        } else if self.is_partition() {
            Some(detail::ON_NPU)
        } else {
            self.breakdown().resources.as_deref().filter(|_| self.path_share.is_none())
        }
    }

    /// Whether it is a framework's call to a whole graph.
    pub(super) fn is_partition(&self) -> bool {
        self.name == detail::PARTITION_ROW || self.kind.as_deref() == Some(detail::PARTITION_TYPE)
    }

    /// The mean of the detail of this name.
    pub fn detail(&self, name: &str) -> Option<f64> {
        self.breakdown().details.iter().find(|detail| detail.name == name).map(|detail| detail.stats.mean)
    }

    /// The cycles that it waited, for the scheduler or else for DMA.
    pub fn wait(&self) -> Option<f64> {
        self.scheduler_wait().or(self.detail(detail::DMA_WAIT))
    }

    /// Read and written.
    pub fn dram_bytes(&self) -> Option<f64> {
        Some(self.detail(detail::DRAM_READ)? + self.detail(detail::DRAM_WRITE)?)
    }

    pub(super) fn scheduler_wait(&self) -> Option<f64> {
        self.breakdown().details.iter().find(|detail| detail.kind == EventKind::WAIT).map(|detail| detail.stats.mean)
    }

    /// At the linting level an operator's own cycles and its wait both lie on the critical path.
    pub(super) fn path_cycles(&self) -> Option<f64> {
        self.detail(detail::DOMINANT_PATH).or(self.scheduler_wait().map(|wait| self.cycles.mean + wait))
    }

    /// Its part in the critical path where that is known, and otherwise in the work.
    pub(super) fn ranking_share(&self) -> f64 {
        self.path_share.unwrap_or(self.share)
    }

    /// Whether it is the backend's copying of the graph's inputs or outputs, and no operator of the model.
    pub fn is_boundary(&self) -> bool {
        self.name == detail::INPUT_ROW || self.name == detail::OUTPUT_ROW
    }

    pub(super) fn is_cpu_kernel(&self) -> bool {
        self.name.starts_with(detail::CPU_KERNEL_PREFIX)
    }

    /// Whether it cost nothing in every run.
    pub fn is_free(&self) -> bool {
        self.cycles.max == 0.0
    }

    /// On the HTP, that is why an operator of the model costs nothing.
    pub fn is_fused_or_removed(&self) -> bool {
        self.is_free() && !self.is_boundary()
    }
}
