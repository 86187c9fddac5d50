//! The binding to Qualcomm's runtime, through its public C interface. The libraries are loaded at
//! run time, and nothing of the vendor's is needed to build.

mod abi;
mod api;
mod backend;
mod buffer;
pub(crate) mod compose;
mod graph;
mod log;
mod power;
mod profile;

pub(crate) use backend::{Backend, Context};
pub(crate) use graph::Graph;
pub use profile::Profile;
