//! From PyTorch's conventions to QNN's, as ExecuTorch's QNN backend converts them.

use core::fmt;

use crate::model::{Affine, DataType};
use crate::{Error, Result};

/// QNN's encoding for a scale and a zero point: the offset is the zero point negated.
pub fn encoding(scale: f32, zero_point: i32) -> Result<Affine> {
    super::check_scale(scale)?;
    let offset = zero_point.checked_neg().ok_or(Error::Invalid { what: "the zero point has no 32-bit offset" })?;
    Ok(Affine { scale, offset })
}

/// How QNN holds a range of codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Codes {
    /// The tensor's type.
    pub data_type: DataType,
    /// The width of a `BW_*` encoding, whose codes use only the low bits of their byte.
    pub bit_width: Option<u8>,
}

impl Codes {
    /// For a tensor of the integer type `stored_as`, quantized between `quant_min` and `quant_max`.
    ///
    /// ```
    /// use qnnscope_core::{model::DataType, quant::torch::Codes};
    ///
    /// assert_eq!(Codes::for_range(DataType::I32, 0, 65535, false)?.data_type, DataType::UFIXED16);
    /// assert_eq!(Codes::for_range(DataType::I8, -7, 7, true)?.bit_width, Some(4));
    /// # Ok::<(), qnnscope_core::Error>(())
    /// ```
    pub fn for_range(stored_as: DataType, quant_min: i64, quant_max: i64, per_channel: bool) -> Result<Self> {
        let holds_the_range = |(low, high)| low <= quant_min && quant_min < quant_max && quant_max <= high;
        if !stored_as.code_range().is_some_and(holds_the_range) {
            return Err(Error::Invalid { what: "the range of codes does not fit the data type" });
        }
        let span = quant_max - quant_min;
        let fits_in = |bits: u32| span < 1 << bits;
        let is_unsigned = quant_min >= 0;
        let data_type = if fits_in(8) {
            if is_unsigned { DataType::UFIXED8 } else { DataType::SFIXED8 }
        } else if fits_in(16) {
            if is_unsigned { DataType::UFIXED16 } else { DataType::SFIXED16 }
        } else if stored_as == DataType::U32 {
            DataType::UFIXED32
        } else {
            DataType::SFIXED32
        };
        let bit_width = if stored_as != DataType::I8 || !fits_in(4) {
            None
        } else if !fits_in(2) {
            Some(4)
        } else if per_channel {
            Some(2)
        } else {
            return Err(Error::Invalid { what: "2-bit codes need a scale for each channel" });
        };
        Ok(Self { data_type, bit_width })
    }
}

/// What a tensor is used for, which decides how QNN orders its dimensions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Layout {
    /// The order is kept, as for a linear layer's weight.
    Unchanged,
    /// Channels move from second to last.
    Activation,
    /// OIHW becomes HWIO.
    ConvWeight,
    /// IOHW becomes HWIO.
    TransposedConvWeight,
}

impl Layout {
    /// The permutation to QNN's order, for [`Transpose::new`](super::Transpose::new).
    pub fn to_qnn(self, rank: usize) -> impl Iterator<Item = usize> {
        let (spatial, last): (_, &[usize]) = match self {
            _ if rank < 2 => (0..rank, &[]),
            Self::Unchanged => (0..rank, &[]),
            Self::Activation => (2..rank, &[1]),
            Self::ConvWeight => (2..rank, &[1, 0]),
            Self::TransposedConvWeight => (2..rank, &[0, 1]),
        };
        let batch = (self == Self::Activation && rank >= 2).then_some(0);
        batch.into_iter().chain(spatial).chain(last.iter().copied())
    }

    /// The permutation back to PyTorch's order.
    pub fn to_torch(self, rank: usize) -> impl Iterator<Item = usize> {
        (0..rank).filter_map(move |axis| self.moved_axis(rank, axis))
    }

    /// Where QNN has PyTorch's `axis`; `None` if there is no such axis.
    pub fn moved_axis(self, rank: usize, axis: usize) -> Option<usize> {
        self.to_qnn(rank).position(|source| source == axis)
    }
}

/// Where a graph node meets the application.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Boundary {
    /// Nowhere: it is a constant, or lives inside the graph.
    Inside,
    /// It is an input.
    Input {
        /// Its place among the inputs, which mutable buffers count in.
        id: u32,
        /// Its place among the mutable buffers, if it is one.
        mutable_buffer: Option<u32>,
    },
    /// It is an output.
    Output {
        /// The mutable buffer that it updates, if any.
        mutable_buffer: Option<u32>,
    },
}

/// The name that QNN knows a node's output by, such as `input_0_x@0`.
pub fn tensor_name(node: &str, output: u32, boundary: Boundary) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let mutable_buffer = match boundary {
            Boundary::Inside => None,
            Boundary::Input { id, mutable_buffer } => {
                write!(f, "input_{id}_")?;
                mutable_buffer
            }
            Boundary::Output { mutable_buffer } => {
                f.write_str("output_")?;
                mutable_buffer
            }
        };
        if let Some(buffer) = mutable_buffer {
            write!(f, "mutbuf_{buffer}_")?;
        }
        f.write_str(node)?;
        write!(f, "@{output}")
    })
}
