#![no_main]

use qnnscope_core::format::input_list::InputList;
use qnnscope_fuzz::{fuzz_target, input_list, saved};

fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let list = InputList::new(&text);
    std::hint::black_box(list.outputs().count() + list.lines().flat_map(|line| line.entries()).count());
    // The host looks for each path, so it gets only the lists that stay in the scratch folder.
    if !text.contains(['/', '\\']) {
        input_list(&saved(bytes));
    }
});
