//! What is written must read back in the core's own ONNX reader, with nothing lost.

use super::open;
use crate::bytes::Bytes;
use crate::experiment::onnx::Editor;
use crate::load::{Input, model};

/// Field 1000 of the model, and field 1001 of its graph. No version of ONNX has either.
const UNKNOWN_IN_MODEL: &[u8] = b"\xc2\x3e\x05model";
const UNKNOWN_IN_GRAPH: &[u8] = b"\xca\x3e\x05graph";

fn with_bytes(bytes: Vec<u8>) -> Input {
    Input { bytes: Bytes::new(bytes), ..open("float.onnx") }
}

#[test]
fn outputs_are_added_once_and_shapes_are_replaced() {
    let original = open("float.onnx");
    let tapped = with_bytes(Editor::open(&original).unwrap().with_outputs(&["add4".into(), "last".into()]).unwrap());
    let shapes = [("x".to_owned(), vec![2, 300, 16])];
    let reshaped = with_bytes(Editor::open(&tapped).unwrap().with_input_shapes(&shapes).unwrap());
    let method = model::read(&reshaped).unwrap().methods.remove(0);
    assert_eq!(
        method.outputs.iter().map(|port| &*port.name).collect::<Vec<_>>(),
        ["last", "early", "diagonal", "add4"]
    );
    assert_eq!(method.inputs[0].shape(), "2×300×16");
    assert_eq!(method.inputs[0].data_type, Some(qnnscope_core::model::DataType::F32));
}

#[test]
fn a_model_that_is_not_edited_keeps_every_byte() {
    let original = open("quantized.onnx");
    assert_eq!(Editor::open(&original).unwrap().with_outputs(&[]).unwrap(), *original.bytes);
}

#[test]
fn a_part_has_its_own_weights_and_every_unknown_field() {
    // A message field that comes twice is merged, so this adds to the graph.
    let second_graph = [b"\x3a\x08", UNKNOWN_IN_GRAPH].concat();
    let original = with_bytes([&open("float.onnx").bytes, &second_graph[..], UNKNOWN_IN_MODEL].concat());
    let editor = Editor::open(&original).unwrap();
    let nodes = editor.nodes().unwrap();
    let input = ("trilu2", qnnscope_core::model::DataType::F32);
    let part = with_bytes(editor.part(&[&nodes[3]], &[input], &["matmul3"]).unwrap());

    let graph = model::read(&part).unwrap().graphs.remove(0);
    let tensors: Vec<_> = graph.tensors.iter().map(|tensor| (&*tensor.name, tensor.data.is_some())).collect();
    assert_eq!(tensors, [("trilu2", false), ("matmul3", false), ("constant1", true)]);
    for unknown in [UNKNOWN_IN_MODEL, UNKNOWN_IN_GRAPH] {
        assert!(memchr::memmem::find(&part.bytes, unknown).is_some());
    }
}

#[test]
fn a_cut_model_is_refused_by_name() {
    let cut = with_bytes(open("float.onnx").bytes[..1000].to_vec());
    assert!(Editor::open(&cut).unwrap_err().message.ends_with("float.onnx: this ONNX model is cut off or damaged"));
}
