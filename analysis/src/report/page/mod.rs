//! A run as one HTML file that needs no network: the verdict, and what to explore it with.

mod content;
mod html;

pub(crate) use content::{Histograms, Latency, Page, Row, Verdict};
pub(crate) use html::write;

pub(crate) use super::draw::{Colouring, Status};
