/// An index into the loaded graphs.
pub(crate) type GraphId = usize;
/// An index into a graph's tensors.
pub(crate) type TensorId = usize;
/// An index into a graph's operators.
pub(crate) type OpId = usize;
