//! torch's export format: the JSON of an exported program, as far as it is read.

use foldhash::HashMap;
use qnnscope_core::model::{DataType, Permutation, Shape};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::python_json::Number;
use crate::model::graph::{Attributes, Bounds, Class, Graph, Op, Origin, TensorId};

#[derive(Deserialize)]
pub(super) struct Program {
    pub(super) graph_module: Module,
}

#[derive(Deserialize)]
pub(super) struct Module {
    pub(super) graph: TorchGraph,
    pub(super) signature: Signature,
}

#[derive(Deserialize)]
pub(super) struct Signature {
    /// Each has one key, its kind: `user_input`, `parameter`, `buffer` and so on.
    pub(super) input_specs: Vec<HashMap<String, serde_json::Value>>,
}

#[derive(Deserialize)]
pub(super) struct TorchGraph {
    pub(super) nodes: Vec<Node>,
    pub(super) outputs: Vec<Argument>,
    pub(super) tensor_values: HashMap<String, TensorValue>,
}

#[derive(Deserialize)]
pub(super) struct Node {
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
pub(super) struct Argument {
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
pub(super) struct TensorValue {
    dtype: u32,
    sizes: Vec<Size>,
}

#[derive(Deserialize)]
struct Size {
    as_int: Option<u32>,
}

impl Argument {
    pub(super) fn tensors(&self) -> impl Iterator<Item = &str> {
        self.as_tensor.iter().chain(self.as_tensors.iter().flatten()).map(|tensor| tensor.name.as_str())
    }
}

impl Node {
    pub(super) fn inputs(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().flat_map(|input| input.arg.tensors())
    }

    pub(super) fn outputs(&self) -> impl Iterator<Item = &str> {
        self.outputs.iter().flat_map(Argument::tensors)
    }

    pub(super) fn to_op(&self, graph: &mut Graph, instruction: u32) -> Op {
        let name = self.name.as_deref().or(self.outputs().next()).unwrap_or(&self.target).to_owned();
        let inputs = self.inputs().map(|name| graph.tensor_named(name)).collect();
        let outputs: Vec<TensorId> = self.outputs().map(|name| graph.tensor_named(name)).collect();
        // This is what the QNN backend calls the result.
        if let Some(&output) = outputs.first() {
            graph.tensors[output].aliases = vec![format!("{name}@0")];
        }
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
            origin: self.metadata.origin().map(Into::into),
            instruction: Some(instruction),
            debug_handle: self.debug_handle(),
            ..Op::new(name, kind, &attributes)
        }
    }

    pub(super) fn debug_handle(&self) -> Option<u32> {
        self.metadata.debug_handle.parse().ok()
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
    fn origin(&self) -> Option<Origin> {
        let module = self.nn_module_stack.rsplit(';').next().and_then(|entry| entry.split(',').nth(1));
        Origin::traced(module.unwrap_or_default(), &self.stack_trace)
    }
}

impl TensorValue {
    /// The codes are those of torch's export format, which are not ExecuTorch's.
    pub(super) fn data_type(&self) -> Option<DataType> {
        Some(match self.dtype {
            1 => DataType::U8,
            2 => DataType::I8,
            3 => DataType::I16,
            4 => DataType::I32,
            5 => DataType::I64,
            6 => DataType::F16,
            7 => DataType::F32,
            8 => DataType::F64,
            14 => DataType::U16,
            _ => return None,
        })
    }

    /// `None` where a size is symbolic.
    pub(super) fn shape(&self) -> qnnscope_core::Result<Option<Shape>> {
        let sizes: Option<Vec<u32>> = self.sizes.iter().map(|size| size.as_int).collect();
        sizes.map(Shape::new).transpose()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn class(operator: &str, inputs: Value) -> Class {
        let target = format!("executorch.exir.dialects.edge.ops.aten.{operator}.default");
        let node = json!({"target": target, "inputs": inputs, "outputs": [], "metadata": {}});
        Node::deserialize(node).unwrap().to_op(&mut Graph::default(), 0).class
    }

    #[test]
    fn a_clamp_has_the_bounds_of_its_arguments() {
        let relu6 =
            json!([{"name": "min_val", "arg": {"as_float": 0.0}}, {"name": "max_val", "arg": {"as_float": 6.0}}]);
        assert_eq!(class("hardtanh", relu6), Class::Clamp(Bounds::RELU6));
        assert_eq!(class("hardtanh", json!([])), Class::Clamp(Bounds::PLUS_MINUS_ONE));
        let relu = json!([{"name": "min", "arg": {"as_int": 0}}, {"name": "max", "arg": {"as_none": true}}]);
        assert_eq!(class("clamp", relu), Class::Clamp(Bounds::RELU));
        let at_run_time = json!([{"name": "min", "arg": {"as_tensor": {"name": "low"}}}]);
        assert_eq!(class("clamp", at_run_time), Class::UnknownClamp);
    }
}
