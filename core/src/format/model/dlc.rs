//! A DLC of version 4: the operators, tensors and weights that QNN compiles.

use super::TABLE_BYTES;
use super::archive::Archive;
use crate::limits::{Budget, MAX_OPERATORS, at_most};
use crate::model::{Affine, DataType, Role, Shape};
use crate::syntax::bytes::{offset, read, take};
use crate::syntax::flatbuffer::{Table, Tables};
use crate::syntax::zip::Member;
use crate::{Error, Result};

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
    if !member.data.starts_with(&[0xD5, 0x0A]) {
        return Err(Error::Malformed { at, what: "a member of the DLC has no header" });
    }
    match read::<u16>(file, at + 2, "the DLC's version")? {
        4 => Table::root(take(file, 0, at + member.data.len(), "a member")?, at + 8),
        major => Err(Error::Unsupported { what: "DLC version", found: major.into() }),
    }
}

impl<'a> Dlc<'a> {
    /// `None` for an archive with no graph to compile, such as a multi-SoC bundle.
    pub fn open(archive: &Archive<'a>) -> Result<Option<Self>> {
        let Archive(members, file) = archive;
        let Some(model) = members.member("model") else { return Ok(None) };
        let graphs = root(file, &model)?.tables(0)?;
        let params = members.member("model.params").ok_or(Error::Invalid { what: "the DLC has no model.params" })?;
        let weights = members.member("model.params.bin").map(|member| member.data).unwrap_or_default();
        let dlc = Self { graphs, params: root(file, &params)?.tables(0)?, weights };
        dlc.check(
            Budget::for_input(model.data.len().saturating_add(params.data.len())),
            Budget::for_input(file.len()),
        )?;
        Ok(Some(dlc))
    }

    fn check(&self, mut budget: Budget, mut values: Budget) -> Result<()> {
        for graph in self.graphs() {
            let graph = graph?;
            budget.spend(TABLE_BYTES + graph.name.len())?;
            at_most(graph.nodes.len(), MAX_OPERATORS, "the number of operators")?;
            graph.nodes().try_for_each(|node| node?.check(&mut budget))?;
            for constant in graph.constants() {
                let (name, data) = constant?;
                budget.spend(TABLE_BYTES + name.len())?;
                values.spend(data.len())?;
            }
            for tensor in graph.tensors() {
                let tensor = tensor?;
                budget.spend(TABLE_BYTES + tensor.name.len())?;
                budget.spend(match tensor.quantization {
                    Quantization::PerChannel { channels, .. } => channels.0.len().saturating_mul(8),
                    Quantization::Lpbq { channels, multipliers, .. } => {
                        channels.0.len().saturating_mul(8).saturating_add(multipliers.len())
                    }
                    _ => 0,
                })?;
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
                name: table.text(0)?,
                nodes: table.tables(1)?,
                tensors: table.tables(2)?,
                constants: params.tables(1)?,
                node_params: params.tables(2)?,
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
            let (table, params) = (table?, node_params.next().transpose()?);
            Ok(Node { name: table.text(0)?, kind: table.text(1)?, table, params, weights })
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
        for field in [2, 3] {
            self.table.texts(field)?.try_for_each(|name| budget.spend(32 + name?.len()))?;
        }
        for tables in [Some(self.table.tables(4)), self.params.map(|params| params.tables(0))].into_iter().flatten() {
            tables?.try_for_each(|table| budget.spend(32 + table?.text(0)?.len()))?;
        }
        Ok(())
    }

    /// The names of the tensors that it reads.
    pub fn inputs(&self) -> Result<impl Iterator<Item = Result<&'a str>> + use<'a>> {
        self.table.texts(2)
    }

    /// The names of the tensors that it writes.
    pub fn outputs(&self) -> Result<impl Iterator<Item = Result<&'a str>> + use<'a>> {
        self.table.texts(3)
    }

    /// The value of a parameter that is a small integer, such as the `operation` of an `Eltwise_Binary`.
    pub fn integer(&self, name: &str) -> Result<Option<u32>> {
        let Some(attribute) = named(self.table.tables(4)?, name)? else { return Ok(None) };
        attribute.table(3)?.map(|value| value.scalar(1)).transpose()
    }

    /// The stored values of a parameter that is a tensor, such as a Transpose's `perm`.
    pub fn parameter(&self, name: &str) -> Result<Option<&'a [u8]>> {
        let (Some(attribute), Some(params)) = (named(self.table.tables(4)?, name)?, self.params) else {
            return Ok(None);
        };
        let Some(tensor) = attribute.table(4)? else { return Ok(None) };
        named(params.tables(0)?, tensor.text(1)?)?.map(|table| Ok(data(table, self.weights)?.1)).transpose()
    }
}

/// The first of `tables` whose first field is `name`.
fn named<'a>(tables: Tables<'a>, name: &str) -> Result<Option<Table<'a>>> {
    for table in tables {
        if table?.text(0)? == name {
            return table.map(Some);
        }
    }
    Ok(None)
}

fn data<'a>(table: Table<'a>, weights: &'a [u8]) -> Result<(&'a str, &'a [u8])> {
    let values = match table.table(3)? {
        Some(span) => take(weights, offset(span.scalar::<u64>(0)?), offset(span.scalar::<u64>(1)?), "a constant")?,
        None => table.bytes(1)?,
    };
    Ok((table.text(0)?, values))
}

fn tensor(table: Table<'_>) -> Result<Tensor<'_>> {
    let data_type = DataType(table.scalar(6)?);
    Ok(Tensor {
        name: table.text(1)?,
        role: Role::from_code(table.scalar(2)?),
        data_type,
        shape: Shape::new(table.vector(3)?.iter().copied().map(u32::from_le_bytes))?,
        quantization: table
            .table(5)?
            .filter(|_| data_type.is_fixed_point())
            .map_or(Ok(Quantization::None), quantization)?,
    })
}

fn quantization(table: Table<'_>) -> Result<Quantization<'_>> {
    Ok(match (table.scalar::<u32>(0)?, table.table(2)?, table.table(3)?, table.table(5)?) {
        (0 | 2, Some(one), ..) => Quantization::PerTensor(scale(one)?),
        (1 | 3, _, Some(many), _) => {
            Quantization::PerChannel { axis: many.scalar(0)?, channels: Scales(many.tables(1)?) }
        }
        (5, .., Some(blocks)) => Quantization::Lpbq {
            axis: blocks.scalar(0)?,
            channels: Scales(blocks.tables(1)?),
            multipliers: blocks.bytes(5)?,
            bits: blocks.scalar::<u8>(4)?.into(),
        },
        (0x7FFF_FFFF, ..) => Quantization::None,
        (code, ..) => Quantization::Other(code),
    })
}

fn scale(table: Table<'_>) -> Result<Scale> {
    Ok(Scale { affine: Affine { scale: table.scalar(3)?, offset: table.scalar(4)? }, bits: table.scalar(0)? })
}
