//! The golden answers and the released JSON keys of the commands that need the runtime.
//!
//! To accept a changed answer, run `INSTA_UPDATE=always scripts/tier2 tests`, and read `git diff`.

use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{copy_folder, data, promises, transcript};

const RUNTIME: &[&str] = &["QNN_LIB_DIR"];
/// The emulator's times and cycles are host noise, and so is all that follows from them.
/// A count of 16-bit steps shows the last digits of the reference, which depend on the processor.
const NOISY_KEYS: &[&str] = &[
    "profile",
    "latency_us",
    "burst_medians_us",
    "warnings",
    "sweeps",
    "peak_memory_bytes",
    "temperatures",
    "max_steps",
    "mean_steps",
];
const NOISY_TEXT: &[(&str, &str)] = &[
    (r"(?m)^.* costs the most.*\n(  .*\n)*", "[cost]\n"),
    (r"median [\d.,]+ (s|ms|µs)", "median [time]"),
    (r"peak memory was [\d.,]+ .iB", "peak memory was [size]"),
    (r"[\d,]+ +[\d.]+ % ?[▏▎▍▌▋▊▉█]*", "[cycles]"),
    // A column is as wide as its widest figure.
    (r" {2,}", "  "),
];

fn inputs() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    copy_folder(&data("onnxruntime"), folder.path());
    let suite = "timing = { rounds = 2, warmup = 0, burst_runs = 1, cool_down_seconds = 0 }\n\
                 models = [{ path = 'cnn_w4/model.dlc' }]\nvariants = [{ vtcm_mb = [2, 8] }]";
    std::fs::write(folder.path().join("suite.toml"), suite).unwrap();
    folder
}

fn redact_json(value: &mut Value) {
    match value {
        // ONNX Runtime's floats depend on the processor.
        Value::Number(number) if number.is_f64() => *value = ((number.as_f64().unwrap() * 10.0).round() / 10.0).into(),
        Value::Array(items) => items.iter_mut().for_each(redact_json),
        Value::Object(members) => {
            for (key, member) in members {
                if NOISY_KEYS.contains(&key.as_str()) {
                    *member = "[noise]".into();
                }
                redact_json(member);
            }
        }
        _ => {}
    }
}

fn redact(printed: &str) -> String {
    if let Ok(mut value) = serde_json::from_str(printed) {
        redact_json(&mut value);
        return value.to_string();
    }
    let mut text = printed.to_owned();
    for (pattern, replacement) in NOISY_TEXT {
        text = Regex::new(pattern).unwrap().replace_all(&text, *replacement).into_owned();
    }
    text
}

#[test]
fn the_answers_are_unchanged() {
    let folder = inputs();
    let answers: Vec<String> = transcript::entries(include_str!("runtime.txt"))
        .map(|line| transcript::of_line(folder.path(), line, RUNTIME, redact))
        .collect();
    insta::with_settings!({ snapshot_path => ".", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("runtime", answers.join("\n"));
    });
}

#[test]
fn exit_codes_and_json_keys_are_kept() {
    promises::assert_kept("runtime", inputs().path(), RUNTIME);
}
