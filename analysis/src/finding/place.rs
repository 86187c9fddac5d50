use std::path::PathBuf;

use crate::model::graph::Origin;

/// Where a finding is. What is not known, or does not apply, is `None`.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Place {
    /// The file that has the fault, where several were read.
    pub file: Option<PathBuf>,
    /// The line of a log, counted from 1.
    pub line: Option<usize>,
    /// The graph's name.
    pub graph: Option<String>,
    /// The operator's name.
    pub operator: Option<String>,
    /// The tensor's name.
    pub tensor: Option<String>,
    /// Where the operator comes from in the user's source code.
    pub origin: Option<Origin>,
    /// The cell of a benchmark: its model, its variant and its device.
    pub cell: Option<String>,
}
