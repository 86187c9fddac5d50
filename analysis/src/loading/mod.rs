//! Whether a model, or a folder about to ship, will load.

mod genie;
mod libraries;
pub(crate) mod llm;
mod memory;
mod shipment;
mod verdict;
mod will_load;

pub(crate) use llm::Outline;
pub(crate) use memory::Memory;
pub(crate) use shipment::{Assessment, assess};
pub(crate) use verdict::Verdict;
pub use will_load::FIRST_HTP_ARCH;
pub(crate) use will_load::{Target, is_fp16_spec, vtcm_excess, will_load};
