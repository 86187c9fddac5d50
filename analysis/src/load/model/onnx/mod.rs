//! ONNX models: float, QDQ, or wrappers of context binaries.

mod constants;
mod folder;
mod operator;
mod qdq;
mod wrapper;

use qnnscope_core::format::model::onnx::{self, Onnx, ValueInfo};
use qnnscope_core::model::{Role, Shape};

use self::constants::Constants;
pub(crate) use self::folder::Folder;
use crate::error::{InFile, Result};
use crate::load::Input;
use crate::model::graph::{Graph, Level};
use crate::model::{Dim, Method, Model, Port};

pub(super) fn read(model: &mut Model, input: &Input) -> Result<()> {
    let file = Onnx::parse(&input.bytes).in_file(&input.path)?;
    let graph = as_written(input)?;
    let ports = |values: &mut dyn Iterator<Item = qnnscope_core::Result<ValueInfo<'_>>>| {
        values.map(|value| port(&value?)).collect::<qnnscope_core::Result<Vec<_>>>().in_file(&input.path)
    };
    let (inputs, outputs) = (ports(&mut file.inputs())?, ports(&mut file.outputs())?);
    let mut method = Method { name: graph.name.clone(), inputs, outputs, ..Method::default() };
    method.inputs.retain(|port| graph.tensor_id(&port.name).is_some_and(|id| graph.tensors[id].role != Role::Constant));
    model.details.extend((!file.producer.is_empty()).then(|| ("producer", file.producer.to_owned())));
    if graph.ops.iter().any(|op| op.kind == wrapper::EP_CONTEXT) {
        method.steps = wrapper::read(model, input, &file)?;
    } else {
        model.graphs.push(qdq::folded(graph));
    }
    model.methods.push(method);
    Ok(())
}

/// With every QuantizeLinear and DequantizeLinear in its place. A `Constant` node is a constant.
pub fn as_written(input: &Input) -> Result<Graph> {
    let path = &input.path;
    let file = Onnx::parse(&input.bytes).in_file(path)?;
    let mut graph = Graph::new(file.name);
    graph.level = Level::Source;
    describe(&mut graph, &file).in_file(path)?;
    let mut constants = Constants::new(input);
    for constant in file.initializers() {
        let constant = constant.in_file(path)?;
        constants.add(&mut graph, constant.name, &constant)?;
    }
    for node in file.nodes() {
        let node = node.in_file(path)?;
        let op = operator::read(&mut graph, &node, &mut constants)?;
        match (node.op_type, node.attribute("value").and_then(|value| value.constant()).in_file(path)?) {
            ("Constant", Some(constant)) => {
                constants.add(&mut graph, node.outputs().next().unwrap_or(Ok("")).in_file(path)?, &constant)?
            }
            _ => {
                qdq::note_encoding(&mut graph, &op, &node, &mut constants)?;
                graph.add_op(op);
            }
        }
    }
    super::finish(&mut graph, path)?;
    Ok(graph)
}

fn describe(graph: &mut Graph, file: &Onnx<'_>) -> qnnscope_core::Result<()> {
    let with = |role| move |value| (role, value);
    let values = file.inputs().map(with(Role::Input)).chain(file.outputs().map(with(Role::Output)));
    for (role, value) in values.chain(file.intermediates().map(with(Role::Intermediate))) {
        let value = value?;
        let fixed = |dim: &Dim| if let Dim::Fixed(size) = dim { Some(*size) } else { None };
        let dims: Option<Vec<u32>> = port(&value)?.dims.iter().map(fixed).collect();
        let tensor = graph.entry(value.name);
        if tensor.role == Role::Intermediate {
            (tensor.role, tensor.data_type) = (role, value.data_type);
            tensor.shape = dims.filter(|_| value.dims().is_some()).map(Shape::new).transpose()?;
        }
    }
    Ok(())
}

fn port(value: &ValueInfo<'_>) -> qnnscope_core::Result<Port> {
    let dim = |dim| match dim {
        onnx::Dim::Fixed(size) => Dim::Fixed(size),
        onnx::Dim::Symbolic(name) => Dim::Symbolic(name.to_owned()),
    };
    let dims = value.dims().into_iter().flatten().map(|read| read.map(dim)).collect::<qnnscope_core::Result<_>>()?;
    Ok(Port { name: value.name.to_owned(), data_type: value.data_type, dims, value: None })
}
