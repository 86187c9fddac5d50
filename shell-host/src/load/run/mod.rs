//! The files that say what to run, and how.

pub(crate) mod htp_config;
mod input_list;
pub(crate) mod suite;

pub(crate) use input_list::{InputList, tensor_file};
