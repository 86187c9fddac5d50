//! The metadata of a context binary.

use core::ffi::c_void;

use qnnscope_core::format::model::context_binary::{self, ContextBinary};
use qnnscope_core::model::{Storage, TensorInfo};

use crate::error::{Error, Status, report};
use crate::memory::{Growing, Text, items};
use crate::quant::Encoding;

/// What a context binary was compiled for.
#[repr(C)]
pub struct Binary {
    pub size: u32,
    /// 6 is the HTP.
    pub backend_id: u32,
    /// QNN's id of the target chip, or 0 where the file names none.
    pub soc_model: u32,
    /// The Hexagon architecture (75 is v75), or 0 before SDK 2.28.
    pub htp_arch: u32,
    /// The SDK build that compiled it. It points into the file.
    pub build_id: Text,
    pub graph_count: usize,
    /// Bytes after the compiled graph. The runtime refuses a file that has any.
    pub trailing_bytes: usize,
}

// SAFETY: it holds only numbers and raw pointers.
unsafe impl Growing for Binary {}

/// One graph of a context binary. A later release may add fields at the end.
#[repr(C)]
pub struct Graph {
    /// It points into the file.
    pub name: Text,
    pub input_count: usize,
    pub output_count: usize,
    /// The VTCM that the chip must grant, or 0 before SDK 2.28.
    pub vtcm_bytes: u64,
    /// DRAM for activations that do not fit in VTCM.
    pub spill_fill_bytes: u64,
}

/// An input or an output of a graph. A later release may add fields at the end.
#[repr(C)]
pub struct Tensor {
    /// It points into the file.
    pub name: Text,
    /// The id by which the runtime knows it.
    pub id: u32,
    /// A `Qnn_DataType_t`.
    pub data_type: u32,
    /// Bytes in one element, or 0 for a type that this release does not know.
    pub element_size: usize,
    /// Outermost first, and at most 16. They last only as long as the callback.
    pub dims: *const u32,
    pub rank: usize,
    /// Its scale is 0 unless the tensor is fixed-point with one scale.
    pub encoding: Encoding,
    pub is_output: bool,
}

/// Reads a context binary's metadata. The compiled graph is never touched, so `file` may be a map of a huge file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_inspect(
    file: *const c_void,
    file_size: usize,
    binary: *mut Binary,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        // SAFETY: the header's rules.
        let parsed = ContextBinary::parse(unsafe { items(file.cast(), file_size)? })?;
        let found = Binary {
            size: 0,
            backend_id: parsed.backend_id,
            soc_model: parsed.soc_model.unwrap_or(0),
            htp_arch: parsed.htp_arch.unwrap_or(0),
            build_id: parsed.build_id.into(),
            graph_count: parsed.graphs().count(),
            trailing_bytes: parsed.trailing_bytes,
        };
        // SAFETY: the header's rules.
        unsafe { found.write(binary) }
    })
}

/// Visits each graph of a context binary, then that graph's inputs and outputs in the order that the runtime binds
/// them. Either callback may be NULL. None is called for a damaged file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qnnscope_inspect_graphs(
    file: *const c_void,
    file_size: usize,
    on_graph: Option<extern "C" fn(user: *mut c_void, graph: &Graph)>,
    on_tensor: Option<extern "C" fn(user: *mut c_void, tensor: &Tensor)>,
    user: *mut c_void,
    error: Option<&mut Error>,
) -> Status {
    report(error, || {
        // SAFETY: the header's rules.
        for graph in ContextBinary::parse(unsafe { items(file.cast(), file_size)? })?.graphs() {
            if let Some(visit) = on_graph {
                visit(user, &Graph::of(&graph));
            }
            if let Some(visit) = on_tensor {
                for input in graph.inputs() {
                    visit(user, &Tensor::of(&input, false));
                }
                for output in graph.outputs() {
                    visit(user, &Tensor::of(&output, true));
                }
            }
        }
        Ok(())
    })
}

impl Graph {
    fn of(graph: &context_binary::Graph<'_>) -> Self {
        let build = graph.build.unwrap_or_default();
        Self {
            name: graph.name.into(),
            input_count: graph.inputs().count(),
            output_count: graph.outputs().count(),
            vtcm_bytes: build.vtcm_bytes.into(),
            spill_fill_bytes: build.spill_fill_bytes,
        }
    }
}

impl Tensor {
    fn of(tensor: &TensorInfo<'_>, is_output: bool) -> Self {
        let (scale, offset) = tensor.encoding.map_or((0.0, 0), |affine| (affine.scale, affine.offset));
        Self {
            name: tensor.name.into(),
            id: tensor.id,
            data_type: tensor.data_type.0,
            element_size: tensor.data_type.storage().map_or(0, Storage::size),
            dims: tensor.shape.as_ptr(),
            rank: tensor.shape.len(),
            encoding: Encoding { scale, offset },
            is_output,
        }
    }
}
