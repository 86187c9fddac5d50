use core::fmt;

use crate::model::{Permutation, Samples, Shape};
use crate::quant::Transpose;
use crate::{Error, Result};

/// How the device's elements lie against the reference's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Order {
    /// As the reference's do.
    #[default]
    Same,
    /// With the axes in another order.
    Permuted {
        /// The device's shape.
        shape: Shape,
        /// From the device's axes to the reference's.
        permutation: Permutation,
    },
}

impl Order {
    /// Whether any element is in another place. None is where only axes of length 1 move.
    pub fn moves_elements(&self) -> bool {
        self.effect().is_some()
    }

    /// The reference's shape, where it is not the device's.
    pub fn reference_shape(&self) -> Option<Shape> {
        match self {
            Self::Same => None,
            Self::Permuted { shape, permutation } => permutation.apply(shape),
        }
    }

    /// From the device's order to the reference's; `None` for [`Self::Same`].
    pub fn transpose(&self) -> Result<Option<Transpose>> {
        match self {
            Self::Same => Ok(None),
            Self::Permuted { shape, permutation } => Transpose::with(shape, permutation).map(Some),
        }
    }

    /// A whole device tensor in the reference's order. Where that takes a copy, `scratch` holds it.
    pub fn undo<'a>(&self, device: Samples<'a>, scratch: &'a mut [u8]) -> Result<Samples<'a>> {
        let Some(transpose) = self.transpose()? else { return Ok(device) };
        let need = device.bytes().len();
        let reordered = scratch.get_mut(..need).ok_or(Error::ScratchTooSmall { need })?;
        transpose.apply(device.storage(), device.bytes(), reordered)?;
        Samples::new(reordered, device.data_type(), device.encoding())
    }

    /// Two orders of one tensor that agree in this move its elements alike.
    pub(super) fn effect(&self) -> Option<Permutation> {
        match self {
            Self::Same => None,
            Self::Permuted { shape, permutation } => permutation.effect_on(shape),
        }
    }
}

/// The device's layout: `same`, a name such as `nhwc` or `ncw`, or else such as `transposed[1,0]`.
impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Permuted { permutation, .. } = *self else { return f.write_str("same") };
        let rank = permutation.rank();
        let spatial = match rank {
            3 => "w",
            4 => "hw",
            5 => "dhw",
            _ => return write!(f, "transposed{permutation}"),
        };
        // The permutation leads away from the device's layout, so the names are the other way round.
        if Permutation::to_channels_first(rank) == Ok(permutation) {
            write!(f, "n{spatial}c")
        } else if Permutation::to_channels_last(rank) == Ok(permutation) {
            write!(f, "nc{spatial}")
        } else {
            write!(f, "transposed{permutation}")
        }
    }
}
