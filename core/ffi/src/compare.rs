//! Comparing a device tensor with its reference, a chunk at a time.

use core::ffi::{c_char, c_void};

use qnnscope_core::Error::Invalid;
use qnnscope_core::Result;
use qnnscope_core::capture::Score;
use qnnscope_core::compare::{Metric, Sums};
use qnnscope_core::evidence::{Evidence, Grid};
use qnnscope_core::model::Shape;

use crate::error::{Error, Status, report};
use crate::memory::{Arena, required, room_for, string};
use crate::quant::{Format, Stored};

/// The running comparison of one tensor with its reference.
pub struct Comparison {
    reference: Stored,
    device: Stored,
    sums: Sums,
    evidence: Evidence,
}

impl Comparison {
    /// What has been added must be whole samples of this shape.
    pub(crate) fn score<'a>(&self, name: &'a str, shape: Shape) -> Result<Score<'a>> {
        let added = self.sums.count.saturating_add(self.sums.non_finite);
        let each = shape.elements().unwrap_or(0);
        let samples = added.checked_div(each).unwrap_or(0);
        if samples == 0 || samples * each != added {
            return Err(Invalid { what: "the elements compared are not whole samples of this shape" });
        }
        let mut score = Score::new(name, self.device.data_type, shape, self.sums, self.evidence);
        score.samples = samples;
        score.encoding = self.device.encoding;
        Ok(score)
    }
}

/// The memory that a comparison needs.
#[unsafe(no_mangle)]
pub extern "C" fn qnnscope_comparison_size() -> usize {
    room_for::<Comparison>(1)
}

/// Starts a comparison. The formats are copied. Each has at most one encoding: dequantize other tensors first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_comparison_init(
    memory: *mut c_void,
    memory_size: usize,
    reference: *const Format,
    device: *const Format,
    comparison: Option<&mut *mut Comparison>,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        // SAFETY: the header's rules.
        let (reference, reference_channels) = unsafe { Stored::read(reference)? };
        // SAFETY: the header's rules.
        let (device, device_channels) = unsafe { Stored::read(device)? };
        if reference_channels.is_some() || device_channels.is_some() {
            return Err(Invalid { what: "a tensor with several encodings must be dequantized before it is compared" });
        }
        let evidence = Evidence::new(device.encoding.and_then(|encoding| Grid::new(device.data_type, encoding)), None);
        // SAFETY: the header's rules.
        let mut arena = unsafe { Arena::new(memory, memory_size, qnnscope_comparison_size())? };
        *required(comparison)? = arena.place(Comparison { reference, device, sums: Sums::default(), evidence })?;
        Ok(())
    })
}

/// Takes in `count` elements of each side, which must have one layout. Chunks may have any size and alignment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_comparison_add(
    comparison: Option<&mut Comparison>,
    reference: *const c_void,
    device: *const c_void,
    count: usize,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        let this = required(comparison)?;
        // SAFETY: the header's rules.
        let reference = unsafe { this.reference.samples(reference, count)? };
        // SAFETY: likewise.
        let device = unsafe { this.device.samples(device, count)? };
        this.sums.add(reference, device)?;
        this.evidence.add(reference, device, &mut [], 1, 0)
    })
}

/// Takes in another comparison of the same tensor, such as another thread's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_comparison_merge(
    comparison: *mut Comparison,
    other: *const Comparison,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        if core::ptr::eq(comparison, other) {
            return Err(Invalid { what: "a comparison cannot take in itself" });
        }
        // SAFETY: the header's rules, and the two are not the same.
        let this = unsafe { required(comparison.as_mut())? };
        // SAFETY: likewise.
        let other = unsafe { required(other.as_ref())? };
        if (this.device.data_type, this.device.encoding) != (other.device.data_type, other.device.encoding) {
            return Err(Invalid { what: "the two comparisons have different device formats" });
        }
        this.sums.merge(&other.sums);
        this.evidence.merge(&other.evidence);
        Ok(())
    })
}

/// Scores all that has been added. `name` is `sqnr_db`, `cosine`, `mse`, `mae`, `max_abs`, `non_finite`, `psnr_db`,
/// `psnr_range_db`, `psnr_signed_db`, `relative_mse`, `l1`, `l2` or `relative_l2`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_comparison_metric(
    comparison: Option<&Comparison>,
    name: *const c_char,
    value: Option<&mut f64>,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        // SAFETY: the header's rules.
        let metric = Metric::from_name(unsafe { string(name)? }).filter(|metric| !metric.needs_details());
        let metric = metric.ok_or(Invalid { what: "no metric of this name comes from a single pass" })?;
        *required(value)? = required(comparison)?.sums.metric(metric);
        Ok(())
    })
}
