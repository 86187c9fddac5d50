//! An ETRecord: the torch graph of each method, with source lines. Its pickles are never opened.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use qnnscope_core::format::model::archive::Archive;
use qnnscope_core::limits::Budget;
use qnnscope_core::model::Role;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::python_json;
use super::torch_export::{Argument, Module, Node, Program, TensorValue};
use crate::error::{Error, InFile, Result};
use crate::load::Input;
use crate::model::Model;
use crate::model::graph::{Graph, Level};

/// A delegate call stands for many nodes, a kernel call for one.
#[derive(Deserialize)]
#[serde(untagged)]
enum Handles {
    Kernel(i64),
    Delegate(Vec<i64>),
}

pub(super) fn read(model: &mut Model, input: &Input) -> Result<()> {
    let members: HashMap<&str, &[u8]> = Archive::parse(&input.bytes).in_file(&input.path)?.members().collect();
    let handles: IndexMap<String, BTreeMap<u32, Handles>> = member(input, &members, &["debug_handle_map".into()])?
        .ok_or_else(|| {
            Error::file(&input.path, "the ETRecord has no debug_handle_map")
                .next("Generate it again, passing the ExecuTorch program as well as the edge program.")
        })?;
    let mut budget = Budget::for_input(input.bytes.len());
    for (method, instructions) in &handles {
        let Some(Program { graph_module }) = member(input, &members, &program_names(method))? else { continue };
        let surroundings = Surroundings::new(&graph_module);
        for (partition, nodes) in partitions(&graph_module.graph.nodes, instructions) {
            let graph = surroundings.graph(method, partition, &nodes).in_file(&input.path)?;
            budget.spend(graph.footprint()).in_file(&input.path)?;
            model.graphs.push(graph);
        }
    }
    model.graphs.sort_by_key(|graph| graph.level);
    Ok(())
}

/// The first of `names` that the archive has.
fn member<T: DeserializeOwned>(input: &Input, members: &HashMap<&str, &[u8]>, names: &[String]) -> Result<Option<T>> {
    let found = names.iter().find_map(|name| members.get_key_value(name.as_str()));
    found.map(|(name, json)| python_json::parse(&String::from_utf8_lossy(json), &input.path.join(name))).transpose()
}

/// The members that may hold a method's program. The first has the names and handles that QNN uses; the
/// others are from before its passes.
fn program_names(method: &str) -> Vec<String> {
    let mut names = vec![format!("edge_after_transform/{method}"), format!("edge_dialect_exported_program/{method}")];
    if method == "forward" {
        names.push("edge_dialect_exported_program".to_owned());
    }
    names
}

/// An instruction that runs a node.
#[derive(Clone, Copy)]
struct Call {
    instruction: u32,
    /// `None` on the CPU.
    partition: Option<u32>,
}

/// A node, and the instruction that runs it.
struct Scheduled<'a> {
    node: &'a Node,
    instruction: u32,
}

/// The calls for each debug handle, the last one first.
fn calls_by_handle(instructions: &BTreeMap<u32, Handles>) -> HashMap<i64, Vec<Call>> {
    let mut calls = HashMap::<i64, Vec<Call>>::default();
    for (&instruction, handles) in instructions.iter().rev() {
        match handles {
            Handles::Kernel(handle) => calls.entry(*handle).or_default().push(Call { instruction, partition: None }),
            Handles::Delegate(handles) => {
                for &handle in handles {
                    calls.insert(handle, vec![Call { instruction, partition: Some(instruction) }]);
                }
            }
        }
    }
    calls
}

/// The nodes of each delegate call, and under `None` those that run on the CPU.
fn partitions<'a>(
    nodes: &'a [Node],
    instructions: &BTreeMap<u32, Handles>,
) -> BTreeMap<Option<u32>, Vec<Scheduled<'a>>> {
    let mut calls = calls_by_handle(instructions);
    let mut partitions = BTreeMap::<_, Vec<_>>::new();
    for node in nodes {
        let Some(handle) = node.debug_handle() else { continue };
        let Some(calls) = calls.get_mut(&i64::from(handle)) else { continue };
        // The nodes that one torch operator became share its handle, and take its calls in turn.
        let call = if calls.len() > 1 { calls.pop() } else { calls.last().copied() };
        if let Some(Call { instruction, partition }) = call {
            partitions.entry(partition).or_default().push(Scheduled { node, instruction });
        }
    }
    partitions
}

/// What a partition needs to know of the method around it.
struct Surroundings<'a> {
    values: &'a HashMap<String, TensorValue>,
    constants: HashSet<&'a str>,
    /// How often each tensor is read, or returned.
    uses: HashMap<&'a str, usize>,
}

impl<'a> Surroundings<'a> {
    fn new(module: &'a Module) -> Self {
        let specs = module.signature.input_specs.iter().flatten().filter(|(kind, _)| *kind != "user_input");
        let mut constants: HashSet<&str> = specs.filter_map(|(_, spec)| spec["arg"]["name"].as_str()).collect();
        let mut uses = HashMap::default();
        for node in &module.graph.nodes {
            if node.inputs().all(|name| constants.contains(name)) {
                constants.extend(node.outputs());
            }
        }
        let read = module.graph.nodes.iter().flat_map(Node::inputs);
        let returned = module.graph.outputs.iter().flat_map(Argument::tensors);
        for name in read.chain(returned) {
            *uses.entry(name).or_default() += 1;
        }
        Self { values: &module.graph.tensor_values, constants, uses }
    }

    fn graph(&self, method: &str, partition: Option<u32>, nodes: &[Scheduled<'_>]) -> qnnscope_core::Result<Graph> {
        let mut graph =
            Graph::new(if partition.is_some() { method.to_owned() } else { format!("{method} on the CPU") });
        graph.method = Some(method.to_owned());
        graph.partition = partition;
        graph.level = if partition.is_some() { Level::Source } else { Level::Cpu };
        for &Scheduled { node, instruction } in nodes {
            let op = node.to_op(&mut graph, instruction);
            graph.add_op(op);
        }
        let readers = graph.consumers();
        for (tensor, readers) in graph.tensors.iter_mut().zip(readers) {
            let name = tensor.name.as_str();
            tensor.role = match tensor.producer {
                _ if self.constants.contains(name) => Role::Constant,
                None => Role::Input,
                Some(_) if self.uses.get(name).is_some_and(|&uses| uses > readers.len()) => Role::Output,
                Some(_) => Role::Intermediate,
            };
            if let Some(value) = self.values.get(name) {
                tensor.data_type = value.data_type();
                tensor.shape = value.shape()?;
            }
        }
        Ok(graph)
    }
}
