//! Checked views of general container formats. Nothing here knows about QNN.

pub(crate) mod bytes;
pub(crate) mod flatbuffer;
pub(crate) mod flexbuffer;
pub(crate) mod protobuf;
pub(crate) mod zip;
