//! The disk: what the library reads from it, and what commands write to it.

mod debug_folder;
mod reading;
mod runs;
mod scratch;
mod tree;
mod whole_file;

pub(crate) use debug_folder::DebugFolder;
pub(crate) use reading::{disk, map, read_pipe};
pub(crate) use runs::{RunFolders, save_sample};
pub(crate) use scratch::Scratch;
pub(crate) use tree::ResultTree;
pub(crate) use whole_file::{WholeFile, WholeSet, write_whole};
