//! Quantizes one tensor of any size, or turns its codes back into floats.

mod conversion;
mod scheme;
mod stated;
mod turns;

pub use conversion::{Conversion, Converted, Direction};
pub use scheme::Scheme;
pub use stated::Stated;
