//! The C API of qnnscope. `include/qnnscope.h` is generated from these sources, and starts with the
//! rules that hold for every function. The safety comments call those "the header's rules".

#![no_std]
// Each function's contract is its C documentation.
#![allow(clippy::missing_safety_doc)]

// Only std can build for a profile that unwinds.
#[cfg(any(feature = "qnn", panic = "unwind"))]
extern crate std;

pub mod capture;
pub mod compare;
pub mod error;
pub mod inspect;
pub mod memory;
pub mod quant;
pub mod sink;
pub mod statistics;

/// The library's version, such as `0.1.0`.
#[unsafe(no_mangle)]
pub extern "C" fn qnnscope_version() -> *const core::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Rust asks for a handler, but nothing reaches it: the library links without `abort`.
#[cfg(not(any(feature = "qnn", panic = "unwind")))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
