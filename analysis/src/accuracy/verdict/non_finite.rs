//! A NaN or an infinity, blamed where it first appears on its side.

use super::{Cause, Finding, Found, Layer, Record};
use crate::text::counted;

pub(super) fn find(layer: Layer<'_>, found: &Found<'_>) -> Option<Finding> {
    let side = |cause| {
        move |record: &Record| {
            if cause == Cause::ReferenceNan { record.sums.non_finite_reference } else { record.sums.non_finite_device }
        }
    };
    let is_new = |&cause: &Cause| {
        let inherited = if layer.link.is_traced() {
            layer.parents().any(|parent| side(cause)(&parent) > 0)
        } else {
            found.has(cause, |_| true)
        };
        side(cause)(&layer) > 0 && !inherited
    };
    let cause = [Cause::ReferenceNan, Cause::DeviceNan].into_iter().find(is_new)?;
    let (count, title) = (counted(side(cause)(&layer) as usize, "value"), layer.title());
    let (whose, advice) = match cause {
        Cause::ReferenceNan => (
            "The reference",
            "The device is not at fault here. Check the float model and its inputs at this layer, then write the reference again.",
        ),
        _ => (
            "The device's output",
            "In fp16 anything beyond 65,504 overflows: scale this layer's input down, or quantize the layer.",
        ),
    };
    let evidence = format!("{whose} has {count} that are NaN or infinite; the figures leave them out.");
    Some(Finding {
        summary: format!("{whose} is not finite at {title}."),
        ..layer.finding(cause, 0.0, evidence, advice.into())
    })
}
