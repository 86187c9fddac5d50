//! `compare`, `report` and `demo`.

mod chain;
mod exports;
mod files;
mod report;
mod verdict;
