/// An index into the loaded graphs.
pub type GraphId = usize;
/// An index into a graph's tensors.
pub type TensorId = usize;
/// An index into a graph's operators.
pub type OpId = usize;
