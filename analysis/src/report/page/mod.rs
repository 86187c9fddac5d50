//! An answer as one HTML file that needs no network. A run gets the [`explorer`], and any other report a
//! [`plain`] page. Users' text reaches them in two ways only: escaped, or as JSON that the script shows as text.

mod content;
pub(super) mod explorer;
mod frame;
pub(super) mod plain;
mod sections;

pub(super) use content::{Histograms, NotCompared, Page, Row};

pub(super) use super::draw::Status;
