//! Why a model on Qualcomm's Hexagon NPU is slow, where it goes wrong, and why it will not load.
//!
//! This is the `qnnscope` program without its command line. It needs a heap and no operating system.
//! Put the files in a [`Workspace`], ask a [question], and read the [`Answer`]: its [findings](Finding) as
//! data, or the text, the JSON and the other [formats](Format) that the program writes.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[doc(hidden)]
pub mod accuracy;
#[doc(hidden)]
pub mod audit;
#[doc(hidden)]
pub mod bytes;
#[doc(hidden)]
pub mod changes;
#[doc(hidden)]
pub mod convert;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod experiment;
#[doc(hidden)]
pub mod finding;
#[doc(hidden)]
pub mod load;
#[doc(hidden)]
pub mod loading;
#[doc(hidden)]
pub mod log;
#[doc(hidden)]
pub mod model;
pub mod question;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod speed;
#[cfg(test)]
mod tests;
#[doc(hidden)]
pub mod text;
mod workspace;

pub use bytes::Bytes;
pub use error::{Error, Result};
pub use finding::{Finding, Fix, Place};
pub use model::graph::Origin;
pub use report::accuracy::pairs::TensorPair;
pub use report::{Answer, Format};
pub use workspace::{Entry, Files, MemoryFiles, Progress, ReadAt, Task, Temporary, Workspace};
