//! The root cause in a failing log.
//!
//! One fault prints a dozen errors whose codes change on the way up, and healthy runs print errors
//! too. So messages are ranked by how much they say, and neither by severity nor by coming last.

mod codes;
mod diagnosis;
mod messages;
mod scan;
mod sign;
mod signs;
#[cfg(test)]
mod tests;
mod with_model;

pub(crate) use diagnosis::Diagnosis;
pub use diagnosis::diagnose;
pub(crate) use with_model::stated_target;
