use serde_json::Value;

use crate::support::{assert_near, files, read_json};
use crate::{corpus, qnnscope};

#[test]
#[ignore = "needs the corpus"]
fn every_layerwise_case_gets_its_figures_and_its_verdict() {
    let truths = files(corpus("onnxruntime/layerwise"), |path| path.ends_with("truth.json"));
    assert_eq!(truths.len(), 12);
    for (case, truth) in truths.iter().map(|path| (path.parent().unwrap(), read_json(path))) {
        let compared = |graph| qnnscope!("compare", "reference", "device", "--graph", graph).within(case).json();
        let reported = qnnscope!("report", case, "--no-page").json()["compare"].take();
        for result in [reported, compared("graph.json"), compared("context.bin")] {
            let verdict = &result["verdict"];
            assert_eq!((&verdict["culprit"], &verdict["cause"]), (&truth["culprit"], &truth["cause"]), "{case:?}");
            assert_eq!(verdict["further"], serde_json::json!([]), "{case:?}");
            for (name, sqnr) in truth["sqnr_db"].as_object().unwrap() {
                let tensor =
                    result["tensors"].as_array().unwrap().iter().find(|tensor| tensor["name"] == **name).unwrap();
                match sqnr.as_f64() {
                    Some(sqnr) => assert_near(&tensor["sqnr_db"], sqnr, 0.01),
                    None => assert_eq!(tensor["non_finite"], 3),
                }
            }
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn of_the_executorch_dumps_only_the_outlier_is_blamed() {
    for case in ["dump_classifier_8a8w", "dump_classifier_fp16", "dump_outlier_16a8w", "dump_outlier_8a8w"] {
        let culprit = if case == "dump_outlier_8a8w" { "aten_convolution_default_1@0".into() } else { Value::Null };
        let folder = corpus("executorch").join(case);
        let from_dump =
            qnnscope!("compare", "debugger", "etdump.etdp", "--graph", "model.pte", "--graph", "etrecord.bin");
        let from_pairs = qnnscope!("compare", "debugger", "--graph", "model.pte");
        for result in [from_dump, from_pairs].map(|command| command.within(&folder).json()) {
            assert_eq!(result["verdict"]["culprit"], culprit, "{case}");
            for row in csv::Reader::from_path(folder.join("debugger/sqnr.csv")).unwrap().records().map(Result::unwrap) {
                let Ok(sqnr) = row[8].parse() else { continue };
                let is_it = |tensor: &&Value| {
                    tensor["name"].as_str().unwrap().trim_start_matches("output_") == format!("{}@0", &row[0])
                };
                assert_near(&result["tensors"].as_array().unwrap().iter().find(is_it).unwrap()["sqnr_db"], sqnr, 0.01);
            }
        }
    }
}
