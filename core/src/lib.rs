//! The reading and the arithmetic of qnnscope, for a laptop, a phone or firmware alike.
//!
//! Nothing here allocates or panics. Views borrow the caller's bytes, and tables take the caller's
//! slice and say how much they needed.

#![cfg_attr(not(test), no_std)]
#![deny(unsafe_code)]
#![warn(missing_docs)]

pub mod capture;
pub mod compare;
mod error;
pub mod evidence;
pub mod format;
#[allow(unsafe_code)]
mod kernel;
pub mod layout;
pub mod limits;
pub mod model;
pub mod profile;
pub mod quant;
pub mod run;
mod syntax;

pub use error::{Error, Result};
