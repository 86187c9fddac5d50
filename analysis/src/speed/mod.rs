//! Where the time goes, and what changed between two profiles. It holds figures, and no sentence.

pub mod bench;
mod cost;
mod critical;
pub mod diff;
mod latency;
mod operator;
mod pool;
mod profile;
pub mod regimes;
pub mod robust;
mod runs;
mod stages;
mod stats;
mod structure;
pub mod thresholds;

pub use self::cost::{GraphCost, TypeCost};
pub use self::latency::{Overhead, Part};
pub use self::operator::{EventCost, OpCost};
pub use self::profile::{Profile, analyse};
pub use self::stages::{Stage, StageEvent};
