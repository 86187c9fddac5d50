//! Proves that no panic is reachable from the core. This program is linked, and never run.
//!
//! Its panic handler calls a function that does not exist, so it links only if the optimiser has
//! removed every path to the handler. It calls each public function of the core with arguments that
//! the optimiser knows nothing about, so a path is removed only if no argument can take it.

#![no_std]
#![no_main]

mod arithmetic;
mod events;
mod models;
mod unknown;
mod vocabulary;

// SAFETY: there is no C start-up code to define this name as well.
#[unsafe(no_mangle)]
extern "C" fn _start() {
    arithmetic::all();
    events::all();
    models::all();
    vocabulary::all();
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn a_panic_is_reachable() -> !;
    }
    a_panic_is_reachable()
}
