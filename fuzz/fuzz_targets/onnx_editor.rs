#![no_main]

use std::path::Path;

use qnnscope_fuzz::{edit_onnx, fuzz_target, plan_fix, saved};

fuzz_target!(|bytes: &[u8]| {
    let file = saved(bytes);
    drop(edit_onnx(&file));
    let sound = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/replay"));
    let list = sound.join("input_list.txt");
    drop(plan_fix(&file, &sound.join("quantized.onnx"), &list));
    drop(plan_fix(&sound.join("float.onnx"), &file, &list));
});
