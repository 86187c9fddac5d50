//! Statistics for each operator, in memory that the caller gives.

mod histogram;
mod statistics;
mod summary;

pub use histogram::Bin;
pub use statistics::{Row, Series, Statistics};
pub use summary::Summary;
