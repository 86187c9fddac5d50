//! What can be told from model files alone.

pub(crate) mod audit;
mod diff;
mod loading;
mod memory;
pub(crate) mod shipment;

pub(crate) use diff::diff;
pub(crate) use loading::{Reason, Verdict, will_load};
pub(crate) use memory::Memory;
