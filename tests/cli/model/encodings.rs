use serde_json::{Value, json};

use super::build::Scratch;
use crate::qnnscope;
use crate::support::assert_contains;

fn first_tensor(file: impl AsRef<[u8]>) -> Value {
    qnnscope!("inspect", Scratch::new().file("model.encodings", file)).json()["graphs"][0]["tensors"][0].take()
}

#[test]
fn every_version_says_the_same_thing() {
    let files = [
        json!({"version": "0.6.1", "activation_encodings": {"x": [{"bitwidth": 8, "dtype": "int", "scale": 0.5, "offset": -55}]}}),
        json!({"activation_encodings": {"x": [{"bitwidth": 8, "is_symmetric": "False", "min": -27.5, "max": 100}]}}),
        json!({"activation_encodings": {"x": {"bitwidth": "8", "dtype": "INT", "scale": "0.5", "offset": -55.0}}}),
        json!({"version": "1.0.0", "activation_encodings": [{"name": "x", "enc_type": "PER_TENSOR", "dtype": "INT", "bw": 8, "scale": [0.5], "offset": [-55]}]}),
        json!({"version": "2.0.0", "encodings": [{"name": "x", "output_dtype": "uint8", "y_scale": 0.5, "y_zero_point": 55}]}),
    ];
    let expected =
        json!({"name": "x", "role": "inner", "dtype": "ufixed8", "shape": null, "scale": 0.5, "offset": -55});
    for file in files {
        let from_powershell: Vec<u8> =
            format!("\u{feff}{file:#}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!([&first_tensor(file.to_string()), &first_tensor(from_powershell)], [&expected; 2], "{file}");
    }
}

#[test]
fn blocks_are_listed_channel_after_channel() {
    let entry =
        json!({"name": "w", "output_dtype": "int4", "y_scale": [[1, 2], [3, 4], [5, 6]], "axis": 0, "block_size": 32});
    let weight = first_tensor(json!({"version": "2.0.0", "encodings": [entry]}).to_string());
    assert_eq!([&weight["axis"], &weight["scales"]], [&json!(1), &json!([1.0, 3.0, 5.0, 2.0, 4.0, 6.0])]);
}

#[test]
fn a_scale_that_python_wrote_as_nan_is_kept() {
    assert_eq!(
        first_tensor(r#"{"param_encodings": {"w": [{"bitwidth": 8, "scale": NaN, "offset": 0}]}}"#)["scale"],
        "nan"
    );
}

#[test]
fn a_bad_entry_is_named() {
    let cases = [
        (
            json!({"activation_encodings": {"x": [{"bitwidth": 8, "scale": "0,5", "offset": 0}]}}),
            "entry x of activation_encodings: its scale is not a number",
        ),
        (json!({"param_encodings": {"w": [{"bitwidth": 8, "min": 0}]}}), "both min and max"),
        (json!({"encodings": [{"name": "w", "output_dtype": "int8", "y_scale": [[1], [1, 2]]}]}), "differ in length"),
        (json!({"version": "3.0.0", "encodings": []}), "version 3.0.0"),
    ];
    for (file, message) in cases {
        assert_contains(
            &qnnscope!("inspect", Scratch::new().file("bad.json", file.to_string())).refusal(),
            &["bad.json", message],
        );
    }
}
