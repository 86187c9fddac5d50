//! The graph vocabulary: tensors and, where a file has them, operators and source locations.

mod catalog;
mod class;
pub mod composed;
mod encoding;
mod family;
mod id;
mod key;
mod merge;
pub(crate) mod modules;
mod named_list;
pub mod names;
mod op;
mod order;
mod origin;
mod outline;
mod pairing;
mod place;
mod structure;
mod tensor;
#[cfg(test)]
mod tests;

pub(crate) use class::{Bounds, Class};
pub(crate) use encoding::{Encoding, Granularity};
pub(crate) use id::{GraphId, OpId, TensorId};
pub(crate) use key::GraphKey;
pub(crate) use merge::merge;
pub(crate) use op::{Attributes, Op};
pub(crate) use order::Unordered;
pub use origin::Origin;
pub(crate) use outline::{Difference, Outline, Weight};
pub(crate) use place::{OpPlace, TensorPlace};
pub use structure::Graph;
pub(crate) use structure::Level;
pub use tensor::Tensor;
