use super::DataType;
use crate::limits::MAX_RANK;
use crate::{Error, Result};

/// A scale and an offset: `real = (stored + offset) * scale`.
///
/// QNN's offset is **minus** the zero point of ONNX and PyTorch. Mixing the two up shifts every
/// value by twice the zero point and raises no error.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Affine {
    /// The distance between neighbouring codes.
    pub scale: f32,
    /// Added to the stored code before scaling.
    pub offset: i32,
}

impl Affine {
    /// The lowest and highest real value that `data_type` can hold under this encoding.
    pub fn real_range(self, data_type: DataType) -> Option<(f64, f64)> {
        let real = |code: i64| (code + i64::from(self.offset)) as f64 * f64::from(self.scale);
        data_type.code_range().map(|(low, high)| (real(low), real(high)))
    }
}

/// What a tensor is to its graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Role {
    /// Written by the application.
    Input,
    /// Read by the application.
    Output,
    /// Both written and read by the application.
    State,
    /// Lives inside the graph.
    #[default]
    Intermediate,
    /// A weight or another constant.
    Constant,
}

impl Role {
    /// From QNN's tensor type code.
    pub const fn from_code(code: u32) -> Self {
        match code {
            0 => Self::Input,
            1 => Self::Output,
            2 => Self::State,
            4 => Self::Constant,
            _ => Self::Intermediate,
        }
    }
}

/// A tensor's dimensions, outermost first. It dereferences to a slice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Shape {
    dims: [u32; MAX_RANK],
    rank: u8,
}

impl Shape {
    /// Fails above [`MAX_RANK`] dimensions.
    pub fn new(dims: impl IntoIterator<Item = u32>) -> Result<Self> {
        let mut shape = Self::default();
        for dim in dims {
            shape.push(dim)?;
        }
        Ok(shape)
    }

    /// Adds an innermost dimension.
    pub(crate) fn push(&mut self, dim: u32) -> Result<()> {
        let Some(slot) = self.dims.get_mut(usize::from(self.rank)) else {
            return Err(Error::TooLarge { what: "the rank of a tensor", limit: MAX_RANK });
        };
        *slot = dim;
        self.rank += 1;
        Ok(())
    }

    /// The number of elements; `None` if it overflows.
    pub fn elements(&self) -> Option<u64> {
        self.iter().try_fold(1u64, |product, &dim| product.checked_mul(dim.into()))
    }
}

impl core::ops::Deref for Shape {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        self.dims.get(..usize::from(self.rank)).unwrap_or_default()
    }
}

impl core::fmt::Display for Shape {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        let Some((first, rest)) = self.split_first() else { return f.write_str("scalar") };
        write!(f, "{first}")?;
        rest.iter().try_for_each(|dim| write!(f, "×{dim}"))
    }
}

/// An input or an output of a compiled graph.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct TensorInfo<'a> {
    /// The id by which the runtime knows it.
    pub id: u32,
    /// Its name.
    pub name: &'a str,
    /// Input, output or both.
    pub role: Role,
    /// Its element type.
    pub data_type: DataType,
    /// Its dimensions; for a dynamic one, the largest allowed.
    pub shape: Shape,
    /// Bit `i` is set where dimension `i` may change between runs.
    pub dynamic_dims: u16,
    /// Its encoding, where it is fixed-point with one scale.
    pub encoding: Option<Affine>,
}
