//! Where the time goes, and what changed between two profiles. It holds figures, and no sentence.

mod analyse;
pub(crate) mod bench;
mod causes;
mod cost;
mod critical;
pub(crate) mod diff;
mod extremes;
mod kernels;
mod latency;
mod names;
mod operator;
mod peers;
mod pool;
mod profile;
pub(crate) mod rates;
pub(crate) mod regimes;
pub mod robust;
mod rollup;
mod runs;
mod stages;
mod stats;
mod structure;
pub(crate) mod thresholds;

pub(crate) use self::analyse::{analyse, measure};
pub(crate) use self::cost::GraphCost;
pub(crate) use self::kernels::KernelCost;
pub(crate) use self::latency::{Overhead, Part};
pub(crate) use self::operator::{EventCost, OpCost};
pub(crate) use self::profile::Profile;
pub(crate) use self::rollup::{Rollups, Total};
pub(crate) use self::stages::{Stage, StageEvent};
pub(crate) use structure::Misfit;
