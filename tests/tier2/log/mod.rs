use crate::{corpus, qnnscope};

/// The rows of a folder's `causes.tsv`, below its header.
fn cases(folder: &str) -> Vec<Vec<String>> {
    let table = std::fs::read_to_string(corpus(folder).join("causes.tsv")).unwrap();
    let rows: Vec<Vec<String>> = table.lines().skip(1).map(|row| row.split('\t').map(Into::into).collect()).collect();
    assert!(!rows.is_empty());
    rows
}

#[test]
fn every_composed_log_is_explained() {
    for case in cases("error-logs") {
        let found = qnnscope!("explain", corpus("error-logs").join(&case[0])).json();
        assert_eq!([found["cause"].as_str().unwrap(), found["op"].as_str().unwrap_or("-")], case[2..], "{case:?}");
    }
}

#[test]
fn a_real_failure_is_named_or_among_the_alternatives() {
    for case in cases("onnxruntime/errors") {
        let cause = match case[1].as_str() {
            "unsupported_op" => "op-rejected".into(),
            "binary_newer_than_runtime" => "binary-too-new".into(),
            "truncated_binary" | "not_a_binary" | "multi_soc_container" => "not-a-context-binary".into(),
            other => other.replace('_', "-"),
        };
        let found = qnnscope!("explain", corpus(&format!("onnxruntime/errors/{}.txt", case[0]))).json();
        let is_listed =
            case[2] == "ambiguous" && found["also_possible"].as_array().unwrap().iter().any(|c| *c == cause);
        assert!(found["cause"] == cause || is_listed, "{case:?}: {found}");
    }
}
