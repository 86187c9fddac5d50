//! What one operator is given and how much it has to do, apart from its graph.

use qnnscope_core::model::{DataType, Permutation, Shape};

use super::class::Class;
use super::id::TensorId;
use super::op::Op;
use super::structure::Graph;
use super::tensor::Tensor;

/// A Concat may have hundreds, and the first few tell it from another.
const MOST_INPUTS: usize = 4;

/// Its counts saturate.
#[derive(Debug, Clone, PartialEq)]
pub struct Outline {
    /// Its [exact type](Op::exact_kind).
    pub kind: String,
    /// Of its activations and its weight.
    pub inputs: Vec<Shape>,
    /// Of its first result.
    pub shape: Shape,
    pub input_type: Option<DataType>,
    pub data_type: Option<DataType>,
    pub permutation: Option<Permutation>,
    /// Of the largest activation that it reads whole or writes.
    pub elements: u64,
    /// The multiply-accumulates of a convolution or a product; 0 for any other operator.
    pub macs: u64,
    /// Of all its inputs and results, as the graph stores them. `None` where a type or a shape is not stated.
    pub bytes: Option<u64>,
    pub weight: Option<Weight>,
}

/// The constant of a convolution or a product.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Weight {
    pub elements: u64,
    pub bits: Option<u32>,
}

/// One way in which an operator differs from another: its own value, and then the other's.
#[derive(Debug, Clone, PartialEq)]
pub enum Difference {
    Kind(String, String),
    Inputs(Vec<Shape>, Vec<Shape>),
    Shape(Shape, Shape),
    InputType(DataType, DataType),
    DataType(DataType, DataType),
    WeightBits(u32, u32),
    Permutation(Permutation, Permutation),
}

impl Outline {
    /// `None` where the graph does not give the shape of its result.
    pub fn of(graph: &Graph, op: &Op) -> Option<Self> {
        let result = &graph.tensors[*op.outputs.first()?];
        let shape = result.shape?;
        let is_data = |&&id: &&TensorId| !graph.is_constant(id) || Some(id) == op.weight();
        let inputs: Vec<&Tensor> = op.inputs.iter().filter(is_data).map(|&id| &graph.tensors[id]).collect();
        let mut input_shapes = Vec::with_capacity(inputs.len().min(MOST_INPUTS));
        input_shapes.extend(inputs.iter().filter_map(|tensor| tensor.shape).take(MOST_INPUTS));
        let all_tensors = op.inputs.iter().chain(&op.outputs).map(|&id| graph.tensors[id].bytes());
        Some(Self {
            kind: op.exact_kind().to_owned(),
            inputs: input_shapes,
            shape,
            input_type: inputs.first().and_then(|tensor| tensor.data_type),
            data_type: result.data_type,
            permutation: op.permutation,
            elements: largest_activation(graph, op),
            macs: macs(graph, op, shape).unwrap_or(0),
            bytes: sum_of_all(all_tensors),
            weight: weight(graph, op),
        })
    }

    pub fn differences_from(&self, other: &Self) -> Vec<Difference> {
        let mut differences = Vec::new();
        if self.kind != other.kind {
            differences.push(Difference::Kind(self.kind.clone(), other.kind.clone()));
        }
        if self.inputs != other.inputs {
            differences.push(Difference::Inputs(self.inputs.clone(), other.inputs.clone()));
        }
        if self.shape != other.shape {
            differences.push(Difference::Shape(self.shape, other.shape));
        }
        if let Some((ours, theirs)) = if_unequal(self.input_type, other.input_type) {
            differences.push(Difference::InputType(ours, theirs));
        }
        if let Some((ours, theirs)) = if_unequal(self.data_type, other.data_type) {
            differences.push(Difference::DataType(ours, theirs));
        }
        if let Some((ours, theirs)) = if_unequal(self.weight_bits(), other.weight_bits()) {
            differences.push(Difference::WeightBits(ours, theirs));
        }
        if let Some((ours, theirs)) = if_unequal(self.permutation, other.permutation) {
            differences.push(Difference::Permutation(ours, theirs));
        }
        differences
    }

    fn weight_bits(&self) -> Option<u32> {
        self.weight?.bits
    }
}

/// What a file does not state is no difference.
fn if_unequal<T: PartialEq>(ours: Option<T>, theirs: Option<T>) -> Option<(T, T)> {
    ours.zip(theirs).filter(|(ours, theirs)| ours != theirs)
}

fn sum_of_all(counts: impl Iterator<Item = Option<u64>>) -> Option<u64> {
    let mut sum = 0u64;
    for count in counts {
        sum = sum.saturating_add(count?);
    }
    Some(sum)
}

fn elements(shape: Shape) -> u64 {
    shape.elements().unwrap_or(u64::MAX)
}

fn largest_activation(graph: &Graph, op: &Op) -> u64 {
    let reads_only_a_part = matches!(op.class, Class::Slice | Class::Gather);
    let read = op.inputs.iter().filter(|&&id| !reads_only_a_part && !graph.is_constant(id));
    read.chain(&op.outputs).filter_map(|&id| graph.tensors[id].shape).map(elements).max().unwrap_or(0)
}

fn weight(graph: &Graph, op: &Op) -> Option<Weight> {
    let id = op.weight().filter(|&id| op.class.is_matrix_product() && graph.is_constant(id))?;
    let tensor = &graph.tensors[id];
    let bits = tensor.encoding.bits().or(tensor.data_type.map(DataType::bits));
    Some(Weight { elements: elements(tensor.shape?), bits })
}

fn macs(graph: &Graph, op: &Op, result: Shape) -> Option<u64> {
    let weight = graph.tensors[op.weight()?].shape?;
    let input = graph.tensors[*op.inputs.first()?].shape;
    match op.class {
        Class::Convolution => convolution_macs(op, input, weight, result),
        Class::FullyConnected | Class::MatMul => {
            let columns = result.last()?;
            // The weight may be transposed, or packed.
            let depth = match &weight[..] {
                [.., depth, last] if last == columns => *depth,
                [.., rows, depth] if rows == columns && op.kind != "MatMulNBits" => *depth,
                _ => *input?.last()?,
            };
            Some(elements(result).saturating_mul(depth.into()))
        }
        _ => None,
    }
}

/// The whole filter is applied at each position of the result or, if it is transposed, of the input.
fn convolution_macs(op: &Op, input: Option<Shape>, filter: Shape, result: Shape) -> Option<u64> {
    let output_axis = op.channel_axis(filter.len())?;
    let last = filter.len() - 1;
    let is_transposed = output_axis == 1 || op.kind.to_ascii_lowercase().contains("transpose");
    let positions = if is_transposed {
        let input_axis = match output_axis {
            0 => last,
            1 => 0,
            _ => last - 1,
        };
        elements(input?).checked_div(filter[input_axis].into())?
    } else {
        elements(result).checked_div(filter[output_axis].into())?
    };
    Some(positions.saturating_mul(elements(filter)))
}
