//! Two model files side by side.

mod models;
mod overrides;

use crate::error::Result;
use crate::model::graph::{Encoding, Tensor};
use crate::model::{Kind, Model};
use crate::report::Report;

/// The report, and whether it shows a difference. An encodings file may stand on either side.
pub fn diff(base: &Model, new: &Model) -> Result<(Report<'static>, bool)> {
    Ok(match (base.kind == Kind::Encodings, new.kind == Kind::Encodings) {
        (true, false) => overrides::report(base, new),
        (false, true) => overrides::report(new, base),
        _ => models::report(base, new),
    })
}

/// Each channel's or block's step, and its lowest value in steps. Unlike an offset, that is the
/// same for a signed type and for the unsigned grid that AIMET writes.
fn grids(tensor: &Tensor) -> Vec<(f32, i64)> {
    let is_signed = tensor.data_type.and_then(|data_type| data_type.code_range()).is_some_and(|(lowest, _)| lowest < 0);
    let lowest_code = if is_signed { -(1i64 << (tensor.encoding.bits().unwrap_or(1).clamp(1, 32) - 1)) } else { 0 };
    tensor.encoding.affines().iter().map(|affine| (affine.scale, lowest_code + i64::from(affine.offset))).collect()
}

/// How two tensors' encodings differ, as each reads; `None` if they agree or a file lacks its
/// scales. `tolerance` is a share of a scale.
fn encoding_change(base: &Tensor, new: &Tensor, tolerance: f32) -> Option<(String, String)> {
    let shown = |tensor: &Tensor, more: String| match (tensor.data_type, &tensor.encoding) {
        (Some(data_type), Encoding::None) => data_type.to_string(),
        (None, Encoding::None) => "not quantized".to_owned(),
        (_, encoding @ Encoding::PerTensor { bits, .. }) => format!("{bits}-bit, {encoding}"),
        (_, encoding) => format!("{encoding}{more}"),
    };
    let (ours, theirs) = (grids(base), grids(new));
    match (&base.encoding, &new.encoding) {
        (Encoding::Unknown(_), other) | (other, Encoding::Unknown(_)) if *other != Encoding::None => None,
        (Encoding::Lpbq { multipliers: a, .. }, Encoding::Lpbq { multipliers: b, .. }) if a != b => {
            Some((shown(base, String::new()), shown(new, ", other multipliers".into())))
        }
        (a, b)
            if a.bits() != b.bits()
                || ours.len() != theirs.len()
                || (*a == Encoding::None) != (*b == Encoding::None) =>
        {
            Some((shown(base, String::new()), shown(new, String::new())))
        }
        _ => {
            let alike = |a: f32, b: f32| a.to_bits() == b.to_bits() || (a - b).abs() <= tolerance * a.abs();
            let first = ours.iter().zip(&theirs).position(|(a, b)| !alike(a.0, b.0) || a.1 != b.1)?;
            let one = |tensor: &Tensor| {
                let encoding = Encoding::PerTensor { affine: tensor.encoding.affines()[first], bits: 0 };
                shown(tensor, format!("; number {first} has {encoding}"))
            };
            Some((one(base), one(new)))
        }
    }
}
