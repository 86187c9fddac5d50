//! Operators are classified alike from every format. The right answers are those of `look_alikes`, in
//! `tests/data/make/ort_corpus/models.py`.

use std::path::Path;

use serde_json::{Value, json};

use super::project;
use crate::bytes::Bytes;
use crate::load::{self, Input};
use crate::model::graph::{Bounds, Class, Graph, Op, merge};

const FORMATS: [&str; 3] = ["model.onnx", "model.dlc", "graph.json"];

fn open(path: &str) -> Graph {
    load::model::open(project(), &Path::new("tests/data").join(path)).unwrap().graphs.remove(0)
}

fn look_alikes(file: &str) -> Graph {
    open(&format!("onnxruntime/look_alikes/{file}"))
}

fn op<'a>(graph: &'a Graph, name: &str) -> &'a Op {
    &graph.ops[graph.op_index().find(name).unwrap()]
}

/// A graph JSON whose one operator, `clamp_op`, reads `x` and the square `w`.
fn graph_json(mut node: Value) -> Graph {
    node["input_names"] = json!(["x", "w"]);
    node["output_names"] = json!(["y"]);
    let tensors = json!({"w": {"type": 4, "data_type": 0x232, "dims": [8, 8]}});
    let file = json!({"graph": {"tensors": tensors, "nodes": {"clamp_op": node}}});
    let input = Input::from_bytes(project(), Path::new("graph.json"), Bytes::new(file.to_string().into_bytes()));
    load::model::read(&input.unwrap()).unwrap().graphs.remove(0)
}

#[test]
fn every_format_gives_the_same_classes() {
    let expected = [
        ("pool_op", Class::MaxPool),
        ("relu6_op", Class::Clamp(Bounds::RELU6)),
        ("clamp_op", Class::Clamp(Bounds { min: -1.5, max: 2.0 })),
        ("leaky_op", Class::Prelu),
        ("relu_op", Class::Clamp(Bounds::RELU)),
        ("sigmoid_op", Class::Sigmoid),
        ("product_op", Class::Multiply),
    ];
    for file in FORMATS {
        let graph = look_alikes(file);
        for (name, class) in expected {
            assert_eq!(op(&graph, name).class, class, "{name} in {file}");
        }
        // Its lower bound is left out, and its upper bound must not be taken for that.
        let Class::Clamp(ceiling) = op(&graph, "ceiling_op").class else { panic!("no bounds in {file}") };
        assert!(ceiling.min <= f32::MIN && ceiling.max == 0.75, "{ceiling:?} in {file}");
    }
}

/// ONNX Runtime turns each of the three into a FullyConnected, and transposes the weight where it must.
#[test]
fn a_square_weight_has_the_same_first_channel_in_onnx_and_in_qnn() {
    let first_channel = |graph: &Graph, name: &str| -> Vec<[u8; 4]> {
        let op = op(graph, name);
        let (values, _) = graph.tensors[op.weight().unwrap()].data.as_ref().unwrap().as_chunks::<4>();
        let stride = if graph.channel_axis(op).unwrap() == 0 { 1 } else { 8 };
        values.iter().step_by(stride).take(8).copied().collect()
    };
    let onnx = look_alikes("model.onnx");
    let dlc = look_alikes("model.dlc");
    for (name, axis) in [("rows_op", 0), ("columns_op", 1), ("matmul_op", 1)] {
        assert_eq!(onnx.channel_axis(op(&onnx, name)), Some(axis), "{name}");
        assert_eq!(first_channel(&onnx, name), first_channel(&dlc, name), "{name}");
    }
}

#[test]
fn a_matmul_has_no_channel_axis_where_its_parameters_are_not_given() {
    let axis = |node| {
        let graph = graph_json(node);
        graph.channel_axis(&graph.ops[0])
    };
    assert_eq!(axis(json!({"type": "MatMul", "scalar_params": {"transpose_in1": {"1288": 1}}})), Some(0));
    assert_eq!(axis(json!({"type": "MatMul", "scalar_params": {}})), Some(1));
    assert_eq!(axis(json!({"type": "MatMul"})), None);
}

#[test]
fn a_clamp_takes_its_bounds_from_another_file() {
    let bare = graph_json(json!({"type": "ReluMinMax"}));
    assert_eq!(bare.ops[0].class, Class::UnknownClamp);
    let merged = merge(vec![vec![bare], vec![look_alikes("model.onnx")]]);
    assert_eq!(merged[0].ops[0].class, Class::Clamp(Bounds { min: -1.5, max: 2.0 }));
}

#[test]
fn an_etrecord_says_that_a_convolution_is_not_transposed() {
    let graph = open("executorch/cpu_fallback/etrecord.bin");
    let convolution = graph.ops.iter().find(|op| op.class == Class::Convolution).unwrap();
    assert_eq!(graph.channel_axis(convolution), Some(0));
    assert!(graph.has_weights(convolution));
}
