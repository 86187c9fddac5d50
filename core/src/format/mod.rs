//! One reader for each file format that a device reads or writes.

pub mod input_list;
pub mod model;
pub mod npy;
pub mod profile;
pub mod results;
