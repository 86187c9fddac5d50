//! The vocabularies that every reader speaks: tensors, their samples, and profile events.

mod data_type;
mod event;
mod permutation;
mod samples;
mod soc;
mod tensor;
mod version;

pub use data_type::{DataType, Storage};
pub use event::{Batch, Clock, Event, EventKind, EventSink, Phase, Unit, Value};
pub use permutation::Permutation;
pub use samples::Samples;
pub use soc::Soc;
pub use tensor::{Affine, Role, Shape, TensorInfo};
pub use version::Version;
