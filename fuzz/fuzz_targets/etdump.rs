#![no_main]

use qnnscope_fuzz::{accepted, fuzz_target, profile, run, scratch};

fuzz_target!(|bytes: &[u8]| {
    profile("EtDump", bytes);
    if let Some(file) = accepted("EtDump", bytes) {
        // Any bytes will do for the dumped tensors.
        run(&[&"compare", &file, &file, &"--debug-buffer", &scratch("demo/context.bin")]);
    }
});
