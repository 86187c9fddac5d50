//! Whether a model, or a folder about to ship, will load.

mod memory;
pub mod shipment;
pub mod will_load;

pub use memory::Memory;
pub use will_load::{Reason, Verdict, will_load};
