//! Files that break a rule or a limit are refused, with the reason.

use super::build::{Scratch, graph_json, onnx};
use crate::qnnscope;
use crate::support::{assert_contains, data};

#[track_caller]
fn assert_refused(file: impl AsRef<[u8]>, reason: &str) {
    assert_contains(&qnnscope!("inspect", Scratch::new().file("the-model", file)).refusal(), &["the-model", reason]);
}

fn word(file: &[u8], at: usize) -> usize {
    u32::from_le_bytes(*file[at..].first_chunk().unwrap()) as usize
}

#[test]
fn a_graph_must_have_an_order() {
    assert_refused(graph_json(&[], &[("Relu", &["b"], "a"), ("Relu", &["a"], "b")]), "cycle");
    assert_refused(onnx::model(&[onnx::node("Relu", &["a"], "a", &[])]), "cycle");
    assert_refused(onnx::model(&vec![onnx::node("Relu", &["x"], "a", &[]); 2]), "two operators write the tensor a");
}

#[test]
fn sizes_past_a_limit_are_refused() {
    assert_refused(onnx::model(&[onnx::input("x", &["1"; 17])]), "rank");
    assert_refused(onnx::model(&[onnx::input(&"x".repeat(70_000), &[])]), "length of a name");
    assert_refused(graph_json(&[(&"x".repeat(70_000), None)], &[]), "length of a name");
    assert_refused(
        onnx::model(&[onnx::initializer("w", 1, &[4_000_000_000; 3], onnx::field(9, [0; 4]))]),
        "has 4 bytes",
    );
}

#[test]
fn offsets_that_all_point_at_one_table_are_refused() {
    const COUNT: u32 = 20_000;
    // A program whose list of methods, at byte 28, names one empty method over and over.
    let mut words = vec![20, u32::from_le_bytes(*b"ET12"), 0, 8 | 8 << 16, 4 << 16, 8, 4, COUNT];
    words.extend((0..COUNT).map(|index| 4 * (COUNT - index) + 4));
    words.extend([4 | 4 << 16, 4]);
    assert_refused(words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>(), "point at the same data");
}

#[test]
fn zip_members_may_not_overlap() {
    let mut file = std::fs::read(data("executorch/cpu_fallback/etrecord.bin")).unwrap();
    let entries: Vec<usize> =
        (word(&file, file.len() - 6)..file.len()).filter(|&at| file[at..].starts_with(b"PK\x01\x02")).collect();
    file.copy_within(entries[1] + 42..entries[1] + 46, entries[2] + 42);
    assert_refused(file, "overlap");
}

#[test]
fn a_model_reads_nothing_outside_its_folder() {
    let scratch = Scratch::new();
    let outside = scratch.file("outside.bin", std::fs::read(data("onnxruntime/multi_partition/context.bin")).unwrap());
    let mut names = vec!["../outside.bin", "..\\outside.bin", outside.to_str().unwrap()];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, scratch.file("model/empty", "").with_file_name("link.bin")).unwrap();
        names.push("link.bin");
    }
    for name in names {
        for model in [onnx::wrapper(name), onnx::model(&[onnx::initializer("w", 2, &[1], onnx::external(name, "0"))])] {
            assert_contains(
                &qnnscope!("inspect", scratch.file("model/model.onnx", model)).refusal(),
                &["outside its folder"],
            );
        }
    }
    assert_refused(onnx::wrapper("gone.bin"), "gone.bin, is not beside it");
}
