//! What every file is read into, and every analysis is written against. Nothing here knows a file format.

mod about;
mod container;
mod context;
pub mod detail;
pub mod graph;
pub mod htp_config;
mod kind;
pub mod recording;
pub mod results;
pub mod samples;
pub mod shipment;

pub use about::{About, Temperature};
pub use container::{Dim, Method, Model, Payload, PayloadKind, Port, Step, Work};
pub use context::{Context, ContextGraph};
pub use kind::{Holds, Kind};
