//! The answer to `compare`, `report`, `demo` and `debug`: a comparison, a profile, or both.

mod answer;
mod examined;
mod json;
mod nodes;
mod overrides;
mod page;
pub mod pairs;
mod rows;
mod sentences;
mod table;

pub use answer::AccuracyAnswer;
pub use examined::{Examined, Form, Note, SWAPPED_SIDES};
