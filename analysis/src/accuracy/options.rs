use qnnscope_core::compare::{Metric, Tolerance};

use super::typing::Stated;
use crate::workspace::Watcher;

/// Only `stated` and `simulated` bear on the verdict.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub stated: Stated,
    /// Take the reference for a quantized simulation, whatever it looks like.
    pub simulated: bool,
    /// Those wanted beyond the default ones.
    pub metrics: Vec<Metric>,
    pub tolerance: Option<Tolerance>,
    pub histograms: bool,
    pub watcher: Watcher,
}
