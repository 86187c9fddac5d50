#![no_main]

use qnnscope_fuzz::{fuzz_target, run, saved, scratch};

fuzz_target!(|bytes: &[u8]| run(&[&"explain", &saved(bytes), &"--model", &scratch("demo/context.bin")]));
