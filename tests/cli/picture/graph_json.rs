use std::path::Path;

use serde_json::{Map, Value, json};

/// Writes `graph.json` from operators given as (name, type, inputs). Each writes `<name>.out`, and
/// an input that ends in `.weight` is a constant.
pub(super) fn write_graph(folder: &Path, ops: &[(String, &str, Vec<String>)]) {
    let tensor = |role: u32| {
        let encoding = json!({"definition": 1, "encoding": 0, "scale_offset": {"scale": 0.5, "offset": -3}});
        json!({"type": role, "data_type": 1032, "dims": [1, 8], "quant_params": encoding})
    };
    let (mut tensors, mut nodes) = (Map::new(), Map::new());
    for (index, (name, kind, inputs)) in ops.iter().enumerate() {
        for input in inputs {
            tensors.entry(input).or_insert(tensor(if input.ends_with(".weight") { 4 } else { 0 }));
        }
        tensors.insert(format!("{name}.out"), tensor(if index + 1 == ops.len() { 1 } else { 3 }));
        nodes.insert(
            name.clone(),
            json!({"type": kind, "input_names": inputs, "output_names": [format!("{name}.out")]}),
        );
    }
    let graph: Value = json!({"graph": {"tensors": tensors, "nodes": nodes}});
    std::fs::write(folder.join("graph.json"), graph.to_string()).unwrap();
}
