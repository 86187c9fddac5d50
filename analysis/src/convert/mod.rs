//! Quantizes one tensor of any size, or turns its codes back into floats.

mod conversion;
mod scheme;
mod stated;
mod turns;

pub use conversion::Direction;
pub(crate) use conversion::{Conversion, Converted};
pub(crate) use scheme::Scheme;
pub use stated::Stated;
