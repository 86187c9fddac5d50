//! Tensors in files, read by offset into bounded buffers.

mod reader;
mod stored;
mod walk;

pub use reader::{Buffer, Reader};
pub use stored::Stored;
pub use walk::{Walk, walk};
