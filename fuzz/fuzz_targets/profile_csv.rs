#![no_main]

use qnnscope_core::format::profile::csv;
use qnnscope_core::model::{Batch, Event, EventSink};
use qnnscope_fuzz::{fuzz_target, profile};

struct Discard;

impl EventSink for Discard {
    fn event(&mut self, _: &Event<'_>) -> qnnscope_core::Result<()> {
        Ok(())
    }

    fn end(&mut self, _: &Batch<'_>) -> qnnscope_core::Result<()> {
        Ok(())
    }
}

fuzz_target!(|bytes: &[u8]| {
    // Firmware streams the file through a small buffer, which the host never does.
    let _ = csv::read_from(bytes, &mut [0; 512], &mut Discard);
    profile("ProfileCsv", bytes);
});
