//! An ETRecord: the torch graph of each method, with source lines. Its pickles are never opened.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexMap;
use qnnscope_core::format::model::archive::Archive;
use qnnscope_core::limits::Budget;
use qnnscope_core::model::{DataType, Permutation, Role, Shape};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::python_json::{self, Number};
use crate::error::{Error, InFile, Result};
use crate::load::Input;
use crate::model::Model;
use crate::model::graph::{Attributes, Bounds, Class, Graph, Level, Op, Origin, TensorId};

#[derive(Deserialize)]
struct Program {
    graph_module: Module,
}

#[derive(Deserialize)]
struct Module {
    graph: TorchGraph,
    signature: Signature,
}

#[derive(Deserialize)]
struct Signature {
    /// Each has one key, its kind: `user_input`, `parameter`, `buffer` and so on.
    input_specs: Vec<HashMap<String, serde_json::Value>>,
}

#[derive(Deserialize)]
struct TorchGraph {
    nodes: Vec<Node>,
    outputs: Vec<Argument>,
    tensor_values: HashMap<String, TensorValue>,
}

#[derive(Deserialize)]
struct Node {
    name: Option<String>,
    target: String,
    inputs: Vec<Named>,
    outputs: Vec<Argument>,
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Named {
    name: String,
    arg: Argument,
}

#[derive(Deserialize)]
struct Argument {
    as_tensor: Option<TensorName>,
    as_tensors: Option<Vec<TensorName>>,
    as_ints: Option<Vec<i64>>,
    as_int: Option<Number>,
    as_float: Option<Number>,
    as_bool: Option<bool>,
    as_none: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct TensorName {
    name: String,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Metadata {
    debug_handle: String,
    nn_module_stack: String,
    stack_trace: String,
}

#[derive(Deserialize)]
struct TensorValue {
    dtype: u32,
    sizes: Vec<Size>,
}

#[derive(Deserialize)]
struct Size {
    as_int: Option<u32>,
}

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
        // The first of these has the names and handles that QNN uses; the others are from before its passes.
        let mut names =
            ["edge_after_transform", "edge_dialect_exported_program"].map(|stage| format!("{stage}/{method}")).to_vec();
        names.extend((method == "forward").then(|| "edge_dialect_exported_program".to_owned()));
        let Some(Program { graph_module }) = member(input, &members, &names)? else { continue };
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

/// A node, and the instruction that runs it.
type Placed<'a> = (&'a Node, u32);

/// The nodes of each delegate call, and under `None` those that run on the CPU.
fn partitions<'a>(nodes: &'a [Node], instructions: &BTreeMap<u32, Handles>) -> BTreeMap<Option<u32>, Vec<Placed<'a>>> {
    let mut calls = HashMap::<i64, Vec<(Option<u32>, u32)>>::default();
    for (&instruction, handles) in instructions.iter().rev() {
        match handles {
            Handles::Kernel(handle) => calls.entry(*handle).or_default().push((None, instruction)),
            Handles::Delegate(handles) => {
                handles.iter().for_each(|handle| drop(calls.insert(*handle, vec![(Some(instruction), instruction)])));
            }
        }
    }
    let mut partitions = BTreeMap::<_, Vec<_>>::new();
    for node in nodes {
        let Some(calls) = node.metadata.debug_handle.parse().ok().and_then(|handle| calls.get_mut(&handle)) else {
            continue;
        };
        // The nodes that one torch operator became share its handle, and take its calls in turn.
        let call = if calls.len() > 1 { calls.pop() } else { calls.last().copied() };
        call.into_iter()
            .for_each(|(partition, instruction)| partitions.entry(partition).or_default().push((node, instruction)));
    }
    partitions
}

/// What a partition needs to know of the method around it.
struct Surroundings<'a> {
    values: &'a HashMap<String, TensorValue>,
    constants: foldhash::HashSet<&'a str>,
    /// How often each tensor is read, or returned.
    uses: HashMap<&'a str, usize>,
}

impl<'a> Surroundings<'a> {
    fn new(module: &'a Module) -> Self {
        let specs = module.signature.input_specs.iter().flatten().filter(|(kind, _)| *kind != "user_input");
        let mut constants: foldhash::HashSet<&str> =
            specs.filter_map(|(_, spec)| spec["arg"]["name"].as_str()).collect();
        let mut uses = HashMap::default();
        for node in &module.graph.nodes {
            if node.inputs().all(|name| constants.contains(name)) {
                constants.extend(node.outputs());
            }
        }
        let returned = module.graph.outputs.iter().flat_map(Argument::tensors);
        module
            .graph
            .nodes
            .iter()
            .flat_map(Node::inputs)
            .chain(returned)
            .for_each(|name| *uses.entry(name).or_default() += 1);
        Self { values: &module.graph.tensor_values, constants, uses }
    }

    fn graph(&self, method: &str, partition: Option<u32>, nodes: &[Placed<'_>]) -> qnnscope_core::Result<Graph> {
        let mut graph =
            Graph::new(if partition.is_some() { method.to_owned() } else { format!("{method} on the CPU") });
        (graph.method, graph.partition) = (Some(method.to_owned()), partition);
        graph.level = if partition.is_some() { Level::Source } else { Level::Cpu };
        for &(node, instruction) in nodes {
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
                let dims: Option<Vec<u32>> = value.sizes.iter().map(|size| size.as_int).collect();
                (tensor.data_type, tensor.shape) = (data_type(value.dtype), dims.map(Shape::new).transpose()?);
            }
        }
        Ok(graph)
    }
}

impl Argument {
    fn tensors(&self) -> impl Iterator<Item = &str> {
        self.as_tensor.iter().chain(self.as_tensors.iter().flatten()).map(|tensor| tensor.name.as_str())
    }
}

impl Node {
    fn inputs(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().flat_map(|input| input.arg.tensors())
    }

    fn outputs(&self) -> impl Iterator<Item = &str> {
        self.outputs.iter().flat_map(Argument::tensors)
    }

    fn to_op(&self, graph: &mut Graph, instruction: u32) -> Op {
        let name = self.name.as_deref().or(self.outputs().next()).unwrap_or(&self.target).to_owned();
        let inputs = self.inputs().map(|name| graph.tensor_named(name)).collect();
        let outputs: Vec<TensorId> = self.outputs().map(|name| graph.tensor_named(name)).collect();
        // This is what the QNN backend calls the result.
        outputs.first().into_iter().for_each(|&output| graph.tensors[output].aliases = vec![format!("{name}@0")]);
        // `executorch.exir.dialects.edge.ops.aten.relu.default` is `aten.relu`.
        let qualified = self.target.rsplit_once("ops.").map_or(self.target.as_str(), |(_, rest)| rest);
        let kind = qualified.rsplit_once('.').map_or(qualified, |(kind, _)| kind).to_owned();
        let permutation = if Class::of_type(&kind) == Class::Transpose { self.permutation() } else { None };
        let attributes = Attributes {
            bounds: self.bounds(&kind),
            transposed: self.argument("transposed").and_then(|argument| argument.as_bool),
            ..Attributes::default()
        };
        Op {
            inputs,
            outputs,
            permutation,
            origin: self.metadata.origin(),
            instruction: Some(instruction),
            debug_handle: self.metadata.debug_handle.parse().ok(),
            ..Op::new(name, kind, &attributes)
        }
    }

    fn argument(&self, name: &str) -> Option<&Argument> {
        self.inputs.iter().find(|input| input.name == name).map(|input| &input.arg)
    }

    /// `None` where a bound is only known at run time.
    fn bounds(&self, kind: &str) -> Option<Bounds> {
        let min = self.bound(["min", "min_val"])?;
        let max = self.bound(["max", "max_val"])?;
        Some(Attributes::bounds_or_defaults(kind, min, max))
    }

    /// `Some(None)` for a bound that is left out. clamp and hardtanh have their own names for it.
    fn bound(&self, names: [&str; 2]) -> Option<Option<f32>> {
        match names.into_iter().find_map(|name| self.argument(name)) {
            Some(argument) if argument.as_none.is_none() => {
                let Number(bound) = argument.as_float.or(argument.as_int)?;
                Some(Some(bound as f32))
            }
            _ => Some(None),
        }
    }

    /// torch counts negative axes from the end.
    fn permutation(&self) -> Option<Permutation> {
        let dims = self.argument("dims")?.as_ints.as_ref()?;
        Permutation::new(dims.iter().map(|dim| dim.rem_euclid(dims.len() as i64) as usize)).ok()
    }
}

impl Metadata {
    /// The innermost module, and the innermost `File "…", line N` of the trace.
    fn origin(&self) -> Option<Origin> {
        let module = self.nn_module_stack.rsplit(';').next().and_then(|entry| entry.split(',').nth(1));
        let (file, rest) = self.stack_trace.rsplit_once("File \"")?.1.split_once("\", line ")?;
        let line = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        Some(Origin { module: module.unwrap_or_default().to_owned(), file: file.to_owned(), line })
    }
}

/// From the scalar type of torch's export format, which is not ExecuTorch's.
fn data_type(code: u32) -> Option<DataType> {
    use DataType as T;
    [(1, T::U8), (2, T::I8), (3, T::I16), (4, T::I32), (5, T::I64), (6, T::F16), (7, T::F32), (8, T::F64), (14, T::U16)]
        .into_iter()
        .find_map(|(known, data_type)| (known == code).then_some(data_type))
}
