#![no_main]

use qnnscope_fuzz::{fuzz_target, htp_config, saved};

fuzz_target!(|bytes: &[u8]| htp_config(&saved(bytes)));
