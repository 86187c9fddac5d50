use super::chain::{Chain, read_floats};
use crate::qnnscope;
use crate::support::{assert_contains, assert_near, data, read_json};

#[test]
fn the_suggested_range_holds_the_reference() {
    let run = Chain::with(2, |layer| layer.reach = 0.8).run();
    run.compare(&["-o", "fix.encodings", "-o", "fix.overrides.json"]).stdout();
    let values: Vec<f32> =
        (0..3).flat_map(|n| read_floats(run.path(&format!("reference/Result_{n}/two.raw")))).collect();
    let (least, most) =
        (values.iter().copied().fold(0.0, f32::min).into(), values.iter().copied().fold(0.0, f32::max).into());

    let for_ort = &read_json(run.path("fix.overrides.json"))["two"][0];
    assert!((least - 0.01..=least).contains(&for_ort["rmin"].as_f64().unwrap()), "{for_ort}");
    assert!((most..=most + 0.01).contains(&for_ort["rmax"].as_f64().unwrap()), "{for_ort}");
    let for_sdk = &read_json(run.path("fix.encodings"))["activation_encodings"]["two"][0];
    assert_near(&for_sdk["scale"], (most - least) / 255.0, 1e-4);
    assert_near(&for_sdk["max"], most, 0.02);
    assert_contains(&qnnscope!("inspect", run.path("fix.encodings")).stdout(), &["two"]);
}

#[test]
fn the_pairs_and_the_node_table_equal_executorchs_own() {
    let (case, out) = (data("executorch/dump_outlier_8a8w"), tempfile::tempdir().unwrap());
    qnnscope!("report", case, "--no-page", "--pairs", "pairs", "-o", "x.nodes.csv").within(&out).stdout();
    for name in ["aten_convolution_default_2_0_qnn.raw", "aten_relu_default_0_qnn.raw", "aten_relu_default_0_cpu.raw"] {
        assert_eq!(
            read_floats(out.path().join("pairs").join(name)),
            read_floats(case.join("debugger").join(name)),
            "{name}"
        );
    }
    let read = |path| {
        let mut reader = csv::Reader::from_path(path).unwrap();
        (
            reader.headers().unwrap().clone(),
            reader.records().map(Result::unwrap).find(|row| &row[0] == "aten_convolution_default_1").unwrap(),
        )
    };
    let ((our_header, ours), (their_header, theirs)) =
        (read(out.path().join("x.nodes.csv")), read(case.join("debugger/sqnr.csv")));
    assert_eq!(our_header, their_header);
    [1, 3, 4, 5, 6, 7].into_iter().for_each(|column| assert_eq!(&ours[column], &theirs[column]));
    assert_near(&ours[8].parse::<f64>().unwrap().into(), theirs[8].parse().unwrap(), 1e-3);
}

#[test]
fn if_one_file_cannot_be_written_none_is() {
    let run = Chain::default().run();
    assert_contains(&run.compare(&["-o", "a.csv", "-o", "b.dot"]).refusal(), &["b.dot", "It writes"]);
    assert_eq!(run.path("").read_dir().unwrap().count(), 3);
}
