//! One sketch of a model or a run, written in every format.

use std::io::{Cursor, Write};

use serde_json::json;

use super::flatbuffer::Value::{self, Number};
use super::flatbuffer::{one, repeated, table, text, words};
use crate::model::build::onnx;

const F32: u64 = 0x232;

#[derive(Clone)]
pub(super) struct Sketch {
    /// Of a tensor or, where a format has none, of an operator.
    pub(super) name: String,
    /// Of the graph or the method.
    pub(super) graph: String,
    /// Of the operator's type.
    pub(super) kind: String,
    pub(super) dims: Vec<u32>,
    /// How often the operator stands in the graph or the run.
    pub(super) operators: usize,
    /// How often a FlatBuffer's list of graphs or of runs points at the same one.
    pub(super) copies: usize,
}

impl Default for Sketch {
    fn default() -> Self {
        Self { name: "x".into(), graph: "main".into(), kind: "Relu".into(), dims: vec![1, 8], operators: 1, copies: 1 }
    }
}

pub(super) type Format = fn(&Sketch) -> Vec<u8>;

pub(super) fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        archive.start_file(name, stored).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The operator's JSON, as often as the sketch says. `#` in it stands for its number.
fn each(sketch: &Sketch, entry: impl ToString) -> String {
    let entry = entry.to_string();
    (0..sketch.operators).map(|index| entry.replace('#', &index.to_string())).collect::<Vec<_>>().join(",")
}

/// `document`, with the operator's entries in place of the string `"…"`.
fn with_each(sketch: &Sketch, document: serde_json::Value, entry: serde_json::Value) -> Vec<u8> {
    document.to_string().replace("\"…\"", &each(sketch, entry)).into()
}

pub(super) fn context_binary(sketch: &Sketch) -> Vec<u8> {
    let tensor = table([(3, Number(F32)), (7, words(&sketch.dims)), (9, text(&sketch.name))]);
    let graph =
        table([(0, Number(1)), (2, table([(0, text(&sketch.graph)), (2, repeated(sketch.operators, tensor))]))]);
    let info = table([(0, Number(6)), (13, repeated(sketch.copies, graph))]);
    let root = table([(0, table([(0, Number(1)), (2, info)]))]);
    [&[0, 0, 0, 2, 0, 0, 0, 2][..], &[0; 8], &root.finish(&[0; 4])].concat()
}

pub(super) fn bundle(sketch: &Sketch) -> Vec<u8> {
    zip(&[("htp.cache.0", &context_binary(sketch))])
}

pub(super) fn dlc(sketch: &Sketch) -> Vec<u8> {
    let tensor = table([(1, text(&sketch.name)), (3, words(&sketch.dims)), (6, Number(F32))]);
    let node = table([(0, text("op")), (1, text(&sketch.kind)), (2, one(text(&sketch.name)))]);
    let graph = table([(0, text(&sketch.graph)), (1, repeated(sketch.operators, node)), (2, one(tensor))]);
    dlc_of(repeated(sketch.copies, graph), repeated(sketch.copies, table([])), &[])
}

pub(super) fn dlc_of(graphs: Value, params: Value, weights: &[u8]) -> Vec<u8> {
    let member = |list| [&[0xD5, 0x0A, 4, 0, 0, 0, 0, 0][..], &table([(0, list)]).finish(&[0; 4])].concat();
    zip(&[("model", &member(graphs)), ("model.params", &member(params)), ("model.params.bin", weights)])
}

pub(super) fn pte(sketch: &Sketch) -> Vec<u8> {
    let value = table([(0, Number(5)), (1, table([(0, Number(6)), (2, words(&sketch.dims))]))]);
    let call = table([(0, Number(1)), (1, table([]))]);
    let method = table([
        (0, text(&sketch.graph)),
        (2, one(value)),
        (3, words(&[0])),
        (5, one(table([(2, repeated(sketch.operators, call))]))),
        (6, one(table([(0, text(&sketch.kind)), (1, text(&sketch.name))]))),
    ]);
    table([(1, repeated(sketch.copies, method))]).finish(b"ET12")
}

pub(super) fn tflite(sketch: &Sketch) -> Vec<u8> {
    let tensor = table([(0, words(&sketch.dims)), (3, text(&sketch.name))]);
    let operators = repeated(sketch.operators, table([]));
    let subgraph = table([(0, one(tensor)), (1, words(&[0])), (3, operators), (4, text(&sketch.graph))]);
    table([(1, one(table([(1, text(&sketch.kind))]))), (2, repeated(sketch.copies, subgraph))]).finish(b"TFL3")
}

pub(super) fn onnx(sketch: &Sketch) -> Vec<u8> {
    let dims: Vec<String> = sketch.dims.iter().map(u32::to_string).collect();
    let input = onnx::input(&sketch.name, &dims.iter().map(String::as_str).collect::<Vec<_>>());
    let node = onnx::node(&sketch.kind, &[&sketch.name], "", &[]);
    onnx::model(&[onnx::field(2, &sketch.graph), input, node.repeat(sketch.operators)])
}

pub(super) fn graph_json(sketch: &Sketch) -> Vec<u8> {
    let tensors = json!({&sketch.name: {"type": 0, "data_type": F32, "dims": sketch.dims}});
    let node = json!({"type": sketch.kind, "input_names": [sketch.name], "output_names": []});
    let nodes = each(sketch, format!("\"op#\":{node}"));
    format!(r#"{{"graph":{{"tensors":{tensors},"nodes":{{{nodes}}}}}}}"#).into()
}

pub(super) fn context_info(sketch: &Sketch) -> Vec<u8> {
    let tensor = json!({"info": {"name": sketch.name, "dataType": "QNN_DATATYPE_FLOAT_32", "dimensions": sketch.dims}});
    let graph = json!({"info": {"graphName": sketch.graph, "graphInputs": [tensor], "graphOutputs": []}});
    let info = json!({"backendId": 6, "buildId": "", "coreApiVersion": "", "backendApiVersion": "",
                      "contextBlobVersion": "", "contextBlobSize": 0, "graphs": [graph]});
    json!({ "info": info }).to_string().into()
}

pub(super) fn operator_trace(sketch: &Sketch) -> Vec<u8> {
    let sources = json!([{"name": sketch.name, "type": "OP"}]);
    let mapping = json!({"dst_name": "op#", "dst_qnn_op_type": sketch.kind, "sources": sources});
    with_each(sketch, json!({"subgraph_traces": [{"graph_name": sketch.graph, "op_mappings": ["…"]}]}), mapping)
}

pub(super) fn encodings(sketch: &Sketch) -> Vec<u8> {
    json!({"activation_encodings": {&sketch.name: [{"bitwidth": 8, "scale": 1, "offset": 0}]}}).to_string().into()
}

pub(super) fn etrecord(sketch: &Sketch) -> Vec<u8> {
    let input = json!({"name": "self", "arg": {"as_tensor": {"name": sketch.name}}});
    let node = json!({"name": "op#", "target": sketch.kind, "inputs": [input], "outputs": [], "metadata": {"debug_handle": "1"}});
    let sizes: Vec<_> = sketch.dims.iter().map(|dim| json!({ "as_int": dim })).collect();
    let graph = json!({"nodes": ["…"], "outputs": [], "tensor_values": {&sketch.name: {"dtype": 7, "sizes": sizes}}});
    etrecord_of(&with_each(sketch, json!({"graph_module": {"graph": graph, "signature": {"input_specs": []}}}), node))
}

pub(super) fn etrecord_of(program: &[u8]) -> Vec<u8> {
    let handles = br#"{"forward": {"0": [1]}}"#;
    zip(&[("ETRECORD_V0", b""), ("debug_handle_map", handles), ("edge_dialect_exported_program", program)])
}

pub(super) fn profile_log(sketch: &Sketch) -> Vec<u8> {
    let operator = table([(0, text(&sketch.name)), (1, Number(404)), (2, Number(7)), (3, Number(3))]);
    profile_log_of(sketch, table([(0, text("cycles")), (4, repeated(sketch.operators, operator))]))
}

pub(super) fn profile_log_of(sketch: &Sketch, event: Value) -> Vec<u8> {
    let run = table([(1, Number(1)), (4, one(event)), (5, text(&sketch.graph))]);
    let chunk = table([(1, repeated(sketch.copies, run))]).finish(&[0; 4]);
    [&(chunk.len() as u32).to_le_bytes()[..], &chunk].concat()
}

pub(super) fn etdump(sketch: &Sketch) -> Vec<u8> {
    let timed = table([(4, text(&sketch.name)), (6, Number(1)), (7, Number(8))]);
    let sizes =
        Value::Vector(sketch.dims.len(), sketch.dims.iter().flat_map(|&dim| u64::from(dim).to_le_bytes()).collect());
    let dumped = table([(2, table([(1, table([(0, Number(6)), (1, sizes)]))])), (4, text(&sketch.name))]);
    let run = table([(0, text(&sketch.graph)), (3, repeated(sketch.operators, table([(0, timed), (2, dumped)])))]);
    table([(1, repeated(sketch.copies, run))]).finish(b"ED00")
}

pub(super) fn profile_csv(sketch: &Sketch) -> Vec<u8> {
    let Sketch { name, graph, operators, .. } = sketch;
    let header = "Msg Timestamp,Message,Time,Unit of Measurement,Timing Source,Event Level,Event Identifier";
    let rows = format!("0,EXECUTE,7,CYCLES,BACKEND,SUB-EVENT,{name}\n").repeat(*operators);
    format!("{header}\n0,EXECUTE,9,US,NETRUN,ROOT,Graph 0: {graph}\n{rows}").into()
}

pub(super) fn viewer_text(sketch: &Sketch) -> Vec<u8> {
    let (graph, rows) = (&sketch.graph, format!("\t\t{}: 7 cycles\n", sketch.name).repeat(sketch.operators));
    let total = "\tBackend (QNN (execute) time): 9 us";
    format!("Log File Created:\nExecute Stats (Average):\nGraph 0 ({graph}):\n\tNetRun: 9 us\n{rows}{total}\n").into()
}

pub(super) fn qhas(sketch: &Sketch) -> Vec<u8> {
    let node =
        json!({"qnn_op": sketch.name, "qnn_op_type": sketch.kind, "cycles": 7, "num_dominant_path_cycles_htp_0": 7});
    let tables = json!({"htp_overall_summary": {"data": []}, "qnn_op_instances_nodes": {"data": ["…"]}});
    with_each(sketch, json!({"model_id": sketch.graph, "data": tables}), node)
}

pub(super) fn optrace(sketch: &Sketch) -> Vec<u8> {
    let name = if sketch.operators > 1 { "op#" } else { &sketch.name };
    let kernel = json!({"ph": "X", "dur": 7, "args": {"ID": "#", "QNN Op Name": name, "QNN Op Type": sketch.kind}});
    with_each(sketch, json!({"traceEvents": ["…"]}), kernel)
}

pub(super) fn ai_hub(sketch: &Sketch) -> Vec<u8> {
    let job = json!({"execution_summary": {"estimated_inference_time": 9}, "execution_detail": ["…"]});
    with_each(sketch, job, json!({"name": sketch.name, "execution_cycles": 7}))
}

/// A task is named for its kind and its arguments, in brackets.
pub(super) fn autotvm(sketch: &Sketch) -> Vec<u8> {
    let trial = |index| {
        let kind = &sketch.name[..sketch.name.len().saturating_sub(2)];
        format!("{{\"result\":[[0.1],0,0,0],\"input\":[\"{index}\",{},[],0]}}\n", json!(kind))
    };
    (0..sketch.operators).map(trial).collect::<String>().into()
}

/// Written by hand from docs/capture.md, as the core's writer keeps to the limits.
pub(super) fn capture(sketch: &Sketch) -> Vec<u8> {
    // Protobuf counts bytes as postcard does.
    let counted = |content: &[u8]| onnx::field(1, content)[1..].to_vec();
    let record = |tag, parts: &[&[u8]]| [vec![tag], counted(&parts.concat())].concat();
    let operator = record(2, &[&counted(sketch.name.as_bytes()), &[0x94, 3, 0, 7, 3, 1, 0, 0, 0]]);
    let end = record(3, &[&[5, 1], &counted(sketch.graph.as_bytes()), &[0]]);
    [b"\x89QSC\x01\0\0\0".to_vec(), operator.repeat(sketch.operators), end, record(7, &[])].concat()
}

pub(super) fn npy(sketch: &Sketch) -> Vec<u8> {
    let dims: String = sketch.dims.iter().map(|dim| format!("{dim}, ")).collect();
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({dims}), }}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &[0; 32]].concat()
}
