//! A device's tensor that is saved twice, as floats and as its own type. One file may be left from an older run.

use qnnscope_core::compare::{Metric, Sums};
use qnnscope_core::layout::Order;

use super::pair::Sample;
use super::passes;
use crate::error::{Error, Result};
use crate::model::results::Series;
use crate::model::samples::{Stored, Walk};

/// Two runs differ all over a tensor, so a few pieces of it tell.
const PIECES_READ: usize = 3;
/// An fp16 copy of floats is about this far from them, at worst.
const FLOAT_RELATIVE_ERROR: f64 = 1e-3;

/// Fails unless each float file holds the values of its sample's native file.
pub(super) fn check(floats: &Series, samples: &[Sample]) -> Result<()> {
    for sample in samples {
        let Some(twin) = floats.samples.get(sample.number) else { continue };
        let twin = twin.as_ref().map_err(Error::clone)?;
        let walk = Walk::new(twin, &sample.device, &Order::Same)?;
        if !agree(&passes::sums(&walk, walk.sample(PIECES_READ))?, &sample.device) {
            let what =
                format!("{} is the same tensor of the same sample, and they disagree", sample.device.path.display());
            return Err(Error::file(&twin.path, what).next("One is from another run: keep the newer."));
        }
    }
    Ok(())
}

fn agree(sums: &Sums, native: &Stored) -> bool {
    if sums.non_finite_reference != sums.non_finite_device {
        return false;
    }
    match native.encoding {
        // An input's floats were not rounded yet, and are up to half a step from its codes.
        Some(encoding) => sums.metric(Metric::Mse).sqrt() <= f64::from(encoding.scale) / 2.0,
        None => sums.error_squared <= FLOAT_RELATIVE_ERROR.powi(2) * sums.reference_squared,
    }
}
