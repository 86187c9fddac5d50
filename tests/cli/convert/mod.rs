use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::qnnscope;
use crate::support::{Run, assert_contains, assert_near};

fn bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn npy(description: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{description}', 'fortran_order': {fortran_order}, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

/// A folder that holds the file `in`.
struct Folder(TempDir);

impl Folder {
    fn with(input: &[u8]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::write(folder.path("in"), input).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, line: &str) -> Run {
        let mut run = qnnscope!().within(self.0.path());
        run.0.args(line.split(' '));
        run
    }

    #[track_caller]
    fn output(&self, line: &str, name: &str) -> Vec<u8> {
        self.run(&format!("{line} --to {name}")).stdout();
        fs::read(self.path(name)).unwrap()
    }
}

#[test]
fn an_offset_is_minus_the_zero_point() {
    let folder = Folder::with(&bytes(&[-1.1, 0.0, 0.25, 0.75, 99.0]));
    for flags in ["--dtype ufixed8 --scale 0.5 --offset -128", "--dtype uint8 --scale 0.5 --zero-point 128"] {
        assert_eq!(folder.output(&format!("quantize in {flags}"), "codes"), [126, 128, 128, 130, 255]);
        assert_eq!(folder.output(&format!("dequantize codes {flags}"), "back"), bytes(&[-1.0, 0.0, 0.0, 1.0, 63.5]));
    }
    let said = folder.run("quantize in --to codes --dtype u8 --scale 0.5 --offset 128").stdout();
    assert_contains(&said, &["clipped", "[64, 191.5]", "sign"]);
}

#[test]
fn each_rounding_rule_gives_its_peers_code() {
    let cases = [
        (96.234_406, "0.71021706 --zero-point 36", [171, 172, 171]),
        (-0.078_125, "0.03125 --zero-point 41", [39, 39, 38]),
    ];
    for (value, encoding, codes) in cases {
        for (rule, code) in ["onnx", "torch", "executorch"].into_iter().zip(codes) {
            let line = format!("quantize in --dtype u8 --scale {encoding} --rounding {rule}");
            assert_eq!(Folder::with(&bytes(&[value])).output(&line, "out"), [code], "{line}");
        }
    }
}

#[test]
fn channels_keep_their_turn_across_chunks() {
    let folder = Folder::with(&bytes(&vec![8.0; 150_000]));
    let flags = "--dtype i8 --scale 1,2,4 --zero-point 0,0,-5";
    let last = folder.output(&format!("quantize in {flags} --shape 50000,3 --axis -1"), "last");
    assert!(last == [8, 4, 253].repeat(50_000));
    let middle = folder.output(&format!("quantize in {flags} --shape 2,3,25000 --axis 1"), "middle");
    assert!(middle == [[8; 25_000], [4; 25_000], [253; 25_000]].concat().repeat(2));
    assert!(
        folder.output(&format!("dequantize last {flags} --shape 50000,3 --axis 1"), "back")
            == bytes(&vec![8.0; 150_000])
    );
}

#[test]
fn an_array_reads_the_same_however_numpy_stored_it() {
    let big_endian = Vec::from_iter((1..=6).flat_map(|value| f64::from(value).to_be_bytes()));
    for input in [
        npy("<f4", "False", "2, 3", &bytes(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])),
        npy("<f4", "True", "2, 3", &bytes(&[1.0, 4.0, 2.0, 5.0, 3.0, 6.0])),
        npy(">f8", "False", "2, 3", &big_endian),
    ] {
        let written = Folder::with(&input).output("quantize in --dtype u8 --scale 1", "out.npy");
        assert_eq!(written, npy("<u1", "False", "2,3,", &[1, 2, 3, 4, 5, 6]));
    }
}

#[test]
fn losses_are_reported() {
    let folder = Folder::with(&bytes(&[10.4, f32::NAN, 1e6]));
    assert_contains(&folder.run("quantize in --to out --dtype f16").stdout(), &["NaN", "Too large for f16"]);
    let json = folder.run("quantize in --to out --dtype sfixed32 --scale 1").json();
    assert_near(&json["max_abs"], 0.4, 1e-6);
    assert_eq!(json["non_finite"], 1);
}

#[test]
fn bad_input_is_explained_and_writes_nothing() {
    let matrix = npy("<f4", "False", "2, 3", &[0; 24]);
    let cases: [(&[u8], &str, &str); 12] = [
        (&[1; 7], "quantize in --dtype u8 --scale 1", "4 or 8 would be"),
        (&[1; 24], "dequantize in --dtype u8 --scale 1 --shape 2,3", "as f32"),
        (&[1; 8], "dequantize in --dtype ufixed8", "--scale"),
        (&[1; 8], "dequantize in --scale 1", "--dtype"),
        (&[1; 8], "quantize in --dtype u8 --scale 0", "above 0"),
        (&[1; 8], "quantize in --dtype u8 --scale 1,5", "decimal point"),
        (&[], "quantize in --dtype f16", "empty"),
        (&matrix[..140], "quantize in --dtype f16", "cut off"),
        (&matrix, "quantize in --dtype u8 --scale 1,2 --axis 1", "takes 3 scales"),
        (&matrix, "quantize in --dtype f16 --shape 3,2", "3×2 would fit"),
        (&matrix, "dequantize in --dtype u8 --scale 1", "holds f32"),
        (&npy("|O", "False", "1,", b"\x80\x04N."), "quantize in --dtype f16", "pickled"),
    ];
    for (input, line, cause) in cases {
        let folder = Folder::with(input);
        assert_contains(&folder.run(&format!("{line} --to out")).refusal(), &[cause]);
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1, "{line}");
    }
}

#[test]
fn a_graph_gives_the_type_the_shape_and_the_encoding() {
    let folder = Folder::with(&bytes(&[-1.0, 2.0]));
    let tensor = r#"{"id": 1, "type": 0, "data_type": 1046, "dims": [1, 2],
        "quant_params": {"definition": 1, "encoding": 0, "scale_offset": {"scale": 0.25, "offset": -256}}}"#;
    fs::write(
        folder.path("graph.json"),
        format!(r#"{{"graph": {{"nodes": {{}}, "tensors": {{"input_1": {tensor}}}}}}}"#),
    )
    .unwrap();
    let written = folder.output("quantize in --graph graph.json --tensor input.1", "out.npy");
    assert_eq!(written, npy("<u2", "False", "1,2,", &[252, 0, 8, 1]));
    assert_contains(
        &folder.run("quantize in --to out --graph graph.json --tensor y").refusal(),
        &["no tensor y", "input_1"],
    );
}
