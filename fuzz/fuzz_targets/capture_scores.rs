#![no_main]

use qnnscope_fuzz::{fuzz_target, run, saved, scratch};

fuzz_target!(|bytes: &[u8]| {
    let file = saved(bytes);
    match bytes.len() % 2 {
        0 => run(&[&"compare", &file, &"-o", &scratch("out.json")]),
        _ => run(&[&"compare", &file, &"--graph", &scratch("demo/graph.json"), &"-o", &scratch("out.html")]),
    }
});
