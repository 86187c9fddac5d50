//! The metadata of a QNN context binary: a header, then a FlatBuffer. The compiled blob after it is
//! opaque and never touched, so reading a 4 GB file costs a few pages.

use super::TABLE_BYTES;
use crate::limits::Budget;
use crate::model::{Affine, DataType, Role, Shape, TensorInfo, Version};
use crate::syntax::bytes::{Scalar, offset, read, take};
use crate::syntax::flatbuffer::{Table, Tables};
use crate::{Error, Result};

/// A checked view of a context binary.
///
/// ```
/// use qnnscope_core::format::model::context_binary::ContextBinary;
///
/// fn first_input(file: &[u8]) -> qnnscope_core::Result<Option<&str>> {
///     let binary = ContextBinary::parse(file)?;
///     Ok(binary.graphs().flat_map(|graph| graph.inputs()).map(|input| input.name).next())
/// }
/// let from_a_later_sdk = [0, 0, 0, 3, 0, 0, 0, 1];
/// let refusal = first_input(&from_a_later_sdk).unwrap_err();
/// assert_eq!(refusal.to_string(), "context binary header version 3 is not supported");
/// ```
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct ContextBinary<'a> {
    /// The SDK build that compiled it, such as `v2.51.0.260929181845`.
    pub build_id: &'a str,
    /// The backend that it is for; 6 is the HTP.
    pub backend_id: u32,
    /// The version of QNN's own interface.
    pub core_api: Version,
    /// The version of the backend's interface.
    pub backend_api: Version,
    /// The version of the compiled blob.
    pub blob_version: Version,
    /// The size of the compiled blob.
    pub blob_bytes: u64,
    /// QNN's id of the target chip; `Some(0)` where none was set, `None` before SDK 2.28.
    pub soc_model: Option<u32>,
    /// The Hexagon architecture (75 is v75); `None` before SDK 2.28.
    pub htp_arch: Option<u32>,
    /// Bytes after the blob. The runtime refuses a file that has any.
    pub trailing_bytes: usize,
    graphs: Tables<'a>,
}

/// One graph of a context binary.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Graph<'a> {
    /// Its name, which need not be unique among files.
    pub name: &'a str,
    /// How it was compiled, from SDK 2.28 on.
    pub build: Option<GraphBuild>,
    inputs: Tables<'a>,
    outputs: Tables<'a>,
}

/// What the compiler settled on for a graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct GraphBuild {
    /// DRAM for activations that do not fit in VTCM.
    pub spill_fill_bytes: u64,
    /// The VTCM that the chip must grant.
    pub vtcm_bytes: u32,
    /// The optimisation level.
    pub opt_level: u32,
    /// Memory by purpose, from SDK 2.37 on.
    pub memory: Option<GraphMemory>,
}

/// A graph's memory by purpose, in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct GraphMemory {
    /// Inputs and outputs.
    pub io_tensors: u64,
    /// The operators' own data.
    pub op_data: u64,
    /// Weights and other constants.
    pub constants: u64,
    /// Intermediate tensors that live in DRAM.
    pub ddr_tensors: u64,
    /// Weights that other graphs of the context use too.
    pub shared_weights: u64,
}

/// Field numbers that differ between the versions of the info table.
struct InfoFields {
    blob_version: usize,
    graphs: usize,
    blob_bytes: usize,
}

const INFO_V1: InfoFields = InfoFields { blob_version: 6, graphs: 13, blob_bytes: 14 };
const INFO_V3: InfoFields = InfoFields { blob_version: 5, graphs: 10, blob_bytes: 11 };

/// The first two words of the header, which alone are big-endian.
fn header_version(file: &[u8]) -> Result<(u32, u32)> {
    let word = |at| read::<u32>(file, at, "the header").map(u32::swap_bytes);
    Ok((word(0)?, word(4)?))
}

impl<'a> ContextBinary<'a> {
    /// Whether `file` starts as a context binary does, be it of a version that is not supported.
    pub fn recognises(file: &[u8]) -> bool {
        matches!(file, [0, 0, 0, 1..=9, 0, 0, 0, 1..=31, 0, 0, 0, 0, ..])
    }

    /// Checks all of the metadata, so that walking it afterwards cannot fail.
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let (root, metadata_bytes, end) = match header_version(file)? {
            (2, 2) => {
                let root = Table::root(file, 16)?;
                let blob = root.bytes(2)?;
                (root, file.len() - blob.len(), file.len())
            }
            (2, 3) => {
                let size = |at| read::<u64>(file, at, "the header").map(offset);
                let (metadata_bytes, blob_at, blob_bytes) = (size(16)?, size(24)?, size(32)?);
                take(file, 40, metadata_bytes, "the metadata")?;
                take(file, blob_at, blob_bytes, "the compiled graph")?;
                (Table::root(file, 40)?, metadata_bytes, blob_at + blob_bytes)
            }
            (2, minor) => {
                return Err(Error::Unsupported {
                    what: "context binary header version 2, revision",
                    found: minor.into(),
                });
            }
            (major, _) => {
                return Err(Error::Unsupported { what: "context binary header version", found: major.into() });
            }
        };
        let binary = Self::from_root(root, file.len() - end)?;
        binary.check(Budget::for_input(metadata_bytes))?;
        Ok(binary)
    }

    fn from_root(root: Table<'a>, trailing_bytes: usize) -> Result<Self> {
        let versioned = root.required(0, "the context has no description")?;
        let info = versioned.required(2, "the context has no description")?;
        let (fields, soc_model, htp_arch) = match versioned.scalar::<u32>(0)? {
            1 => (INFO_V1, None, None),
            3 => (INFO_V3, Some(info.scalar(16)?), word(info.bytes(15)?, 1)),
            other => return Err(Error::Unsupported { what: "context binary info version", found: other.into() }),
        };
        Ok(Self {
            build_id: info.text(1)?,
            backend_id: info.scalar(0)?,
            core_api: version(&info, 2)?,
            backend_api: version(&info, 3)?,
            blob_version: version(&info, fields.blob_version)?,
            blob_bytes: info.scalar(fields.blob_bytes)?,
            soc_model,
            htp_arch,
            trailing_bytes,
            graphs: info.tables(fields.graphs)?,
        })
    }

    fn check(&self, mut budget: Budget) -> Result<()> {
        for table in self.graphs {
            let graph = Graph::parse(table?)?;
            budget.spend(TABLE_BYTES + graph.name.len())?;
            for table in graph.inputs.chain(graph.outputs) {
                budget.spend(TABLE_BYTES + tensor(table?)?.name.len())?;
            }
        }
        Ok(())
    }

    /// The graphs, in the file's order.
    pub fn graphs(&self) -> impl Iterator<Item = Graph<'a>> + Clone + use<'a> {
        self.graphs.map_while(|table| table.and_then(Graph::parse).ok())
    }
}

impl<'a> Graph<'a> {
    fn parse(table: Table<'a>) -> Result<Self> {
        let inner = |table: Table<'a>, field| table.required(field, "a graph has no description");
        let body = inner(table, 2)?;
        // Each version of the body wraps the one before.
        let (first, build) = match table.scalar::<u32>(0)? {
            1 => (body, None),
            2 => (inner(body, 0)?, None),
            3 => (inner(inner(body, 0)?, 0)?, GraphBuild::parse(body.bytes(2)?)),
            other => return Err(Error::Unsupported { what: "context binary graph version", found: other.into() }),
        };
        Ok(Self { name: first.text(0)?, build, inputs: first.tables(2)?, outputs: first.tables(4)? })
    }

    /// The inputs, in the order that the runtime binds them.
    pub fn inputs(&self) -> impl Iterator<Item = TensorInfo<'a>> + Clone + use<'a> {
        tensors(self.inputs)
    }

    /// The outputs, in the order that the runtime binds them.
    pub fn outputs(&self) -> impl Iterator<Item = TensorInfo<'a>> + Clone + use<'a> {
        tensors(self.outputs)
    }
}

impl GraphBuild {
    fn parse(blob: &[u8]) -> Option<Self> {
        let memory = || {
            Some(GraphMemory {
                io_tensors: word(blob, 18)?,
                op_data: word(blob, 20)?,
                constants: word(blob, 22)?,
                ddr_tensors: word(blob, 24)?,
                shared_weights: word(blob, 26)?,
            })
        };
        Some(Self {
            spill_fill_bytes: word(blob, 2)?,
            vtcm_bytes: word(blob, 4)?,
            opt_level: word(blob, 5)?,
            memory: memory(),
        })
    }
}

/// The number that starts at 32-bit word `index` of a backend's own blob.
fn word<T: Scalar>(blob: &[u8], index: usize) -> Option<T> {
    T::from_prefix(blob.get(4 * index..)?)
}

fn version(table: &Table<'_>, field: usize) -> Result<Version> {
    let bytes = table.inline(field, 12)?.unwrap_or_default();
    let part = |index| word(bytes, index).unwrap_or(0);
    Ok(Version { major: part(0), minor: part(1), patch: part(2) })
}

fn tensors(tables: Tables<'_>) -> impl Iterator<Item = TensorInfo<'_>> + Clone {
    tables.map_while(|table| table.and_then(tensor).ok())
}

fn tensor(table: Table<'_>) -> Result<TensorInfo<'_>> {
    const SCALE_OFFSET: u8 = 1;
    let data_type = DataType(table.scalar(3)?);
    // The union's tag is the truth: field 5, the encoding, is absent or stale on float tensors.
    let encoding = match table.table(15)? {
        Some(quant) if data_type.is_fixed_point() && table.scalar::<u8>(14)? == SCALE_OFFSET => {
            Some(Affine { scale: quant.scalar(0)?, offset: quant.scalar(1)? })
        }
        _ => None,
    };
    Ok(TensorInfo {
        id: table.scalar(0)?,
        name: table.text(9)?,
        role: Role::from_code(table.scalar(1)?),
        data_type,
        shape: Shape::new(table.vector(7)?.iter().copied().map(u32::from_le_bytes))?,
        dynamic_dims: table.bytes(11)?.iter().take(16).rev().fold(0, |bits, &flag| bits << 1 | u16::from(flag != 0)),
        encoding,
    })
}
