//! The forms that tensors come in, and the ways that they fail to pair.

use serde_json::json;

use super::chain::{Chain, read_floats, to_channels_last, write, write_floats};
use crate::qnnscope;
use crate::support::{assert_contains, assert_near, data};

#[test]
fn two_files_give_the_worked_figures() {
    let folder = tempfile::tempdir().unwrap();
    write_floats(folder.path().join("r.raw"), &[-4.0, -1.0, 0.0, 2.0]);
    write_floats(folder.path().join("t.raw"), &[-3.5, -1.0, 0.25, 1.75]);
    write(folder.path().join("codes.raw"), [2, 12, 17, 23]);
    let of_codes = ["codes.raw", "--dtype", "u8", "--scale", "0.25"];
    for device in [
        vec!["t.raw"],
        [&of_codes[..], &["--offset", "-16"]].concat(),
        [&of_codes[..], &["--zero-point", "16"]].concat(),
    ] {
        let mut command = qnnscope!("compare", "--metric", "psnr_db,top1", "r.raw").within(&folder);
        command.0.args(device);
        let tensor = &command.json()["tensors"][0];
        // Σe² = 0.375 and Σr² = 21, over 4 values with a peak of 4.
        let expected = [
            ("sqnr_db", 17.48188),
            ("cosine", 0.997634),
            ("mse", 0.09375),
            ("mae", 0.25),
            ("max_abs", 0.5),
            ("psnr_db", 22.3215),
            ("top1", 1.0),
        ];
        expected.into_iter().for_each(|(key, value)| assert_near(&tensor[key], value, 1e-4));
    }
    assert_eq!(qnnscope!("compare", "r.raw", "r.raw").within(&folder).json()["tensors"][0]["sqnr_db"], "inf");
}

#[test]
fn thresholds_decide_the_check() {
    let run = Chain::default().run();
    let lowest = run.sqnr_db(4);
    run.compare(&["--threshold", &format!("sqnr_db={}", lowest - 0.1)]).exits(0);
    assert_contains(
        &run.compare(&["--threshold", &format!("SQNR={}", lowest + 0.1)]).exits(1).stdout,
        &["check failed", "four"],
    );
    run.compare(&["--threshold", "max_abs=0.001"]).exits(1);
    assert_contains(&run.compare(&["--threshold", "sqnr=3,5"]).refusal(), &["decimal point"]);
}

#[test]
fn channels_last_is_undone_with_or_without_a_shape() {
    let run = Chain { channels_last: true, ..Chain::default() }.run();
    let tensors = &run.compare(&[]).json()["tensors"];
    assert_eq!((&tensors[0]["layout"], &tensors[2]["layout"]), (&json!("same"), &json!("nhwc")));
    assert_near(&tensors[2]["sqnr_db"], run.sqnr_db(2), 1e-3);

    let reference = run.path("reference/Result_0/two.raw");
    write_floats(run.path("moved.raw"), &to_channels_last(&read_floats(&reference)));
    let tensor = &qnnscope!("compare", reference, run.path("moved.raw")).json()["tensors"][0];
    assert_eq!((&tensor["layout"], &tensor["max_abs"]), (&json!("nhwc"), &json!(0.0)));
}

#[test]
fn one_result_folder_meets_the_same_sample_of_a_tree() {
    let run = Chain::default().run();
    let compare = |reference| {
        qnnscope!("compare", reference, "device/Result_1", "--graph", "graph.json").within(run.path("")).json()
    };
    let (from_tree, from_folder) = (compare("reference"), compare("reference/Result_1"));
    assert_eq!((&from_tree["tensors"], &from_tree["verdict"]["cause"]), (&from_folder["tensors"], &json!("none")));
}

#[test]
fn a_tensor_without_a_partner_is_listed() {
    let run = Chain::default().run();
    write_floats(run.path("reference/Result_0/folded.raw"), &[1.0]);
    write_floats(run.path("device/Result_0/inserted.raw"), &[1.0]);
    let result = run.compare(&["--check"]).json();
    let listed: Vec<_> =
        result["unmatched"].as_array().unwrap().iter().map(|item| [&item["name"], &item["side"]]).collect();
    assert_eq!(listed, [["inserted", "device"], ["folded", "reference"]]);
    assert!(result.get("partial").is_none());
}

#[test]
fn a_cut_or_missing_file_makes_the_result_partial() {
    let run = Chain::default().run();
    write(run.path("device/Result_1/two_native.raw"), [0; 100]);
    std::fs::remove_file(run.path("device/Result_2/three_native.raw")).unwrap();
    let result = run.compare(&["--check"]).json_exiting(1);
    assert_eq!((&result["partial"], &result["tensors"][2]["samples"]), (&json!(true), &json!(2)));
    assert_contains(&result["unmatched"].to_string(), &["100 bytes", "takes 480", "only this side has sample 2"]);
}

#[test]
fn codes_are_never_read_without_their_encoding() {
    let run = Chain::default().run();
    assert_contains(
        &qnnscope!("compare", "reference", "device").within(run.path("")).refusal(),
        &["_native.raw", "--graph"],
    );
    write(run.path("codes.raw"), [0; 480]);
    let misfit = qnnscope!("compare", "reference/Result_0/one.raw", "codes.raw").within(run.path("")).refusal();
    assert_contains(&misfit, &["codes.raw", "1,920 bytes would fit as f32", "480 as an 8-bit"]);
}

#[test]
fn names_match_across_sanitising_and_folders() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["reference/Result_0/23.raw", "reference/Result_0/input.1.raw", "reference/Result_0/block/conv.raw"] {
        write_floats(folder.path().join(name), &[1.0, 2.0]);
    }
    for name in ["_23.raw", "input_1.raw", "block_conv_QuantizeLinear.raw"] {
        write_floats(folder.path().join("device/Result_0").join(name), &[1.0, 2.0]);
    }
    let result = qnnscope!("compare", "reference", "device").within(&folder).json();
    assert_eq!((result["tensors"].as_array().unwrap().len(), &result["unmatched"]), (3, &json!([])));
}

#[test]
fn a_file_of_another_kind_names_its_command() {
    let model = data("executorch/dump_outlier_8a8w/model.pte");
    assert_contains(&qnnscope!("compare", model, model).refusal(), &["an ExecuTorch program", "qnnscope inspect"]);
}
