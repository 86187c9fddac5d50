//! A DLC of version 4: the operators, tensors and weights that QNN compiles.

use super::TABLE_BYTES;
use super::archive::Archive;
use crate::limits::{Budget, MAX_OPERATORS, at_most};
use crate::model::{Affine, DataType, Role, Shape};
use crate::syntax::bytes::{offset, read, take};
use crate::syntax::flatbuffer::{Table, Tables};
use crate::syntax::schema;
use crate::syntax::zip::Member;
use crate::{Error, Result};

// The schema is not published. It was read from files of SDK 2.42 to 2.51. The member `model` holds the
// graphs, `model.params` says where their values are, and `model.params.bin` holds those.
schema! {
    usize;
    /// The header of `model` and of `model.params`, by byte.
    header_bytes {
        MAJOR = 2: "u16",
        ROOT = 8: "the FlatBuffer",
    }
    model_root {
        GRAPHS = 0: "[Graph]",
    }
    graph {
        NAME = 0: "string",
        NODES = 1: "[Node]",
        TENSORS = 2: "[Tensor]",
    }
    node {
        NAME = 0: "string",
        KIND = 1: "string",
        INPUTS = 2: "[string]",
        OUTPUTS = 3: "[string]",
        ATTRIBUTES = 4: "[Attribute]",
    }
    attribute {
        NAME = 0: "string",
        SCALAR = 3: "Scalar",
        TENSOR = 4: "Tensor",
    }
    scalar {
        INTEGER = 1: "u64, of which the low half is read",
        FLOAT = 2: "f64",
        STRING = 3: "string",
    }
    tensor {
        NAME = 1: "string",
        ROLE = 2: "i32",
        DIMS = 3: "[u32]",
        QUANTIZATION = 5: "Quantization",
        DATA_TYPE = 6: "u32",
    }
    quantization {
        ENCODING = 0: "i32: see encoding",
        PER_TENSOR = 2: "Scale",
        PER_AXIS = 3: "PerAxis",
        BLOCKWISE = 5: "Blockwise",
    }
    scale {
        BITS = 0: "u32",
        SCALE = 3: "f32",
        OFFSET = 4: "i32",
    }
    per_axis {
        AXIS = 0: "i32",
        SCALES = 1: "[Scale]",
    }
    blockwise {
        AXIS = 0: "i32",
        SCALES = 1: "[Scale], one for each channel",
        BITS = 4: "u8",
        MULTIPLIERS = 5: "[u8]",
    }
    params_root {
        GRAPHS = 0: "[GraphParams], in the graphs' order",
    }
    graph_params {
        CONSTANTS = 1: "[Data]",
        NODES = 2: "[NodeParams], in the nodes' order",
    }
    node_params {
        TENSORS = 0: "[Data], the values of the node's tensor attributes",
    }
    data {
        NAME = 0: "string",
        INLINE = 1: "[u8], in older files",
        SPAN = 3: "Span",
    }
    /// A place in `model.params.bin`.
    span {
        START = 0: "u64",
        LENGTH = 1: "u64",
    }
}

/// QNN's codes for the kinds of quantization.
mod encoding {
    pub(super) const PER_TENSOR: u32 = 0;
    pub(super) const PER_AXIS: u32 = 1;
    pub(super) const PER_TENSOR_WITH_BITS: u32 = 2;
    pub(super) const PER_AXIS_WITH_BITS: u32 = 3;
    pub(super) const BLOCKWISE_EXPANSION: u32 = 5;
    pub(super) const UNDEFINED: u32 = 0x7FFF_FFFF;
}

const MAGIC: [u8; 2] = [0xD5, 0x0A];
const VERSION: u16 = 4;

/// What a visit to one of a node's names costs a [`Budget`] beyond its text: about an empty string.
const NAME_BYTES: usize = 32;
/// What a channel costs a [`Budget`]: its scale and its offset.
const CHANNEL_BYTES: usize = size_of::<Affine>();

/// A view of a DLC's graphs.
///
/// ```
/// use qnnscope_core::format::model::{archive::Archive, dlc::Dlc};
///
/// fn operators(file: &[u8]) -> qnnscope_core::Result<usize> {
///     let Some(dlc) = Dlc::open(&Archive::parse(file)?)? else { return Ok(0) };
///     dlc.graphs().map(|graph| Ok(graph?.nodes().count())).sum()
/// }
/// let empty_archive = [&b"PK\x05\x06"[..], &[0; 18]].concat();
/// assert_eq!(operators(&empty_archive), Ok(0));
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Dlc<'a> {
    graphs: Tables<'a>,
    params: Tables<'a>,
    weights: &'a [u8],
}

/// One graph of a DLC.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Graph<'a> {
    /// Its name.
    pub name: &'a str,
    nodes: Tables<'a>,
    tensors: Tables<'a>,
    constants: Tables<'a>,
    node_params: Tables<'a>,
    weights: &'a [u8],
}

/// An operator.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Node<'a> {
    /// Its name, as profiles give it.
    pub name: &'a str,
    /// Its type, such as `Conv2d`.
    pub kind: &'a str,
    table: Table<'a>,
    params: Option<Table<'a>>,
    weights: &'a [u8],
}

/// A tensor's description.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Tensor<'a> {
    /// Its name.
    pub name: &'a str,
    /// What it is to its graph.
    pub role: Role,
    /// Its element type.
    pub data_type: DataType,
    /// Its dimensions.
    pub shape: Shape,
    /// How its codes map to real values.
    pub quantization: Quantization<'a>,
}

/// How a tensor's codes stand for real values.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Quantization<'a> {
    /// Its elements stand for themselves.
    None,
    /// One scale for all elements.
    PerTensor(Scale),
    /// One scale for each index of an axis.
    PerChannel {
        /// The axis of the channels.
        axis: u32,
        /// Each channel's scale.
        channels: Scales<'a>,
    },
    /// A block's scale is its channel's times its multiplier, channel after channel. `bits` is the
    /// width of a multiplier, and of a code.
    Lpbq {
        /// The axis of the channels.
        axis: u32,
        /// Each channel's scale.
        channels: Scales<'a>,
        /// Each block's multiplier.
        multipliers: &'a [u8],
        /// The width of a multiplier and of a code.
        bits: u32,
    },
    /// An encoding of QNN's that this release does not read.
    Other(u32),
}

impl Quantization<'_> {
    /// The bytes that a caller keeps for it.
    fn cost(&self) -> usize {
        match self {
            Self::PerChannel { channels, .. } => channels.0.len().saturating_mul(CHANNEL_BYTES),
            Self::Lpbq { channels, multipliers, .. } => {
                channels.0.len().saturating_mul(CHANNEL_BYTES).saturating_add(multipliers.len())
            }
            _ => 0,
        }
    }
}

/// The encoding of a tensor or of one channel.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Scale {
    /// The scale and the offset.
    pub affine: Affine,
    /// The bits in use, which may be fewer than the type's; 0 where not stated.
    pub bits: u32,
}

/// The encodings of a tensor's channels.
#[derive(Debug, Clone, Copy)]
pub struct Scales<'a>(Tables<'a>);

impl Iterator for Scales<'_> {
    type Item = Result<Scale>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.0.next()?.and_then(scale))
    }
}

/// The root of a member that is a FlatBuffer behind a version.
fn root<'a>(file: &'a [u8], member: &Member<'a>) -> Result<Table<'a>> {
    let at = member.position();
    if !member.data.starts_with(&MAGIC) {
        return Err(Error::Malformed { at, what: "a member of the DLC has no header" });
    }
    match read::<u16>(file, at + header_bytes::MAJOR, "the DLC's version")? {
        VERSION => Table::root(take(file, 0, at + member.data.len(), "a member")?, at + header_bytes::ROOT),
        major => Err(Error::Unsupported { what: "DLC version", found: major.into() }),
    }
}

impl<'a> Dlc<'a> {
    /// `None` for an archive with no graph to compile, such as a multi-SoC bundle.
    pub fn open(archive: &Archive<'a>) -> Result<Option<Self>> {
        let Archive { members, file } = archive;
        let Some(model) = members.member("model") else { return Ok(None) };
        let graphs = root(file, &model)?.tables(model_root::GRAPHS)?;
        let params = members.member("model.params").ok_or(Error::Invalid { what: "the DLC has no model.params" })?;
        let weights = members.member("model.params.bin").map(|member| member.data).unwrap_or_default();
        let dlc = Self { graphs, params: root(file, &params)?.tables(params_root::GRAPHS)?, weights };
        let metadata_bytes = model.data.len().saturating_add(params.data.len());
        dlc.check(Budget::for_input(metadata_bytes), Budget::for_input(file.len()))?;
        Ok(Some(dlc))
    }

    fn check(&self, mut budget: Budget, mut values: Budget) -> Result<()> {
        for graph in self.graphs() {
            let graph = graph?;
            budget.spend(TABLE_BYTES + graph.name.len())?;
            at_most(graph.nodes.len(), MAX_OPERATORS, "the number of operators")?;
            for node in graph.nodes() {
                node?.check(&mut budget)?;
            }
            for constant in graph.constants() {
                let (name, data) = constant?;
                budget.spend(TABLE_BYTES + name.len())?;
                values.spend(data.len())?;
            }
            for tensor in graph.tensors() {
                let tensor = tensor?;
                budget.spend(TABLE_BYTES + tensor.name.len())?;
                budget.spend(tensor.quantization.cost())?;
            }
        }
        Ok(())
    }

    /// The graphs, in the file's order.
    pub fn graphs(&self) -> impl Iterator<Item = Result<Graph<'a>>> + use<'a> {
        let Self { graphs, mut params, weights } = *self;
        graphs.map(move |table| {
            let table = table?;
            let params =
                params.next().ok_or(Error::Malformed { at: table.position(), what: "a graph has no parameters" })??;
            Ok(Graph {
                name: table.text(graph::NAME)?,
                nodes: table.tables(graph::NODES)?,
                tensors: table.tables(graph::TENSORS)?,
                constants: params.tables(graph_params::CONSTANTS)?,
                node_params: params.tables(graph_params::NODES)?,
                weights,
            })
        })
    }
}

impl<'a> Graph<'a> {
    /// The operators, in the file's order.
    pub fn nodes(&self) -> impl Iterator<Item = Result<Node<'a>>> + use<'a> {
        let Self { nodes, mut node_params, weights, .. } = *self;
        nodes.map(move |table| {
            let table = table?;
            let params = node_params.next().transpose()?;
            Ok(Node { name: table.text(node::NAME)?, kind: table.text(node::KIND)?, table, params, weights })
        })
    }

    /// The tensors, in no order.
    pub fn tensors(&self) -> impl Iterator<Item = Result<Tensor<'a>>> + use<'a> {
        self.tensors.map(|table| tensor(table?))
    }

    /// Each constant's name and stored values. Four-bit values take a byte each, and a constant of
    /// type f16 may be stored as f32.
    pub fn constants(&self) -> impl Iterator<Item = Result<(&'a str, &'a [u8])>> + use<'a> {
        let weights = self.weights;
        self.constants.map(move |table| data(table?, weights))
    }
}

impl<'a> Node<'a> {
    fn check(&self, budget: &mut Budget) -> Result<()> {
        budget.spend(TABLE_BYTES + self.name.len() + self.kind.len())?;
        for field in [node::INPUTS, node::OUTPUTS] {
            for name in self.table.texts(field)? {
                budget.spend(NAME_BYTES + name?.len())?;
            }
        }
        for attribute in self.table.tables(node::ATTRIBUTES)? {
            budget.spend(NAME_BYTES + attribute?.text(attribute::NAME)?.len())?;
        }
        if let Some(params) = self.params {
            for data in params.tables(node_params::TENSORS)? {
                budget.spend(NAME_BYTES + data?.text(data::NAME)?.len())?;
            }
        }
        Ok(())
    }

    /// The names of the tensors that it reads.
    pub fn inputs(&self) -> Result<impl Iterator<Item = Result<&'a str>> + use<'a>> {
        self.table.texts(node::INPUTS)
    }

    /// The names of the tensors that it writes.
    pub fn outputs(&self) -> Result<impl Iterator<Item = Result<&'a str>> + use<'a>> {
        self.table.texts(node::OUTPUTS)
    }

    /// The value of a parameter that is a small integer, such as the `operation` of an `Eltwise_Binary`.
    pub fn integer(&self, name: &str) -> Result<Option<u32>> {
        let Some(value) = self.scalar(name)? else { return Ok(None) };
        value.scalar(scalar::INTEGER).map(Some)
    }

    /// The value of a parameter that is a real number, such as the `min_value` of a `Neuron`.
    pub fn float(&self, name: &str) -> Result<Option<f64>> {
        let Some(value) = self.scalar(name)? else { return Ok(None) };
        Ok(Some(f64::from_bits(value.scalar(scalar::FLOAT)?)))
    }

    /// The value of a parameter that is a string, such as the `pool_type` of a `Pool`.
    pub fn string(&self, name: &str) -> Result<Option<&'a [u8]>> {
        let Some(value) = self.scalar(name)? else { return Ok(None) };
        value.bytes(scalar::STRING).map(Some)
    }

    fn scalar(&self, name: &str) -> Result<Option<Table<'a>>> {
        let Some(attribute) = self.attribute(name)? else { return Ok(None) };
        attribute.table(attribute::SCALAR)
    }

    /// The stored values of a parameter that is a tensor, such as a Transpose's `perm`.
    pub fn parameter(&self, name: &str) -> Result<Option<&'a [u8]>> {
        let Some(attribute) = self.attribute(name)? else { return Ok(None) };
        let Some(params) = self.params else { return Ok(None) };
        let Some(tensor) = attribute.table(attribute::TENSOR)? else { return Ok(None) };
        let all_data = params.tables(node_params::TENSORS)?;
        let Some(table) = find_named(all_data, data::NAME, tensor.text(tensor::NAME)?)? else { return Ok(None) };
        let (_, values) = data(table, self.weights)?;
        Ok(Some(values))
    }

    fn attribute(&self, name: &str) -> Result<Option<Table<'a>>> {
        find_named(self.table.tables(node::ATTRIBUTES)?, attribute::NAME, name)
    }
}

/// The first of `tables` that has `name` in `field`.
fn find_named<'a>(tables: Tables<'a>, field: usize, name: &str) -> Result<Option<Table<'a>>> {
    for table in tables {
        let table = table?;
        if table.text(field)? == name {
            return Ok(Some(table));
        }
    }
    Ok(None)
}

/// A constant's name and values.
fn data<'a>(table: Table<'a>, weights: &'a [u8]) -> Result<(&'a str, &'a [u8])> {
    let values = match table.table(data::SPAN)? {
        Some(span) => {
            let start = offset(span.scalar::<u64>(span::START)?);
            let length = offset(span.scalar::<u64>(span::LENGTH)?);
            take(weights, start, length, "a constant")?
        }
        None => table.bytes(data::INLINE)?,
    };
    Ok((table.text(data::NAME)?, values))
}

fn tensor(table: Table<'_>) -> Result<Tensor<'_>> {
    let data_type = DataType(table.scalar(tensor::DATA_TYPE)?);
    let name = table.text(tensor::NAME)?;
    let role = Role::from_code(table.scalar(tensor::ROLE)?);
    let shape = Shape::new(table.words(tensor::DIMS)?)?;
    let quantization = match table.table(tensor::QUANTIZATION)? {
        Some(table) if data_type.is_fixed_point() => quantization(table)?,
        _ => Quantization::None,
    };
    Ok(Tensor { name, role, data_type, shape, quantization })
}

fn quantization(table: Table<'_>) -> Result<Quantization<'_>> {
    let code = table.scalar::<u32>(quantization::ENCODING)?;
    let per_tensor = table.table(quantization::PER_TENSOR)?;
    let per_axis = table.table(quantization::PER_AXIS)?;
    let blockwise = table.table(quantization::BLOCKWISE)?;
    Ok(match code {
        encoding::PER_TENSOR | encoding::PER_TENSOR_WITH_BITS if let Some(table) = per_tensor => {
            Quantization::PerTensor(scale(table)?)
        }
        encoding::PER_AXIS | encoding::PER_AXIS_WITH_BITS if let Some(table) = per_axis => Quantization::PerChannel {
            axis: table.scalar(per_axis::AXIS)?,
            channels: Scales(table.tables(per_axis::SCALES)?),
        },
        encoding::BLOCKWISE_EXPANSION if let Some(table) = blockwise => Quantization::Lpbq {
            axis: table.scalar(blockwise::AXIS)?,
            channels: Scales(table.tables(blockwise::SCALES)?),
            multipliers: table.bytes(blockwise::MULTIPLIERS)?,
            bits: table.scalar::<u8>(blockwise::BITS)?.into(),
        },
        encoding::UNDEFINED => Quantization::None,
        other => Quantization::Other(other),
    })
}

fn scale(table: Table<'_>) -> Result<Scale> {
    let affine = Affine { scale: table.scalar(scale::SCALE)?, offset: table.scalar(scale::OFFSET)? };
    Ok(Scale { affine, bits: table.scalar(scale::BITS)? })
}
