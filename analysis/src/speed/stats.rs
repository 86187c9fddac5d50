//! The figures of a series, and how they read.

use qnnscope_core::model::Unit;
use qnnscope_core::profile::Summary;
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::text::{grouped, significant};

#[derive(Debug, Clone, Copy)]
pub struct Stats(Summary);

impl Stats {
    pub(super) fn of(values: &[f64]) -> Self {
        Self(Summary::of_sorted(&sorted(values)))
    }
}

/// For values that are not negative, whose bits sort as they do, and faster.
pub(super) fn sorted(values: &[f64]) -> Vec<f64> {
    let mut bits: Vec<u64> = values.iter().map(|value| value.abs().to_bits()).collect();
    bits.sort_unstable();
    bits.into_iter().map(f64::from_bits).collect()
}

impl std::ops::Deref for Stats {
    type Target = Summary;

    fn deref(&self) -> &Summary {
        &self.0
    }
}

impl Serialize for Stats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("count", &self.count)?;
        // Sums and extremes of whole numbers stay whole.
        for (key, value) in [("sum", self.sum), ("min", self.min), ("max", self.max)] {
            match value as u64 as f64 == value {
                true => map.serialize_entry(key, &(value as u64))?,
                false => map.serialize_entry(key, &value)?,
            }
        }
        let Summary { mean, stddev, median, p90, p99, .. } = self.0;
        for (key, value) in [("mean", mean), ("stddev", stddev), ("median", median), ("p90", p90), ("p99", p99)] {
            map.serialize_entry(key, &value)?;
        }
        map.end()
    }
}

pub fn unit_name(unit: Unit) -> &'static str {
    match unit {
        Unit::Microseconds => "us",
        Unit::Nanoseconds => "ns",
        Unit::Bytes => "bytes",
        Unit::Cycles => "cycles",
        Unit::Count => "count",
        _ => "other",
    }
}

pub(super) fn serialize_unit<S: Serializer>(unit: &Unit, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(unit_name(*unit))
}

/// `5148` as `5.15 ms`.
pub(super) fn duration(microseconds: f64) -> String {
    match microseconds {
        ..999.5 => format!("{} µs", significant(microseconds, 3)),
        ..999_500.0 => format!("{} ms", significant(microseconds / 1e3, 3)),
        _ => format!("{} s", significant(microseconds / 1e6, 3)),
    }
}

/// A value with its unit, as it reads in a sentence.
pub(super) fn amount(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Microseconds => duration(value),
        Unit::Nanoseconds => duration(value / 1e3),
        _ => format!("{} {}", grouped(value.round() as i128), unit_name(unit)),
    }
}
