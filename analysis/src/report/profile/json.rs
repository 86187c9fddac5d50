//! A profile as JSON. Each object is written straight from the figures, as there may be 100,000 operators.

use indexmap::IndexMap;
use qnnscope_core::profile::Summary;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::remarks;
use super::tables::if_known;
use crate::finding::speed::Whole;
use crate::finding::{Evidence, Finding};
use crate::model::recording::Core;
use crate::report::origin::OriginJson;
use crate::report::units::{phase_name, unit_name};
use crate::speed::regimes::Regimes;
use crate::speed::{EventCost, GraphCost, KernelCost, OpCost, Overhead, Part, Profile, Stage, StageEvent, Total};

impl Serialize for Profile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("source", &self.source)?;
        if self.partial {
            object.serialize_entry("partial", &true)?;
        }
        let findings: Vec<FindingJson<'_>> = self.findings.iter().filter_map(FindingJson::new).collect();
        object.serialize_entry("findings", &findings)?;
        if let Some(share) = &self.npu_share {
            object.serialize_entry("npu_share", share)?;
        }
        object.serialize_entry("graphs", &self.graphs)?;
        object.serialize_entry("methods", &self.methods)?;
        object.serialize_entry("load_us", &self.load_us)?;
        object.serialize_entry("compile_us", &self.compile_us)?;
        object.serialize_entry("stages", &self.stages)?;
        object.serialize_entry("remarks", &remarks::sentences(&self.remarks))?;
        if !self.cores.is_empty() {
            object.serialize_entry("cores", &self.cores)?;
        }
        if !self.captures.is_empty() {
            object.serialize_entry("captures", &self.captures)?;
        }
        object.end()
    }
}

impl Serialize for GraphCost {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("name", &self.name)?;
        object.serialize_entry("partition", &self.partition)?;
        object.serialize_entry("runs", &self.runs)?;
        object.serialize_entry("warmup", &self.warmup)?;
        object.serialize_entry("unit", unit_name(self.unit))?;
        object.serialize_entry("latency_us", &self.latency_us.as_ref().map(Stats))?;
        object.serialize_entry("cold_us", &self.cold_us)?;
        object.serialize_entry("regimes", &self.regimes)?;
        object.serialize_entry("overhead", &self.overhead)?;
        object.serialize_entry("events", &self.events)?;
        object.serialize_entry("ops", &self.ops)?;
        object.serialize_entry("types", &Totals("type", &self.rollups.types))?;
        object.serialize_entry("modules", &Totals("name", &self.rollups.modules))?;
        object.serialize_entry("blocks", &Totals("name", &self.rollups.blocks))?;
        object.serialize_entry("latencies_us", &self.latencies_us)?;
        object.end()
    }
}

impl Serialize for OpCost {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("name", &self.name)?;
        object.serialize_entry("op_id", &self.op_id)?;
        object.serialize_entry("type", &self.kind)?;
        object.serialize_entry("share", &self.share)?;
        if let Some(path_share) = &self.path_share {
            object.serialize_entry("path_share", path_share)?;
        }
        object.serialize_entry("fused_into", &self.fused_into)?;
        object.serialize_entry("cycles", &Stats(&self.cycles))?;
        object.serialize_entry("unit", unit_name(self.unit))?;
        object.serialize_entry("origin", &self.origin.as_deref().map(OriginJson::new))?;
        if self.is_typed_by_name {
            object.serialize_entry("typed_by_name", &true)?;
        }
        if let Some(outline) = &self.outline {
            object.serialize_entry("shape", &outline.shape[..])?;
            object.serialize_entry("macs", &outline.macs)?;
            object.serialize_entry("bytes", &outline.bytes)?;
        }
        if let Some(per_element) = &self.per_element {
            object.serialize_entry("per_element", &per_element.cycles)?;
            object.serialize_entry("typical_per_element", &per_element.typical)?;
        }
        let breakdown = self.breakdown();
        if !breakdown.kernels.is_empty() {
            let kernel = |kernel| KernelJson::new(self, kernel);
            object.serialize_entry("kernels", &breakdown.kernels.iter().map(kernel).collect::<Vec<_>>())?;
        }
        if let Some(regimes) = &self.regimes {
            object.serialize_entry("regimes", regimes)?;
        }
        if let Some(resources) = &breakdown.resources {
            object.serialize_entry("resources", resources)?;
        }
        if !breakdown.overlaps.is_empty() {
            object.serialize_entry("overlaps", &breakdown.overlaps)?;
        }
        if !breakdown.details.is_empty() {
            object.serialize_entry("details", &breakdown.details)?;
        }
        object.end()
    }
}

#[derive(serde::Serialize)]
struct KernelJson<'a> {
    name: &'a str,
    share: f64,
    cycles: f64,
    path_cycles: f64,
}

impl<'a> KernelJson<'a> {
    fn new(op: &OpCost, kernel: &'a KernelCost) -> Self {
        Self { name: &kernel.name, share: op.share_of(kernel), cycles: kernel.cycles, path_cycles: kernel.path_cycles }
    }
}

#[derive(serde::Serialize)]
struct FindingJson<'a> {
    check: &'static str,
    ops: &'a [String],
    share: f64,
    share_of: &'static str,
    reason: String,
    fix: String,
    numbers: IndexMap<&'static str, f64>,
}

impl<'a> FindingJson<'a> {
    fn new(finding: &'a Finding) -> Option<Self> {
        let Evidence::Speed(evidence) = &finding.evidence else { return None };
        Some(Self {
            check: finding.cause(),
            ops: &evidence.ops,
            share: evidence.share,
            share_of: match evidence.whole {
                Whole::Cycles => "cycles",
                Whole::CriticalPath => "critical_path",
                Whole::Time => "latency",
                Whole::OperatorTime => "operator_time",
            },
            reason: finding.to_string(),
            fix: finding.advice(),
            numbers: finding.numbers().into_iter().collect(),
        })
    }
}

impl Serialize for Core {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("core", &self.number)?;
        object.serialize_entry("time_us", &self.time_us)?;
        object.serialize_entry("timeline_cycles", &self.timeline_cycles)?;
        object.serialize_entry("dram_read", &self.dram_read)?;
        object.serialize_entry("dram_write", &self.dram_write)?;
        object.serialize_entry("costliest", &self.costliest.as_ref().map(|(name, _)| name))?;
        object.serialize_entry("costliest_path_share", &self.costliest.as_ref().map(|(_, share)| share))?;
        object.end()
    }
}

/// With the key that their names stand under.
struct Totals<'a>(&'static str, &'a [Total]);

struct KeyedTotal<'a>(&'static str, &'a Total);

impl Serialize for Totals<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Self(key, totals) = self;
        serializer.collect_seq(totals.iter().map(|total| KeyedTotal(key, total)))
    }
}

impl Serialize for KeyedTotal<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Self(key, total) = self;
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry(key, &total.name)?;
        if let Some(repeats) = &total.repeats {
            object.serialize_entry("repeats", repeats)?;
        }
        object.serialize_entry("ops", &total.ops)?;
        object.serialize_entry("cycles", &total.cycles)?;
        object.serialize_entry("statistic", "mean")?;
        object.serialize_entry("share", &total.share)?;
        if let Some(path_share) = &total.path_share {
            object.serialize_entry("path_share", path_share)?;
        }
        object.end()
    }
}

impl Serialize for EventCost {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("name", &self.name)?;
        object.serialize_entry("unit", unit_name(self.unit))?;
        object.serialize_entry("stats", &Stats(&self.stats))?;
        object.end()
    }
}

impl Serialize for Overhead {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let part = match self.part {
            Part::Caller => "caller",
            Part::QnnOnCpu => "qnn_cpu",
            Part::Rpc => "rpc",
            Part::QnnOnNpu => "qnn_npu",
            Part::Waiting => "waiting",
            Part::Compute => "compute",
        };
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("part", part)?;
        object.serialize_entry("us", &self.us)?;
        object.serialize_entry("share", &self.share)?;
        object.end()
    }
}

impl Serialize for Regimes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("fast", &self.fast)?;
        object.serialize_entry("slow", &self.slow)?;
        object.serialize_entry("fast_runs", &self.fast_runs)?;
        object.serialize_entry("slow_runs", &self.slow_runs)?;
        object.end()
    }
}

impl Serialize for Stage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("phase", phase_name(self.phase))?;
        object.serialize_entry("graph", &self.graph)?;
        object.serialize_entry("events", &self.events)?;
        object.end()
    }
}

impl Serialize for StageEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("name", &self.name)?;
        object.serialize_entry("depth", &self.depth)?;
        object.serialize_entry("unit", unit_name(self.unit))?;
        object.serialize_entry("value", &self.value)?;
        object.end()
    }
}

struct Stats<'a>(&'a Summary);

impl Serialize for Stats<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(summary) = self;
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("count", &summary.count)?;
        object.serialize_entry("sum", &WholeIfExact(summary.sum))?;
        object.serialize_entry("min", &WholeIfExact(summary.min))?;
        object.serialize_entry("max", &WholeIfExact(summary.max))?;
        object.serialize_entry("mean", &summary.mean)?;
        object.serialize_entry("stddev", &if_known(summary, summary.stddev))?;
        object.serialize_entry("median", &if_known(summary, summary.median))?;
        object.serialize_entry("p90", &if_known(summary, summary.p90))?;
        object.serialize_entry("p99", &if_known(summary, summary.p99))?;
        object.end()
    }
}

/// Sums and extremes of whole numbers stay whole.
struct WholeIfExact(f64);

impl Serialize for WholeIfExact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.0 as u64;
        if whole as f64 == self.0 { serializer.serialize_u64(whole) } else { serializer.serialize_f64(self.0) }
    }
}
