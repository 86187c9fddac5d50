//! The metadata of a QNN context binary: a header, then a FlatBuffer. The compiled blob after it is
//! opaque and never touched, so reading a 4 GB file costs a few pages.

use super::TABLE_BYTES;
use crate::limits::Budget;
use crate::model::{Affine, DataType, Role, Shape, TensorInfo, Version};
use crate::syntax::bytes::{Scalar, offset, read, take};
use crate::syntax::flatbuffer::{Table, Tables};
use crate::syntax::schema;
use crate::{Error, Result};

// The schema is not published. It was read from files of SDK 2.22 to 2.51, and agrees with what
// `libQnnSystem` says of them.
schema! {
    usize;
    root {
        INFO = 0: "Versioned",
        BLOB = 2: "[u8], under header 2.2 only",
    }
    /// Wraps the info, and each graph.
    versioned {
        VERSION = 0: "u32",
        BODY = 2: "table, of that version",
    }
    /// What all versions of the info share.
    info {
        BACKEND_ID = 0: "u32",
        BUILD_ID = 1: "string",
        CORE_API = 2: "struct of 3 u32",
        BACKEND_API = 3: "struct of 3 u32",
    }
    info_v1 {
        BLOB_VERSION = 6: "struct of 3 u32",
        GRAPHS = 13: "[Versioned]",
        BLOB_BYTES = 14: "u64",
    }
    info_v3 {
        BLOB_VERSION = 5: "struct of 3 u32",
        GRAPHS = 10: "[Versioned]",
        BLOB_BYTES = 11: "u64",
        HTP_CONTEXT = 15: "[u8]: see htp_context_words",
        SOC_MODEL = 16: "u32",
    }
    graph_v3 {
        V2 = 0: "GraphV2",
        HTP_GRAPH = 2: "[u8]: see htp_graph_words",
    }
    graph_v2 {
        V1 = 0: "GraphV1",
    }
    graph_v1 {
        NAME = 0: "string",
        INPUTS = 2: "[Tensor]",
        OUTPUTS = 4: "[Tensor]",
    }
    tensor {
        ID = 0: "u32",
        ROLE = 1: "u32",
        DATA_TYPE = 3: "u32",
        DIMS = 7: "[u32]",
        NAME = 9: "string",
        DYNAMIC_FLAGS = 11: "[u8], one for each dimension",
        QUANTIZATION_TAG = 14: "u8",
        QUANTIZATION = 15: "union",
    }
    scale_offset {
        SCALE = 0: "f32",
        OFFSET = 1: "i32",
    }
    /// No table but the backend's own bytes, so these count 32-bit words.
    htp_context_words {
        ARCH = 1: "u32",
    }
    /// Likewise.
    htp_graph_words {
        SPILL_FILL_BYTES = 2: "u64",
        VTCM_BYTES = 4: "u32",
        OPT_LEVEL = 5: "u32",
        IO_TENSOR_BYTES = 18: "u64",
        OP_DATA_BYTES = 20: "u64",
        CONSTANT_BYTES = 22: "u64",
        DDR_TENSOR_BYTES = 24: "u64",
        SHARED_WEIGHT_BYTES = 26: "u64",
    }
    /// The header, by byte.
    header_bytes {
        MAJOR = 0: "big-endian u32",
        MINOR = 4: "big-endian u32",
        V2_2_ROOT = 16: "the FlatBuffer, with the blob inside it",
        V2_3_METADATA_BYTES = 16: "u64",
        V2_3_BLOB_AT = 24: "u64",
        V2_3_BLOB_BYTES = 32: "u64",
        V2_3_ROOT = 40: "the FlatBuffer",
    }
}

/// The tag of a quantization that is one scale and one offset.
const SCALE_OFFSET_TAG: u8 = 1;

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

const INFO_V1: InfoFields =
    InfoFields { blob_version: info_v1::BLOB_VERSION, graphs: info_v1::GRAPHS, blob_bytes: info_v1::BLOB_BYTES };
const INFO_V3: InfoFields =
    InfoFields { blob_version: info_v3::BLOB_VERSION, graphs: info_v3::GRAPHS, blob_bytes: info_v3::BLOB_BYTES };

/// The first two words of the header, which alone are big-endian.
fn header_version(file: &[u8]) -> Result<(u32, u32)> {
    let word = |at| read::<u32>(file, at, "the header").map(u32::swap_bytes);
    Ok((word(header_bytes::MAJOR)?, word(header_bytes::MINOR)?))
}

impl<'a> ContextBinary<'a> {
    /// Whether `file` starts as a context binary does, be it of a version that is not supported.
    pub fn recognises(file: &[u8]) -> bool {
        // There is no magic number: only a small major version, a small minor one, and a zero word.
        matches!(file, [0, 0, 0, 1..=9, 0, 0, 0, 1..=31, 0, 0, 0, 0, ..])
    }

    /// Checks all of the metadata, so that walking it afterwards cannot fail.
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let (root, metadata_bytes, end) = match header_version(file)? {
            (2, 2) => {
                let root = Table::root(file, header_bytes::V2_2_ROOT)?;
                let blob = root.bytes(root::BLOB)?;
                (root, file.len() - blob.len(), file.len())
            }
            (2, 3) => {
                let size = |at| read::<u64>(file, at, "the header").map(offset);
                let metadata_bytes = size(header_bytes::V2_3_METADATA_BYTES)?;
                let blob_at = size(header_bytes::V2_3_BLOB_AT)?;
                let blob_bytes = size(header_bytes::V2_3_BLOB_BYTES)?;
                take(file, header_bytes::V2_3_ROOT, metadata_bytes, "the metadata")?;
                take(file, blob_at, blob_bytes, "the compiled graph")?;
                (Table::root(file, header_bytes::V2_3_ROOT)?, metadata_bytes, blob_at + blob_bytes)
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
        let versioned = root.required(root::INFO, "the context has no description")?;
        let info = versioned.required(versioned::BODY, "the context has no description")?;
        let (fields, soc_model, htp_arch) = match versioned.scalar::<u32>(versioned::VERSION)? {
            1 => (INFO_V1, None, None),
            3 => {
                let soc_model = info.scalar(info_v3::SOC_MODEL)?;
                let htp_arch = word(info.bytes(info_v3::HTP_CONTEXT)?, htp_context_words::ARCH);
                (INFO_V3, Some(soc_model), htp_arch)
            }
            other => return Err(Error::Unsupported { what: "context binary info version", found: other.into() }),
        };
        Ok(Self {
            build_id: info.text(info::BUILD_ID)?,
            backend_id: info.scalar(info::BACKEND_ID)?,
            core_api: version(&info, info::CORE_API)?,
            backend_api: version(&info, info::BACKEND_API)?,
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
        let body = inner(table, versioned::BODY)?;
        // Each version of the body wraps the one before.
        let (first, build) = match table.scalar::<u32>(versioned::VERSION)? {
            1 => (body, None),
            2 => (inner(body, graph_v2::V1)?, None),
            3 => {
                let second = inner(body, graph_v3::V2)?;
                (inner(second, graph_v2::V1)?, GraphBuild::parse(body.bytes(graph_v3::HTP_GRAPH)?))
            }
            other => return Err(Error::Unsupported { what: "context binary graph version", found: other.into() }),
        };
        Ok(Self {
            name: first.text(graph_v1::NAME)?,
            build,
            inputs: first.tables(graph_v1::INPUTS)?,
            outputs: first.tables(graph_v1::OUTPUTS)?,
        })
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
        Some(Self {
            spill_fill_bytes: word(blob, htp_graph_words::SPILL_FILL_BYTES)?,
            vtcm_bytes: word(blob, htp_graph_words::VTCM_BYTES)?,
            opt_level: word(blob, htp_graph_words::OPT_LEVEL)?,
            memory: GraphMemory::parse(blob),
        })
    }
}

impl GraphMemory {
    /// `None` where an older SDK's blob ends before these.
    fn parse(blob: &[u8]) -> Option<Self> {
        Some(Self {
            io_tensors: word(blob, htp_graph_words::IO_TENSOR_BYTES)?,
            op_data: word(blob, htp_graph_words::OP_DATA_BYTES)?,
            constants: word(blob, htp_graph_words::CONSTANT_BYTES)?,
            ddr_tensors: word(blob, htp_graph_words::DDR_TENSOR_BYTES)?,
            shared_weights: word(blob, htp_graph_words::SHARED_WEIGHT_BYTES)?,
        })
    }
}

/// The number that starts at 32-bit word `index` of a backend's own blob.
fn word<T: Scalar>(blob: &[u8], index: usize) -> Option<T> {
    T::from_prefix(blob.get(4 * index..)?)
}

fn version(table: &Table<'_>, field: usize) -> Result<Version> {
    let bytes = table.inline(field, size_of::<[u32; 3]>())?.unwrap_or_default();
    let part = |index| word(bytes, index).unwrap_or(0);
    Ok(Version { major: part(0), minor: part(1), patch: part(2) })
}

fn tensors(tables: Tables<'_>) -> impl Iterator<Item = TensorInfo<'_>> + Clone {
    tables.map_while(|table| table.and_then(tensor).ok())
}

fn tensor(table: Table<'_>) -> Result<TensorInfo<'_>> {
    let data_type = DataType(table.scalar(tensor::DATA_TYPE)?);
    // The union's tag is the truth: the table's own encoding field is absent or stale on float tensors.
    let mut encoding = None;
    if let Some(pair) = table.table(tensor::QUANTIZATION)?
        && data_type.is_fixed_point()
        && table.scalar::<u8>(tensor::QUANTIZATION_TAG)? == SCALE_OFFSET_TAG
    {
        encoding =
            Some(Affine { scale: pair.scalar(scale_offset::SCALE)?, offset: pair.scalar(scale_offset::OFFSET)? });
    }
    Ok(TensorInfo {
        id: table.scalar(tensor::ID)?,
        name: table.text(tensor::NAME)?,
        role: Role::from_code(table.scalar(tensor::ROLE)?),
        data_type,
        shape: Shape::new(table.words(tensor::DIMS)?)?,
        dynamic_dims: flags_as_bits(table.bytes(tensor::DYNAMIC_FLAGS)?),
        encoding,
    })
}

/// Bit `i` is set where flag `i` is.
fn flags_as_bits(flags: &[u8]) -> u16 {
    let mut bits = 0;
    for (bit, &flag) in (0..u16::BITS).zip(flags) {
        bits |= u16::from(flag != 0) << bit;
    }
    bits
}
