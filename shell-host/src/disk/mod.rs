//! The disk: what the library reads from it, and what commands write to it.

mod reading;
mod scratch;
mod tree;
mod whole_file;

pub(crate) use reading::{disk, map, read_pipe};
pub(crate) use scratch::Scratch;
pub(crate) use tree::ResultTree;
pub(crate) use whole_file::{WholeFile, WholeSet, write_whole};
