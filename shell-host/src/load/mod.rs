//! Files and folders into the vocabularies.

mod bytes;
pub(crate) mod capture;
mod identify;
mod input;
mod json;
pub(crate) mod model;
pub(crate) mod profile;
pub(crate) mod results;
pub(crate) mod run;
pub(crate) mod samples;
pub(crate) mod survey;

pub(crate) use bytes::Bytes;
pub(crate) use identify::{Holds, Kind};
pub(crate) use input::{Input, files_below};
