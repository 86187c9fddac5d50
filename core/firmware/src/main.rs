//! The core on a Cortex-M4, without a heap. From a real run in flash, this inspects the context
//! binary, streams the profile into statistics, and compares each layer with its reference. It logs
//! the figures through `defmt`, and sends a capture for `qnnscope` through the serial port.

#![no_std]
#![no_main]

mod board;
mod compare;
mod inspect;
mod profile;
mod samples;

use qnnscope_core::Result;
use qnnscope_core::capture::{Writer, key};
use qnnscope_core::format::model::context_binary::ContextBinary;

use crate::board::Serial;
use crate::samples::Files;

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut MEMORY: profile::Memory = profile::Memory::new();

    let outcome = run(MEMORY).inspect_err(|error| defmt::error!("failed: {}", error));
    defmt::info!("stack peak_bytes={=usize}", board::peak_stack_bytes());
    board::exit(outcome.is_ok())
}

fn run(memory: &mut profile::Memory) -> Result<()> {
    let files = Files::open()?;
    let binary = ContextBinary::parse(files.named("context.bin")?)?;
    inspect::log(&binary);

    let mut capture = Writer::new(Serial::open())?;
    // The stored profile was recorded on the x86 emulator. Live events are `key::DEVICE_SOURCE`.
    capture.note(key::SOURCE, key::EMULATOR_SOURCE)?;
    profile::stream(files.named("profile.log")?, memory, &mut capture)?;
    for graph in binary.graphs() {
        for tensor in graph.outputs() {
            compare::score(&tensor, &files, &mut capture)?;
        }
    }
    capture.finish()?;
    Ok(())
}
