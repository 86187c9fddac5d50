//! `compare`, `report` and `demo`.

pub(crate) mod chain;
mod evidence;
mod exports;
mod files;
mod report;
mod verdict;
