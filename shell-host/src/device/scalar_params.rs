//! The parameters that decide an operator's class, for the graph JSON. The runner reports the operators
//! without them, so they are read from the DLC that it compiled.

use foldhash::HashMap;
use qnnscope_analysis::internal::load::Input;
use qnnscope_core::format::model::archive::Archive;
use qnnscope_core::format::model::dlc::{Dlc, Node};
use qnnscope_core::format::results::sanitised;
use qnnscope_runner::Span;
use serde_json::{Value, json};

use crate::disk::disk;

/// A graph JSON keys each value by QNN's code for its type, in decimal.
const UINT32: &str = "306";
const FLOAT32: &str = "562";
const BOOL8: &str = "1288";

/// One graph's `scalar_params`, by operator. Composing a graph sanitises its names, so these are too.
#[derive(Default)]
pub(super) struct ScalarParams {
    /// `None` for a name that several operators share.
    by_name: HashMap<String, Option<Value>>,
}

impl ScalarParams {
    /// Empty where QNN can read the DLC and we cannot: the graph is of use without its parameters.
    pub(super) fn read(dlc: &Span, graph_name: &str) -> Self {
        let Ok(Input { bytes: file, .. }) = Input::open(disk(), &dlc.path) else { return Self::default() };
        let start = dlc.start as usize;
        let Some(bytes) = file.get(start..start.saturating_add(dlc.len as usize)) else { return Self::default() };
        Self::parse(bytes, graph_name).unwrap_or_default()
    }

    fn parse(bytes: &[u8], graph_name: &str) -> qnnscope_core::Result<Self> {
        let mut params = Self::default();
        let Some(dlc) = Dlc::open(&Archive::parse(bytes)?)? else { return Ok(params) };
        for graph in dlc.graphs() {
            let graph = graph?;
            if key(graph.name) != key(graph_name) {
                continue;
            }
            for node in graph.nodes() {
                let node = node?;
                let name = key(node.name);
                let stated = if params.by_name.contains_key(&name) { None } else { Some(of_node(&node)?) };
                params.by_name.insert(name, stated);
            }
        }
        Ok(params)
    }

    /// `None` where they are not known. An empty object would say that each has its default.
    pub(super) fn of(&self, operator: &str) -> Option<&Value> {
        self.by_name.get(&key(operator))?.as_ref()
    }
}

fn key(name: &str) -> String {
    sanitised(name).to_string()
}

fn of_node(node: &Node<'_>) -> qnnscope_core::Result<Value> {
    let mut params = json!({});
    if let Some(code) = node.integer("operation")? {
        params["operation"] = json!({UINT32: code});
    }
    for name in ["min_value", "max_value"] {
        if let Some(bound) = node.float(name)? {
            // JSON has no infinity.
            params[name] = json!({FLOAT32: bound.clamp(f32::MIN.into(), f32::MAX.into())});
        }
    }
    for name in ["transpose_in0", "transpose_in1"] {
        if let Some(flag) = node.integer(name)? {
            params[name] = json!({BOOL8: flag});
        }
    }
    Ok(params)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bounds_are_those_of_onnx_runtime_s_own_graph_json() {
        let bytes = include_bytes!("../../../tests/data/onnxruntime/look_alikes/model.dlc");
        let theirs: Value =
            serde_json::from_str(include_str!("../../../tests/data/onnxruntime/look_alikes/graph.json")).unwrap();
        let dlc = Dlc::open(&Archive::parse(bytes).unwrap()).unwrap().unwrap();
        let ours = ScalarParams::parse(bytes, dlc.graphs().next().unwrap().unwrap().name).unwrap();
        for operator in ["relu6_op", "clamp_op"] {
            for bound in ["min_value", "max_value"] {
                assert_eq!(
                    ours.of(operator).unwrap()[bound],
                    theirs["graph"]["nodes"][operator]["scalar_params"][bound]
                );
            }
        }
        assert_eq!(ours.of("stranger"), None);
    }
}
