//! ONNX Runtime's operator trace: which ONNX nodes each QNN operator stands for, and which were refused.

use serde::Deserialize;

use crate::error::Result;
use crate::load::Input;
use crate::model::graph::{Attributes, Graph, Level, Op};
use crate::model::{Method, Model, Step, Work};
use crate::text::listed;

#[derive(Deserialize)]
struct Trace {
    #[serde(default)]
    model_name: String,
    #[serde(default)]
    soc_traces: Vec<SocTrace>,
    /// Here before schema 2.
    compilation_target: Option<Target>,
    subgraph_traces: Vec<Subgraph>,
    #[serde(default)]
    unsupported_nodes: Vec<Unsupported>,
}

#[derive(Deserialize)]
struct SocTrace {
    compilation_target: Target,
}

#[derive(Deserialize)]
struct Target {
    #[serde(default)]
    htp_arch: String,
}

#[derive(Deserialize)]
struct Subgraph {
    graph_name: String,
    op_mappings: Vec<Mapping>,
    #[serde(default)]
    tensor_mappings: Vec<Mapping>,
}

#[derive(Deserialize)]
struct Mapping {
    dst_name: String,
    #[serde(default)]
    dst_qnn_op_type: String,
    sources: Vec<Source>,
}

#[derive(Deserialize)]
struct Source {
    name: String,
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
struct Unsupported {
    node_index: u32,
    node_name: String,
    op_type: String,
    reason: String,
}

pub(super) fn read(model: &mut Model, input: &Input) -> Result<()> {
    let trace: Trace = input.json()?;
    let targets = trace.soc_traces.iter().map(|soc| &soc.compilation_target).chain(&trace.compilation_target);
    let targets = listed(targets.map(|target| target.htp_arch.to_lowercase()).filter(|arch| !arch.is_empty()), 8);
    if !targets.is_empty() {
        model.details.push(("compiled for", targets));
    }
    model.graphs = trace.subgraph_traces.into_iter().map(Subgraph::into_graph).collect();
    let partitions = (0..).zip(&model.graphs).map(|(index, graph)| Step {
        index,
        work: Work::Qnn { graph: graph.name.clone(), payload: None, compile_spec: None },
    });
    let refused = trace.unsupported_nodes.into_iter().map(|node| Step {
        index: node.node_index,
        work: Work::Cpu { name: node.node_name, op_type: node.op_type, reason: Some(node.reason) },
    });
    model.methods.push(Method {
        name: trace.model_name,
        steps: partitions.chain(refused).collect(),
        ..Method::default()
    });
    Ok(())
}

impl Subgraph {
    fn into_graph(self) -> Graph {
        let mut graph = Graph::new(self.graph_name);
        graph.level = Level::Traced;
        for mapping in self.tensor_mappings {
            // The sources are a whole group of nodes with their inputs. Its last tensor is this one only
            // if this one is named after a node of the group, and is not a copy made for it.
            let is_result = mapping.sources.iter().any(|source| source.kind == "OP" && source.name == mapping.dst_name);
            let tensor = graph.entry(&mapping.dst_name);
            if is_result && let Some(result) = mapping.sources(|source| source.kind == "TENSOR").pop() {
                tensor.aliases = vec![result];
            }
        }
        for mapping in self.op_mappings {
            // A node that the layout pass renamed has its first name listed as a tensor's.
            let is_node = |source: &Source| {
                source.kind == "OP"
                    || mapping.dst_name.strip_prefix(&source.name).is_some_and(|rest| rest.starts_with("_token_"))
            };
            let aliases = mapping.sources(is_node);
            graph.add_op(Op { aliases, ..Op::new(mapping.dst_name, mapping.dst_qnn_op_type, &Attributes::default()) });
        }
        graph
    }
}

impl Mapping {
    fn sources(&self, keep: impl Fn(&Source) -> bool) -> Vec<String> {
        self.sources
            .iter()
            .filter(|source| keep(source) && source.name != self.dst_name)
            .map(|source| source.name.clone())
            .collect()
    }
}
