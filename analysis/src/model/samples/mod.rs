//! Tensors in files, read by offset into bounded buffers.

mod by_sample;
mod reader;
mod scan;
mod stored;
mod walk;

pub(crate) use by_sample::BySample;
pub(crate) use reader::{Buffer, Reader};
pub(crate) use stored::Member;
pub use stored::Stored;
pub(crate) use walk::{Walk, walk};
