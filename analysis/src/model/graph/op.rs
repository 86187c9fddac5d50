//! An operator, classified once from its type and its attributes.

use std::sync::Arc;

use qnnscope_core::model::Permutation;

use super::catalog::{self, Operands};
use super::class::{Bounds, Class};
use super::family;
use super::id::TensorId;
use super::origin::Origin;

/// Make one with [`Op::new`], which classifies it. What a file does not say is `None` or empty.
#[derive(Debug, Clone, Default)]
pub struct Op {
    pub name: String,
    /// The source model's nodes that it stands for.
    pub aliases: Vec<String>,
    /// Its type as the file spells it, such as `Conv2d`. This is for display: rules ask `class`.
    pub kind: String,
    pub class: Class,
    /// QNN's code for which operator an `Eltwise_Binary` or the like is.
    pub operation: Option<u32>,
    /// The type that such an operator has in other files, such as `ElementWiseAdd`.
    pub selected_kind: Option<&'static str>,
    /// Read it through [`Op::weight`], [`Op::bias`] and [`Op::channel_axis`].
    pub operands: Option<Operands>,
    pub inputs: Vec<TensorId>,
    pub outputs: Vec<TensorId>,
    /// A Transpose's `perm`.
    pub permutation: Option<Permutation>,
    /// Whether it is a Pad that adds only zeros, or copies of its input's values.
    pub pads_within_range: bool,
    pub origin: Option<Arc<Origin>>,
    /// The ExecuTorch instruction that runs it.
    pub instruction: Option<u32>,
    /// ExecuTorch's number for its node.
    pub debug_handle: Option<u32>,
}

/// The attributes that decide an operator's class and the order of its weight. The default is for a
/// file that gives none.
#[derive(Debug, Clone, Copy, Default)]
pub struct Attributes<'a> {
    /// QNN's `operation`.
    pub operation: Option<u32>,
    /// QNN's `pool_type`, or the `eltwise_type` of older converters.
    pub selected_kind: &'a [u8],
    /// A clamp's bounds, from its attributes or its constant inputs.
    pub bounds: Option<Bounds>,
    /// ONNX's `transB`, QNN's `transpose_in1`, or the `transposed` of torch's convolution.
    pub transposed: Option<bool>,
}

impl Attributes<'_> {
    /// The bounds of a clamp of this type, for a file that leaves out those that have their defaults.
    pub fn bounds_or_defaults(kind: &str, min: Option<f32>, max: Option<f32>) -> Bounds {
        let defaults = catalog::default_bounds(kind);
        Bounds { min: min.unwrap_or(defaults.min), max: max.unwrap_or(defaults.max) }
    }
}

impl Op {
    pub fn new(name: impl Into<String>, kind: impl Into<String>, attributes: &Attributes<'_>) -> Self {
        let kind = kind.into();
        let selected_kind = family::member(&kind, attributes.operation, attributes.selected_kind);
        let mut class = Class::of_type(selected_kind.unwrap_or(&kind));
        if class == Class::UnknownClamp
            && let Some(bounds) = attributes.bounds
            && bounds.min <= bounds.max
        {
            class = Class::Clamp(bounds);
        }
        let operands = catalog::operands(&kind, class, attributes.transposed);
        let operation = if family::members(&kind).is_empty() { None } else { attributes.operation };
        Self { name: name.into(), kind, class, operation, selected_kind, operands, ..Self::default() }
    }

    /// Its name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.aliases)
    }

    /// The path of its innermost `torch.nn.Module`; `None` where that is unknown, or the model itself.
    pub fn module(&self) -> Option<&str> {
        self.origin.as_ref().map(|origin| origin.module.as_str()).filter(|module| !module.is_empty())
    }

    /// The NPU takes other types for the gamma of an ONNX LayerNorm than for that of the other normalisations.
    pub(crate) fn is_onnx_layer_norm(&self) -> bool {
        self.kind == "LayerNormalization"
    }

    /// Whether ONNX Runtime's quantizer gives this result the encoding of the first input.
    pub(crate) fn passes_encoding_to(&self, output: TensorId) -> bool {
        match self.kind.as_str() {
            "Pad" => self.pads_within_range,
            // The second result is the indices.
            "TopK" => self.outputs.first() == Some(&output),
            // The quantizer has no rule for these, unlike the rest of their classes.
            "Identity" | "GatherND" | "Upsample" | "GlobalAveragePool" | "GlobalMaxPool" => false,
            _ => self.class.shares_input_range(),
        }
    }

    /// The input that is the weight of a convolution, a product or a normalisation. It need not be a
    /// constant: a MatMul may multiply two activations.
    pub fn weight(&self) -> Option<TensorId> {
        self.inputs.get(usize::from(self.operands?.weight)).copied()
    }

    pub fn bias(&self) -> Option<TensorId> {
        self.inputs.get(usize::from(self.operands?.bias?)).copied()
    }

    /// The axis that counts the output channels, in its weight of this rank. The operator decides it: the
    /// shape cannot, as a weight may be square.
    pub fn channel_axis(&self, weight_rank: usize) -> Option<usize> {
        self.operands?.channels?.at_rank(weight_rank)
    }

    /// Its type, as exactly as the file gives it: `ElementWiseAdd`, and not `Eltwise_Binary`.
    pub fn exact_kind(&self) -> &str {
        self.selected_kind.unwrap_or(&self.kind)
    }

    /// Whether both may be the same operator of QNN, which a DLC and a graph JSON can spell differently.
    pub fn may_have_type_of(&self, other: &Self) -> bool {
        let ours = self.exact_kind();
        let theirs = other.exact_kind();
        ours == theirs || family::members(ours).contains(&theirs) || family::members(theirs).contains(&ours)
    }

    /// Whether it is one of torch's. An ETRecord states float types for these, however they are quantized.
    pub fn is_torch(&self) -> bool {
        catalog::torch_name(&self.kind).is_some()
    }

    /// Whether it is one of ONNX's operators that take codes with their scales, such as QLinearConv.
    pub fn is_qoperator(&self) -> bool {
        catalog::is_qoperator(&self.kind)
    }

    /// A converter folds one into the layer before it.
    pub(crate) fn is_batch_norm(&self) -> bool {
        self.kind == "BatchNormalization"
    }

    /// ONNX's operators without a class whose result holds their input's values, and at most a fill.
    pub(crate) fn only_moves_or_pads(&self) -> bool {
        let kinds = ["Pad", "Dropout", "DepthToSpace", "SpaceToDepth", "GatherND", "GatherElements", "Compress"];
        kinds.contains(&self.kind.as_str())
    }

    /// Whether its result is known from its input's shape, with no value.
    pub(crate) fn reads_only_a_shape(&self) -> bool {
        matches!(self.kind.as_str(), "Shape" | "Size")
    }

    pub fn is_addition(&self) -> bool {
        self.class == Class::Add
    }

    /// Whether it only moves or re-encodes the values of its first input.
    pub fn is_copy(&self) -> bool {
        self.class.is_copy()
    }
}
