use serde_json::json;

use super::chain::{Chain, read_floats, write, write_floats};
use crate::qnnscope;
use crate::support::{assert_contains, read_json};

#[test]
fn the_demo_finds_its_planted_fault_and_says_what_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let text = qnnscope!("demo", folder.path()).stdout();
    assert_contains(
        &text,
        &["Accuracy breaks at conv3", "← starts here", "x86 emulator", "planted fault", "report.html"],
    );
    assert!(folder.path().join("report.html").is_file());

    let result = qnnscope!("report", folder.path()).json();
    assert_eq!((&result["schema"], &result["compare"]["verdict"]["cause"]), (&json!(1), &json!("clipping")));
    assert_eq!(
        (&result["profile"]["source"], &result["profile"]["graphs"][0]["runs"]),
        (&json!("emulator"), &json!(12))
    );
}

#[test]
fn one_row_has_an_operators_cost_and_its_error() {
    let folder = tempfile::tempdir().unwrap();
    qnnscope!("demo", ".", "-o", "rows.csv", "-o", "rows.json").within(&folder).stdout();
    let all = read_json(folder.path().join("rows.json"));
    let named = |list: &serde_json::Value, name: &str| {
        list.as_array().unwrap().iter().find(|item| item["name"] == name).unwrap().clone()
    };
    let mut rows = csv::Reader::from_path(folder.path().join("rows.csv")).unwrap().into_deserialize();
    let row: std::collections::HashMap<String, String> = rows
        .find_map(|row| row.ok().filter(|row: &std::collections::HashMap<String, String>| row["tensor"] == "conv3"))
        .unwrap();
    assert!(row["operator"].starts_with("conv3_Conv"));
    assert_eq!(
        row["mean cycles"].parse().ok(),
        named(&all["profile"]["graphs"][0]["ops"], &row["operator"])["cycles"]["mean"].as_f64()
    );
    assert_eq!(row["SQNR"].parse().ok(), named(&all["compare"]["tensors"], "conv3")["sqnr_db"].as_f64());
}

#[test]
fn files_are_found_by_content_whatever_their_names() {
    let folder = tempfile::tempdir().unwrap();
    qnnscope!("demo", folder.path(), "--no-page").stdout();
    let renames = [
        ("reference", "b"),
        ("device", "a"),
        ("graph.json", "x.txt"),
        ("profile.log", "y.bin"),
        ("context.bin", "z.log"),
    ];
    renames.iter().for_each(|(old, new)| std::fs::rename(folder.path().join(old), folder.path().join(new)).unwrap());
    let result = qnnscope!("report", folder.path()).json();
    assert_eq!(
        (&result["compare"]["verdict"]["culprit"], &result["profile"]["graphs"][0]["runs"]),
        (&json!("conv3"), &json!(12))
    );
}

#[test]
fn of_two_float_trees_the_one_on_a_grid_is_the_devices() {
    let run = Chain::default().run();
    let values = read_floats(run.path("reference/Result_0/one.raw"));
    let rounded: Vec<f32> = values.iter().map(|value| (value * 8.0).round() / 8.0).collect();
    for (exact, coarse) in [("a", "b"), ("b", "a")] {
        let folder = tempfile::tempdir().unwrap();
        write_floats(folder.path().join(exact).join("Result_0/x.raw"), &values);
        write_floats(folder.path().join(coarse).join("Result_0/x.raw"), &rounded);
        let expected = qnnscope!("compare", exact, coarse).within(&folder).json();
        assert_eq!(qnnscope!("report", folder.path()).json()["compare"]["tensors"], expected["tensors"]);
    }
}

#[test]
fn a_damaged_file_is_named_and_the_rest_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    qnnscope!("demo", folder.path(), "--no-page").stdout();
    let binary = folder.path().join("context.bin");
    write(&binary, &std::fs::read(&binary).unwrap()[..5000]);
    let result = qnnscope!("report", folder.path()).json();
    assert_eq!((&result["partial"], &result["compare"]["verdict"]["culprit"]), (&json!(true), &json!("conv3")));
    assert_contains(&result["notes"].to_string(), &["context.bin", "cut off"]);
    assert_contains(&qnnscope!("demo", folder.path()).refusal(), &["context.bin", "would replace"]);
}

#[test]
fn an_empty_folder_is_refused() {
    assert_contains(
        &qnnscope!("report", tempfile::tempdir().unwrap().path()).refusal(),
        &["no profile", "qnnscope demo"],
    );
}

#[test]
fn a_profile_added_to_a_folder_of_debug_is_named_or_else_read() {
    let folder = tempfile::tempdir().unwrap();
    crate::support::copy_folder(&crate::support::project("tests/released/debugged-v1"), folder.path());
    std::fs::copy(crate::support::data("onnxruntime/cnn_a8w8/profile.log"), folder.path().join("phone.log")).unwrap();
    let report = || qnnscope!("report", ".", "--no-page").within(folder.path()).json();
    let beside_its_own = report();
    assert!(beside_its_own["notes"].to_string().contains("Not read: ./phone.log"), "{}", beside_its_own["notes"]);
    assert_eq!(beside_its_own["profile"]["graphs"].as_array().unwrap().len(), 4);

    for partition in 0..4 {
        std::fs::remove_file(folder.path().join(format!("partition_{partition}.qsc"))).unwrap();
    }
    assert_eq!(report()["profile"]["graphs"].as_array().unwrap().len(), 1);
}
