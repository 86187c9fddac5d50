//! ONNX Runtime's wrapper: each `EPContext` node is a partition, and the other nodes run on the CPU.

use foldhash::HashMap;
use qnnscope_core::format::model::onnx::{Node, Onnx};

use super::folder::Folder;
use crate::error::{Error, InFile, Result};
use crate::load::Input;
use crate::load::model::payload::Payloads;
use crate::model::graph::Graph;
use crate::model::shipment::NOT_BESIDE;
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
        Ok(Some(Self {
            graph: Some(text("partition_name")?).filter(|name| !name.is_empty()).unwrap_or(node.name),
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
            graph.tensor_id(inner).into_iter().for_each(|id| graph.tensors[id].aliases.push(outer.to_owned()));
        }
    }
}

pub(super) fn read(model: &mut Model, input: &Input, file: &Onnx<'_>) -> Result<Vec<Step>> {
    let nodes = file.nodes().map(|node| Ok((node?, Partition::new(&node?)?)));
    let nodes: Vec<_> = nodes.collect::<qnnscope_core::Result<_>>().in_file(&input.path)?;
    let (mut payloads, mut folder) = (Payloads::within(&input.bytes), Folder::of(input));
    let mut carried = Vec::new();
    for (_, partition) in &nodes {
        let carrier = partition.as_ref().filter(|partition| partition.is_qnn() && !partition.content.is_empty());
        carried.push(carrier.map(|carrier| load(model, input, carrier, &mut payloads, &mut folder)).transpose()?);
    }
    let graphs = model
        .contexts
        .iter()
        .flat_map(|context| context.graphs.iter().map(|graph| (graph.name.clone(), context.payload)));
    let holders: HashMap<String, usize> = graphs.collect();
    let mut steps = Vec::new();
    for (index, ((node, partition), carried)) in (0..).zip(nodes.iter().zip(carried)) {
        let work = match partition {
            None => Work::Cpu { name: node.name.to_owned(), op_type: node.op_type.to_owned(), reason: None },
            Some(partition) if !partition.is_qnn() => Work::Delegate { backend: partition.provider.to_owned() },
            Some(partition) => {
                let payload = carried.or(holders.get(partition.graph).copied());
                let graph =
                    payload.map(|payload| payloads.graph(payload, partition.graph)).transpose().in_file(&input.path)?;
                if let Some(mut graph) = graph.flatten() {
                    partition.name_ports(&mut graph);
                    model.strangers.extend(first_stranger(node, &graph));
                    model.graphs.push(graph);
                } else {
                    model.strangers.push(format!("the graph {}", partition.graph));
                }
                Work::Qnn { graph: partition.graph.to_owned(), payload, compile_spec: None }
            }
        };
        steps.push(Step { index, work });
    }
    Ok(steps)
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
        Error::file(&input.path, format_args!("its context binary, {name}, {NOT_BESIDE}"))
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
