//! One report, many forms. Each answer is worded as a [`Report`], which each form then writes its own way.

pub mod accuracy;
mod answer;
pub mod bench;
mod blocks;
mod cell;
pub mod changes;
pub mod conversion;
mod csv;
pub mod draw;
pub mod drawing;
mod format;
mod html;
mod json;
mod markdown;
mod markup;
pub mod page;
pub mod profile;
pub mod profile_diff;
pub mod reference;
mod speed_json;
mod table;
mod terminal;
pub mod trace;
mod units;
pub mod wording;
mod writing;
mod xlsx;

pub use answer::{Answer, Reportable};
pub use blocks::Report;
pub use cell::{Cell, Tone};
pub use format::{ENDINGS, Format};
pub use json::Real;
pub use table::Table;
