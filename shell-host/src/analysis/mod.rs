//! Answers worked out from the vocabularies. Nothing here knows a file format.

pub(crate) mod accuracy;
pub(crate) mod log;
pub(crate) mod model;
pub(crate) mod speed;
