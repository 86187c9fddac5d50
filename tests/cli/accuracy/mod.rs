//! `compare`, `report` and `demo`.

pub(crate) mod chain;
mod exports;
mod files;
mod report;
mod verdict;
