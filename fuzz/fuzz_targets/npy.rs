#![no_main]

use qnnscope_fuzz::{accepted, fuzz_target, run, scratch};

fuzz_target!(|bytes: &[u8]| {
    if let Some(file) = accepted("Npy", bytes) {
        run(&[&"compare", &file, &file, &"--metric", &"top1,max_steps"]);
        run(&[&"compare", &scratch("demo/reference/Result_0/pool.raw"), &file, &"-o", &scratch("out.html")]);
    }
});
