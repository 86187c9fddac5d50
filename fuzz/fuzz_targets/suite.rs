#![no_main]

use qnnscope_fuzz::{fuzz_target, saved, suite};

fuzz_target!(|bytes: &[u8]| suite(&saved(bytes)));
