//! One report, many forms. A command builds a [`Report`]; each file here writes it one way.

mod csv;
pub(crate) mod draw;
mod file;
mod html;
mod json;
mod markdown;
mod output;
pub(crate) mod page;
mod report;
mod terminal;
pub(crate) mod trace;
mod tree;
mod xlsx;

pub(crate) use file::{WholeFile, WholeSet, write_whole};
pub(crate) use json::Real;
pub(crate) use output::{Format, Output, printed};
pub(crate) use report::{Cell, Report, Table, Tone};
pub(crate) use terminal::{print_error, print_note};
pub(crate) use tree::ResultTree;
