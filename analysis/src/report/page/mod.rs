//! A run as one HTML file that needs no network: the verdict, and what to explore it with.

mod content;
mod html;

pub use content::{Histograms, Latency, Page, Row, Verdict};
pub use html::write;

pub use super::draw::{Colouring, Status};
