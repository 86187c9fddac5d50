//! ONNX Runtime's wrapper: each `EPContext` node is a partition, and the other nodes run on the CPU.

use foldhash::HashMap;
use qnnscope_core::format::model::onnx::{Node, Onnx};

use super::folder::Folder;
use crate::error::{Error, InFile, Result};
use crate::load::Input;
use crate::load::model::payload::Payloads;
use crate::model::graph::Graph;
use crate::model::{Kind, Model, Step, Work};

pub(super) const EP_CONTEXT: &str = "EPContext";

/// The attributes of an `EPContext` node.
struct Partition<'a> {
    graph: &'a str,
    provider: &'a str,
    /// The binary, or its file's name; empty where another node has it.
    content: &'a [u8],
    is_embedded: bool,
    /// `wrapper_name=binary_name;` pairs.
    renamed: &'a str,
}

impl<'a> Partition<'a> {
    fn new(node: &Node<'a>) -> qnnscope_core::Result<Option<Self>> {
        if node.op_type != EP_CONTEXT {
            return Ok(None);
        }
        let text = |name| node.attribute(name)?.text();
        let name = text("partition_name")?;
        Ok(Some(Self {
            graph: if name.is_empty() { node.name } else { name },
            provider: text("source")?,
            content: node.attribute("ep_cache_context")?.bytes()?,
            is_embedded: node.attribute("embed_mode")?.int()? != Some(0),
            renamed: text("io_name_overrides")?,
        }))
    }

    fn is_qnn(&self) -> bool {
        self.provider.is_empty() || self.provider.to_ascii_lowercase().starts_with("qnn")
    }

    fn name_ports(&self, graph: &mut Graph) {
        for (outer, inner) in self.renamed.split(';').filter_map(|pair| pair.split_once('=')) {
            if let Some(id) = graph.tensor_id(inner) {
                graph.tensors[id].aliases.push(outer.to_owned());
            }
        }
    }
}

pub(super) fn read(model: &mut Model, input: &Input, file: &Onnx<'_>) -> Result<Vec<Step>> {
    let path = &input.path;
    let mut payloads = Payloads::within(&input.bytes);
    let mut folder = Folder::of(input);
    // One node can carry the binary for others, earlier ones too, so all are loaded first.
    let mut carried = Vec::new();
    for node in file.nodes() {
        carried.push(match Partition::new(&node.in_file(path)?).in_file(path)? {
            Some(partition) if partition.is_qnn() && !partition.content.is_empty() => {
                Some(load(model, input, &partition, &mut payloads, &mut folder)?)
            }
            _ => None,
        });
    }
    let holders = payloads_by_graph(model);
    let mut steps = Vec::new();
    for (index, (node, carried)) in (0..).zip(file.nodes().zip(carried)) {
        let node = node.in_file(path)?;
        let work = match Partition::new(&node).in_file(path)? {
            None => Work::Cpu { name: node.name.to_owned(), op_type: node.op_type.to_owned(), reason: None },
            Some(partition) if !partition.is_qnn() => Work::Delegate { backend: partition.provider.to_owned() },
            Some(partition) => {
                let payload = carried.or(holders.get(partition.graph).copied());
                let graph = match payload {
                    Some(payload) => payloads.graph(payload, partition.graph).in_file(path)?,
                    None => None,
                };
                add_graph(model, &node, &partition, graph);
                Work::Qnn { graph: partition.graph.to_owned(), payload, compile_spec: None }
            }
        };
        steps.push(Step { index, work });
    }
    Ok(steps)
}

fn payloads_by_graph(model: &Model) -> HashMap<String, usize> {
    let mut holders = HashMap::default();
    for context in &model.contexts {
        for graph in &context.graphs {
            holders.insert(graph.name.clone(), context.payload);
        }
    }
    holders
}

/// Adds a partition's graph to the model, and notes what the wrapper expects of it in vain.
fn add_graph(model: &mut Model, node: &Node<'_>, partition: &Partition<'_>, graph: Option<Graph>) {
    let Some(mut graph) = graph else {
        model.strangers.push(format!("the graph {}", partition.graph));
        return;
    };
    partition.name_ports(&mut graph);
    if let Some(stranger) = first_stranger(node, &graph) {
        model.strangers.push(stranger);
    }
    model.graphs.push(graph);
}

/// An input or output of the wrapper's node that the binary's graph lacks.
fn first_stranger(node: &Node<'_>, graph: &Graph) -> Option<String> {
    let index = graph.tensor_index();
    node.inputs()
        .chain(node.outputs())
        .flatten()
        .find(|name| index.closest(name).is_none())
        .map(|name| format!("the tensor {name}"))
}

fn load(
    model: &mut Model,
    input: &Input,
    partition: &Partition<'_>,
    payloads: &mut Payloads,
    folder: &mut Folder<'_>,
) -> Result<usize> {
    if partition.is_embedded {
        return payloads.add(model, &input.bytes.keep(partition.content)).in_file(&input.path);
    }
    let name = String::from_utf8_lossy(partition.content);
    let bytes = folder.open(&name)?.ok_or_else(|| {
        Error::missing_side_file(&input.path, &name)
            .next("Copy that file into the same folder under that name, or compile with ep.context_embed_mode=1.")
    })?;
    let side = Input::from_bytes(&input.workspace, &folder.path(&name)?, bytes)?;
    if !matches!(side.kind, Kind::ContextBinary | Kind::Dlc) {
        return Err(side.wrong_kind("the context binary that its wrapper needs"));
    }
    payloads.make_room(&side.bytes);
    model.side_files.push(side.path.clone());
    payloads.add(model, &side.bytes).in_file(&side.path)
}
