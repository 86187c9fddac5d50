//! Times and counts, as the reports on speed name and show them.

use qnnscope_core::model::{Phase, Unit};

use super::cell::Cell;
use crate::text::{grouped, significant};

pub(super) const EMULATOR_CAVEAT: &str = "Times and cycles come from the x86 emulator and say nothing about a phone.";

/// Scripts read these.
pub(super) fn unit_name(unit: Unit) -> &'static str {
    match unit {
        Unit::Microseconds => "us",
        Unit::Nanoseconds => "ns",
        Unit::Bytes => "bytes",
        Unit::Cycles => "cycles",
        Unit::Count => "count",
        _ => "other",
    }
}

/// Scripts read these.
pub(super) fn phase_name(phase: Phase) -> &'static str {
    match phase {
        Phase::Init => "init",
        Phase::Load => "load",
        Phase::Compose => "compose",
        Phase::Finalize => "finalize",
        Phase::Execute => "execute",
        Phase::Deinit => "deinit",
        Phase::Throughput => "throughput",
        _ => "other",
    }
}

/// `5148` as `5.15 ms`. The unit changes where three digits would round to 1,000.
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

/// Cycles go without their unit, which the column's title has.
pub(super) fn cost_cell(value: f64, unit: Unit) -> Cell {
    Cell::Fixed(value, 0, if unit == Unit::Cycles { "" } else { unit_name(unit) })
}
