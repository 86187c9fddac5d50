//! The graph vocabulary: tensors and, where a file has them, operators and source locations.

pub mod composed;
mod encoding;
mod merge;
pub mod names;
mod order;
mod pairing;

use foldhash::HashMap;
use qnnscope_core::model::{DataType, Role, Shape};

use crate::bytes::Bytes;

pub use encoding::{Encoding, Granularity};
pub use merge::merge;

/// An index into [`Graph::tensors`].
pub type TensorId = usize;
/// An index into [`Graph::ops`].
pub type OpId = usize;

/// One QNN graph, which is one partition of one method. What a file does not say is `None` or empty.
#[derive(Debug, Clone, Default)]
pub struct Graph {
    pub name: String,
    pub method: Option<String>,
    /// The same number as in the profile's batches: for ExecuTorch, the instruction.
    pub partition: Option<u32>,
    /// What its best file describes.
    pub level: Level,
    /// Add to it only through [`Graph::tensor_named`].
    pub tensors: Vec<Tensor>,
    /// Once loaded, each operator comes after those that it reads from.
    pub ops: Vec<Op>,
    by_name: HashMap<String, TensorId>,
}

/// What a file describes. Where files disagree, the earlier level is believed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// A compiled graph's inputs and outputs, and nothing between them.
    Compiled,
    /// The operators and tensors that QNN is given.
    #[default]
    Converted,
    /// QNN's operators by name, with no edges.
    Traced,
    /// The user's model, in its own layout and with its own operators.
    Source,
    /// Encodings by name, for whichever graph has those tensors.
    Overrides,
    /// The part of a method that QNN does not run.
    Cpu,
}

#[derive(Debug, Clone, Default)]
pub struct Tensor {
    pub name: String,
    /// Its names in other files, such as the source model's.
    pub aliases: Vec<String>,
    pub role: Role,
    pub data_type: Option<DataType>,
    pub shape: Option<Shape>,
    /// The axes whose size may change between runs, up to that in `shape`.
    pub dynamic_axes: Vec<usize>,
    pub encoding: Encoding,
    /// The transpose that takes it back to the source model's order, where the file says:
    /// `[0, 3, 1, 2]` for a channels-last tensor of a channels-first model.
    pub to_source_order: Option<Vec<usize>>,
    pub producer: Option<OpId>,
    /// A constant's stored values.
    pub data: Option<Bytes>,
}

#[derive(Debug, Clone, Default)]
pub struct Op {
    pub name: String,
    /// The source model's nodes that it stands for.
    pub aliases: Vec<String>,
    /// Its type, such as `Conv2d`.
    pub kind: String,
    pub inputs: Vec<TensorId>,
    pub outputs: Vec<TensorId>,
    /// A Transpose's `perm`.
    pub permutation: Option<Vec<usize>>,
    /// Which operation an `Eltwise_Binary` is, by QNN's code.
    pub operation: Option<u32>,
    pub origin: Option<Origin>,
    /// The ExecuTorch instruction that runs it.
    pub instruction: Option<u32>,
    /// ExecuTorch's number for its node.
    pub debug_handle: Option<u32>,
}

/// Where an operator comes from in the user's source code.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Origin {
    pub module: String,
    pub file: String,
    pub line: u32,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.module.as_str() {
            "" => write!(f, "{}:{}", self.file, self.line),
            module => write!(f, "{module} ({}:{})", self.file, self.line),
        }
    }
}

impl Graph {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// The tensor of exactly this name, which is added if it is new.
    pub fn tensor_named(&mut self, name: &str) -> TensorId {
        if let Some(&id) = self.by_name.get(name) {
            return id;
        }
        self.by_name.insert(name.to_owned(), self.tensors.len());
        self.tensors.push(Tensor { name: name.to_owned(), ..Tensor::default() });
        self.tensors.len() - 1
    }

    /// Its name, with its partition where that tells it from its method's other graphs.
    pub fn label(&self) -> String {
        self.partition
            .filter(|&partition| partition > 0)
            .map_or(self.name.clone(), |partition| format!("{} #{partition}", self.name))
    }

    pub fn tensor_id(&self, name: &str) -> Option<TensorId> {
        self.by_name.get(name).copied()
    }

    /// The tensor of exactly this name, to be filled in.
    pub fn entry(&mut self, name: &str) -> &mut Tensor {
        let id = self.tensor_named(name);
        &mut self.tensors[id]
    }

    pub fn add_op(&mut self, op: Op) {
        for &output in &op.outputs {
            self.tensors[output].producer = Some(self.ops.len());
        }
        self.ops.push(op);
    }

    /// About how many bytes a copy of it takes.
    pub fn footprint(&self) -> usize {
        let tensor =
            |tensor: &Tensor| size_of::<Tensor>() + 2 * tensor.name.len() + size_of_val(tensor.encoding.affines());
        let op = |op: &Op| size_of::<Op>() + op.name.len() + size_of_val(&op.inputs[..]);
        self.name.len() + self.tensors.iter().map(tensor).chain(self.ops.iter().map(op)).sum::<usize>()
    }

    /// For each tensor, the operators that read it.
    pub fn consumers(&self) -> Vec<Vec<OpId>> {
        let mut consumers = vec![Vec::new(); self.tensors.len()];
        for (id, op) in self.ops.iter().enumerate() {
            op.inputs.iter().for_each(|&input| consumers[input].push(id));
        }
        consumers
    }

    pub fn tensor_index(&self) -> names::Index<TensorId> {
        names::Index::with_aliases(self.tensors.iter().map(|tensor| (&tensor.name, &tensor.aliases)))
    }

    pub fn op_index(&self) -> names::Index<OpId> {
        names::Index::with_aliases(self.ops.iter().map(|op| (&op.name, &op.aliases)))
    }
}

impl Tensor {
    /// Such as `1×≤128×64`, where the middle axis is dynamic.
    pub fn shape_text(&self) -> Option<String> {
        let shape = self.shape?;
        let size = |(axis, size)| format!("{}{size}", if self.dynamic_axes.contains(&axis) { "≤" } else { "" });
        Some(if shape.is_empty() {
            shape.to_string()
        } else {
            shape.iter().enumerate().map(size).collect::<Vec<_>>().join("×")
        })
    }
}

impl Op {
    /// QNN's code of addition among the binary operations.
    pub const ADD: u32 = 0;

    pub fn is_addition(&self) -> bool {
        match self.kind.as_str() {
            "Eltwise_Binary" | "ElementWiseBinary" => self.operation == Some(Self::ADD),
            kind => matches!(kind, "ElementWiseAdd" | "Add" | "aten.add"),
        }
    }

    /// Whether it only moves or re-encodes the values of its first input.
    pub fn is_copy(&self) -> bool {
        const COPIES: &[&str] = &[
            "Transpose",
            "Convert",
            "Reshape",
            "Quantize",
            "Dequantize",
            "Cast",
            "Squeeze",
            "ExpandDims",
            "Unsqueeze",
            "Flatten",
            "Identity",
            "QuantizeLinear",
            "DequantizeLinear",
            "aten.permute_copy",
            "aten.view_copy",
            "aten.squeeze_copy",
            "aten.unsqueeze_copy",
            "aten.clone",
            "aten._to_copy",
        ];
        COPIES.contains(&self.kind.as_str())
    }
}
