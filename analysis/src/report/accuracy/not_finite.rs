//! A tensor's NaNs and infinities, counted in words.

use crate::accuracy::Record;
use crate::text::{counted, grouped};

/// Such as `3 NaNs from the device, of 500 values`. Empty if all values are finite.
pub(super) fn in_full(record: &Record) -> String {
    let [device, reference] = sides(record);
    let device = device.map(|words| format!("{words} from the device"));
    let reference = reference.map(|words| format!("{words} in the reference"));
    let parts: Vec<String> = device.into_iter().chain(reference).collect();
    if parts.is_empty() {
        return String::new();
    }
    format!("{}, of {}", parts.join(", "), counted(values(record) as usize, "value"))
}

/// Such as `3 NaNs`: the device's, or else the reference's.
pub(super) fn in_brief(record: &Record) -> String {
    sides(record).into_iter().flatten().next().unwrap_or_default()
}

fn values(record: &Record) -> u64 {
    record.sums.count.saturating_add(record.sums.non_finite)
}

/// The device's, then the reference's. Only a histogram tells the two kinds apart, as it leaves NaNs out.
fn sides(record: &Record) -> [Option<String>; 2] {
    let nans = |binned: u64| values(record).saturating_sub(binned);
    let histogram = record.histogram.as_deref();
    [
        words(record.sums.non_finite_device, histogram.map(|histogram| nans(histogram.device.total))),
        words(record.sums.non_finite_reference, histogram.map(|histogram| nans(histogram.reference.total))),
    ]
}

fn words(count: u64, nans: Option<u64>) -> Option<String> {
    if count == 0 {
        return None;
    }
    Some(match nans {
        Some(0) => format!("{} infinite", grouped(count)),
        Some(nans) if nans == count => counted(nans as usize, "NaN"),
        Some(nans) if nans < count => {
            format!("{} and {} infinite", counted(nans as usize, "NaN"), grouped(count - nans))
        }
        _ => format!("{} not finite", grouped(count)),
    })
}
