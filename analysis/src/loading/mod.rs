//! Whether a model, or a folder about to ship, will load.

mod memory;
mod shipment;
mod verdict;
mod will_load;

pub use memory::Memory;
pub use shipment::{Assessment, assess};
pub use verdict::Verdict;
pub use will_load::{Target, is_fp16_spec, vtcm_excess, will_load};
