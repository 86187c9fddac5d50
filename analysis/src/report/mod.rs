//! One report, many forms. Each answer is worded as a [`Report`], which each form then writes its own way.

pub mod accuracy;
mod answer;
pub mod bench;
mod blocks;
mod csv;
pub mod draw;
mod format;
mod html;
mod json;
mod markdown;
pub mod page;
pub mod profile;
pub mod profile_diff;
mod speed_json;
mod terminal;
pub mod trace;
mod units;
pub mod wording;
mod xlsx;

pub use answer::{Answer, Reportable};
pub use blocks::{Cell, Report, Table, Tone};
pub use format::{ENDINGS, Format};
pub use json::Real;
