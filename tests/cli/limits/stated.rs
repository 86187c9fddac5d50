//! The limits of docs/formats.md, in every format that can break them: taken at the limit, refused past it.

use super::flatbuffer::{one, table, text};
use super::formats::*;
use super::{Bench, TAKE_A_MODEL, TAKE_A_PROFILE};

const SHAPED: &[Format] = &[context_binary, bundle, dlc, pte, tflite, onnx, graph_json, context_info, etrecord];
const PROFILES: &[Format] = &[profile_log, etdump, profile_csv, viewer_text, qhas, optrace, ai_hub, autotvm, capture];
const TAKE_A_TENSOR: &[&str] =
    &["compare FILE FILE", "quantize FILE --to out/codes.npy --dtype u8 --scale 1 --offset 0"];
const TAKE_A_DUMP: &[&str] = &["compare FILE FILE --debug-buffer demo/context.bin"];

#[track_caller]
fn assert_limit(limit: usize, reason: &str, sketch: fn(usize) -> Sketch, formats: &[Format], commands: &[&str]) {
    let bench = Bench::new();
    for format in formats {
        bench.assert_taken(commands, &format(&sketch(limit)));
        bench.assert_refused(commands, &format(&sketch(limit + 1)), reason);
    }
}

#[test]
fn a_name_has_at_most_64_kib() {
    let check =
        |sketch, formats: &[Format], commands| assert_limit(65_536, "passes the limit of 6", sketch, formats, commands);
    let name = |len| Sketch { name: "n".repeat(len), ..Sketch::default() };
    check(name, &[SHAPED, &[operator_trace, encodings]].concat(), TAKE_A_MODEL);
    check(name, PROFILES, TAKE_A_PROFILE);
    let graph = |len| Sketch { graph: "g".repeat(len), ..Sketch::default() };
    check(graph, &[context_binary, dlc, pte, tflite, onnx, context_info, operator_trace], &TAKE_A_MODEL[..1]);
    check(graph, &[profile_log, etdump, viewer_text, qhas, capture], TAKE_A_PROFILE);
    let kind = |len| Sketch { kind: "k".repeat(len), ..Sketch::default() };
    check(kind, &[dlc, pte, tflite, onnx, graph_json, operator_trace, etrecord], &TAKE_A_MODEL[..1]);
    check(kind, &[qhas, optrace], TAKE_A_PROFILE);
}

#[test]
fn a_tensor_has_at_most_16_dimensions() {
    let sketch = |rank| Sketch { dims: [vec![8], vec![1; rank - 1]].concat(), ..Sketch::default() };
    assert_limit(16, "rank", sketch, SHAPED, TAKE_A_MODEL);
    assert_limit(16, "rank", sketch, &[npy], TAKE_A_TENSOR);
    assert_limit(16, "rank", sketch, &[etdump], TAKE_A_DUMP);
}

#[test]
fn events_nest_at_most_64_deep() {
    let log = |sketch: &Sketch| {
        let nested = (1..sketch.copies).fold(table([]), |child, _| table([(0, text("event")), (4, one(child))]));
        profile_log_of(&Sketch::default(), nested)
    };
    let viewer = |sketch: &Sketch| viewer_text(&Sketch { name: "\t".repeat(sketch.copies - 2), ..Sketch::default() });
    assert_limit(64, "nesting", |copies| Sketch { copies, ..Sketch::default() }, &[log, viewer], TAKE_A_PROFILE);
}

#[test]
fn json_nests_at_most_64_deep() {
    /// Adds a key that no reader knows to the outermost object.
    fn nested(file: &[u8], depth: usize) -> Vec<u8> {
        let open = file.trim_ascii_end().strip_suffix(b"}").unwrap();
        [open, format!(r#","[\"[":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1)).as_bytes()].concat()
    }
    let models: [Format; 4] = [graph_json, context_info, operator_trace, encodings];
    let bench = Bench::new();
    for (formats, commands) in [(models, TAKE_A_MODEL), ([qhas, optrace, ai_hub, autotvm], TAKE_A_PROFILE)] {
        for file in formats.map(|format| format(&Sketch::default())) {
            bench.assert_taken(&commands[..1], &nested(&file, 64));
            bench.assert_refused(&commands[..1], &nested(&file, 65), "nesting");
            bench.assert_refused(commands, &nested(&file, 100_000), "nesting");
        }
    }
    bench.assert_refused(TAKE_A_MODEL, &etrecord_of(&nested(br#"{"a": 1}"#, 65)), "nesting");
}

#[track_caller]
fn assert_too_many_operators(command: &str, formats: &[Format], padding: usize) {
    // Without optimisation, most formats take longer than 10 s to reach the limit.
    let bench = Bench { seconds: 120, ..Bench::new() };
    let sketch = Sketch { operators: 1_000_001, ..Sketch::default() };
    for format in formats {
        bench.assert_refused(&[command], &[format(&sketch), vec![0; padding]].concat(), "number of operators");
    }
}

#[test]
fn a_list_has_at_most_a_million_operators() {
    assert_too_many_operators("inspect FILE", &[dlc, tflite], 0);
    assert_too_many_operators("profile FILE", &[profile_log], 0);
}

#[test]
#[ignore = "slow: scripts/checks/large-files runs it"]
fn every_other_model_has_at_most_a_million_operators() {
    // The padding pays for the one table that all of the operators share.
    assert_too_many_operators("inspect FILE", &[pte], 8 << 20);
    assert_too_many_operators("inspect FILE", &[onnx, graph_json, operator_trace, etrecord], 0);
}

#[test]
#[ignore = "slow: scripts/checks/large-files runs it"]
fn every_other_profile_has_at_most_a_million_operators() {
    assert_too_many_operators("profile FILE", PROFILES, 0);
}

#[test]
fn a_huge_shape_is_never_allocated() {
    let bench = Bench::new();
    for dims in [vec![u32::MAX; 16], vec![u32::MAX, u32::MAX], vec![1 << 15, 1 << 15], vec![u32::MAX, 0, u32::MAX]] {
        let sketch = Sketch { name: "conv1".into(), dims, ..Sketch::default() };
        SHAPED.iter().for_each(|format| bench.assert_taken(TAKE_A_MODEL, &format(&sketch)));
        bench.assert_refused(TAKE_A_TENSOR, &npy(&sketch), "do not fit");
        bench.assert_taken(&[&["profile FILE"], TAKE_A_DUMP].concat(), &etdump(&sketch));
    }
}

#[test]
fn a_huge_count_is_never_allocated() {
    const MARK: usize = 0x1234;
    let (bench, sketch) = (Bench::new(), Sketch { operators: MARK, ..Sketch::default() });
    let models: &[Format] = &[context_binary, dlc, pte, tflite];
    for (formats, commands) in [(models, TAKE_A_MODEL), (&[profile_log, etdump], TAKE_A_PROFILE)] {
        for mut file in formats.iter().map(|format| format(&sketch)) {
            let count = memchr::memmem::find(&file, &(MARK as u32).to_le_bytes()).unwrap();
            file[count..count + 4].fill(0xFF);
            bench.assert_refused(commands, &file, "byte");
        }
    }
}

#[test]
fn offsets_may_not_all_point_at_one_table() {
    let wide = Sketch { operators: 5000, copies: 5000, ..Sketch::default() };
    let long = Sketch { operators: 100_000, name: "n".repeat(60_000), kind: "k".repeat(60_000), ..Sketch::default() };
    let (bench, models): (_, &[Format]) = (Bench::new(), &[context_binary, bundle, dlc, pte, tflite]);
    for sketch in [wide, long] {
        for (formats, commands) in
            [(models, TAKE_A_MODEL), (&[profile_log, etdump], TAKE_A_PROFILE), (&[etdump], TAKE_A_DUMP)]
        {
            formats.iter().for_each(|format| bench.assert_refused(commands, &format(&sketch), "the same data"));
        }
    }
}
