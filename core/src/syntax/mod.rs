//! Checked views of general container formats. Nothing here knows about QNN.

pub(crate) mod bytes;
pub(crate) mod flatbuffer;
