//! The graph vocabulary: tensors and, where a file has them, operators and source locations.

mod catalog;
mod class;
pub mod composed;
mod encoding;
mod family;
mod id;
mod key;
mod merge;
pub mod names;
mod op;
mod order;
mod origin;
mod pairing;
mod place;
mod structure;
mod tensor;
#[cfg(test)]
mod tests;

pub use class::{Bounds, Class};
pub use encoding::{Encoding, Granularity};
pub use id::{GraphId, OpId, TensorId};
pub use key::GraphKey;
pub use merge::merge;
pub use op::{Attributes, Op};
pub use order::Unordered;
pub use origin::Origin;
pub use place::{OpPlace, TensorPlace};
pub use structure::{Graph, Level};
pub use tensor::Tensor;
