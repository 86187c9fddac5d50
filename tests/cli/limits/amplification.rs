//! Small files within every limit, whose cost could grow with the square of their size.

use serde_json::json;

use super::flatbuffer::Value::{self, Number};
use super::flatbuffer::{one, repeated, table, text};
use super::formats::{self, Format, Sketch};
use super::{Bench, TAKE_A_MODEL, TAKE_A_PROFILE};
use crate::model::build::onnx;

fn numbered<T>(count: usize, part: impl Fn(usize) -> T) -> Vec<T> {
    (0..count).map(part).collect()
}

#[test]
fn a_module_with_many_ports_does_not_repeat_a_long_name() {
    let ports: serde_json::Value = (0..50_000).map(|port| (port.to_string(), json!({"bitwidth": 8}))).collect();
    let file = json!({"activation_encodings": {"n".repeat(60_000): {"input": ports}}});
    Bench::new().assert_refused(TAKE_A_MODEL, file.to_string().as_bytes(), "the same data");
}

#[test]
fn many_nodes_may_not_share_one_large_array_of_scales() {
    let scales = onnx::initializer("s", 1, &[50_000], onnx::field(9, 1f32.to_le_bytes().repeat(50_000)));
    let nodes = |count| numbered(count, |i| onnx::node("QuantizeLinear", &["x", "s"], &format!("q{i}"), &[])).concat();
    for count in [1000, 10_000] {
        Bench::new().assert_refused(TAKE_A_MODEL, &onnx::model(&[scales.clone(), nodes(count)]), "the same data");
    }
}

#[test]
fn many_weights_may_not_share_one_large_range() {
    let weights = vec![1; 1 << 20];
    let weight = |i| onnx::initializer(&format!("w{i}"), 2, &[1 << 10, 1 << 10], onnx::external("weights", "0"));
    let bench = Bench::new().with("weights", &weights);
    bench.assert_taken(&TAKE_A_MODEL[..1], &onnx::model(&numbered(2, weight)));
    bench.assert_refused(TAKE_A_MODEL, &onnx::model(&numbered(10_000, weight)), "the same data");

    let constant: Value = table([(0, text("w")), (3, table([(1, Number(1 << 20))]))]);
    let params = one(table([(1, repeated(10_000, constant))]));
    bench.assert_refused(TAKE_A_MODEL, &formats::dlc_of(one(table([])), params, &weights), "the same data");
}

#[test]
fn deep_and_wide_graphs_are_taken() {
    const COUNT: usize = 10_000;
    let names = numbered(COUNT + 1, |i| format!("t{i}"));
    let chain = |kind| numbered(COUNT, |i| onnx::node(kind, &[&names[i]], &names[i + 1], &[]));
    let skips = numbered(COUNT, |i| onnx::node("Add", &[&names[i], &names[i / 2]], &names[i + 1], &[]));
    let mut fan = numbered(COUNT, |i| onnx::node("Relu", &["x"], &names[i], &[]));
    fan.push(onnx::node("Concat", &names.iter().map(String::as_str).collect::<Vec<_>>(), "conv1", &[]));
    let bench = Bench::new();
    for nodes in [chain("Transpose"), skips, fan] {
        bench.assert_taken(TAKE_A_MODEL, &onnx::model(&nodes));
    }
}

#[test]
fn a_cycle_is_refused_by_every_command() {
    let name = |i| format!("t{}", i % 10_000);
    let ring = numbered(10_000, |i| onnx::node("Transpose", &[&name(i)], &name(i + 1), &[]));
    let node = table([(2, one(text("t"))), (3, one(text("t")))]);
    let dlc = formats::dlc_of(one(table([(1, one(node))])), one(table([])), &[]);
    let looped =
        |file: Vec<u8>, empty: &str, full: &str| String::from_utf8(file).unwrap().replace(empty, full).into_bytes();
    let graph_json = looped(formats::graph_json(&Sketch::default()), "[]", r#"["x"]"#);
    let tensor = json!({"as_tensor": {"name": "t"}});
    let node = json!({"target": "", "inputs": [{"name": "", "arg": tensor}], "outputs": [tensor], "metadata": {"debug_handle": "1"}});
    let graph = json!({"nodes": [node], "outputs": [], "tensor_values": {}});
    let program = json!({"graph_module": {"graph": graph, "signature": {"input_specs": []}}});
    let bench = Bench::new();
    for file in [onnx::model(&ring), dlc, graph_json, formats::etrecord_of(program.to_string().as_bytes())] {
        bench.assert_refused(TAKE_A_MODEL, &file, "cycle");
    }
}

#[test]
fn thousands_of_graphs_are_taken() {
    let (bench, sketch) = (Bench::new(), Sketch::default());
    let padded = |format: Format| [format(&Sketch { copies: 3000, ..sketch.clone() }), vec![0; 1 << 20]].concat();
    [formats::pte, formats::tflite].into_iter().for_each(|format| bench.assert_taken(TAKE_A_MODEL, &padded(format)));
    let subgraph = |i| json!({"graph_name": "main", "op_mappings": [{"dst_name": format!("op{i}"), "sources": []}]});
    bench.assert_taken(TAKE_A_MODEL, json!({"subgraph_traces": numbered(3000, subgraph)}).to_string().as_bytes());
    let run = |i| formats::profile_log(&Sketch { name: format!("op{i}"), ..sketch.clone() });
    bench.assert_taken(TAKE_A_PROFILE, &numbered(3000, run).concat());
}

#[test]
fn a_long_name_is_not_kept_once_for_every_row() {
    let (bench, sketch) = (Bench::new(), Sketch { graph: "g".repeat(60_000), operators: 20_000, ..Sketch::default() });
    let models: [Format; 2] = [formats::onnx, formats::operator_trace];
    models.iter().for_each(|format| bench.assert_taken(TAKE_A_MODEL, &format(&sketch)));
    bench.assert_taken(&["profile FILE", "diff FILE FILE"], &formats::profile_csv(&sketch));
}

#[test]
fn a_long_name_does_not_widen_every_row() {
    let mut layers = numbered(1000, |i| json!({"name": format!("op{i}"), "execution_cycles": 1}));
    layers[0]["name"] = "n".repeat(60_000).into();
    let job = json!({"execution_summary": {}, "execution_detail": layers}).to_string();
    assert!(Bench::new().with("FILE", job).run("profile FILE --all").stdout().len() < 1 << 20);
}

#[test]
fn a_log_of_one_endless_line_is_taken() {
    let bench = Bench::new();
    for piece in ["QnnDsp <E> ", "[ERROR] \"", "error 0x1 ", "\x1b["] {
        bench.assert_taken(&["explain FILE"], piece.repeat(50_000).as_bytes());
    }
}
