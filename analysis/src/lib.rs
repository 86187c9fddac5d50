//! Why a model on Qualcomm's Hexagon NPU is slow, where it goes wrong, and why it will not load.
//!
//! This is the `qnnscope` program without its command line. It needs a heap and no operating system.
//! Put the files in a [`Workspace`], ask a [question], and read the [`Answer`]: its [`Outcome`] and its
//! [findings](Finding) as data, or the text, the JSON and the other [formats](Format) that the program writes.

#![forbid(unsafe_code)]
// What only the shells use is unused without their feature. All that is then left to export must be documented.
#![cfg_attr(not(feature = "internal"), allow(dead_code, unreachable_pub, unused_imports), deny(missing_docs))]

mod accuracy;
mod audit;
mod bytes;
mod changes;
mod convert;
mod error;
mod experiment;
mod finding;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod internal;
mod lists;
mod load;
mod loading;
mod log;
mod model;
pub mod question;
mod report;
mod speed;
#[cfg(test)]
mod tests;
mod text;
mod workspace;

pub use bytes::Bytes;
pub use error::{Error, Result};
pub use finding::{Finding, Fix, Place};
pub use model::graph::Origin;
/// The types of some fields of the questions, such as a chip or a metric.
pub use qnnscope_core;
pub use report::accuracy::pairs::TensorPair;
pub use report::{Answer, Format, Outcome};
pub use workspace::{Entry, Files, MemoryFiles, Progress, ReadAt, Task, Temporary, Workspace};
