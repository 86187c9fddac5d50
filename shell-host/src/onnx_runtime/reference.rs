//! Runs a model on the CPU with every layer exposed, into a `Result_<n>/` tree.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use ort::session::Session;
use ort::session::builder::GraphOptimizationLevel;
use ort::value::{DynTensor, DynTensorValueType, TensorElementType as Element, ValueType};
use qnnscope_analysis::error::{Error, InFile, Result};
use qnnscope_analysis::load::{Input, InputList, model};
use qnnscope_analysis::model::Kind;
use qnnscope_analysis::model::graph::names::{FileNames, undecorated};
use qnnscope_analysis::model::graph::{Graph, TensorId};
use qnnscope_core::model::{DataType, Role, Samples, Shape};
use qnnscope_core::quant::dequantize;

use super::feed::{Fed, Feeding, Sizes};
use super::{Dimension, refusal, start};
use crate::disk::{ResultTree, write_whole};
use crate::terminal;

const TYPES: &[(DataType, Element)] = &[
    (DataType::F32, Element::Float32),
    (DataType::F16, Element::Float16),
    (DataType::BF16, Element::Bfloat16),
    (DataType::F64, Element::Float64),
    (DataType::I8, Element::Int8),
    (DataType::I16, Element::Int16),
    (DataType::I32, Element::Int32),
    (DataType::I64, Element::Int64),
    (DataType::U8, Element::Uint8),
    (DataType::U16, Element::Uint16),
    (DataType::U32, Element::Uint32),
    (DataType::U64, Element::Uint64),
    (DataType::BOOL8, Element::Bool),
];

/// What was written.
#[derive(Debug)]
pub(crate) struct Reference {
    folder: PathBuf,
    pub(crate) samples: usize,
    /// The inputs, then the layers.
    pub(crate) layers: Vec<Layer>,
    /// The named dimensions of the first sample.
    pub(crate) dimensions: Vec<Dimension>,
}

#[derive(Debug, serde::Serialize)]
pub(crate) struct Layer {
    pub(crate) name: String,
    pub(crate) file: String,
    /// In the first sample.
    #[serde(serialize_with = "dimensions")]
    pub(crate) shape: Shape,
}

fn dimensions<S: serde::Serializer>(shape: &Shape, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_seq(shape.iter())
}

impl Reference {
    pub(crate) fn path(&self, sample: usize, layer: &Layer) -> PathBuf {
        self.folder.join(format!("Result_{sample}")).join(&layer.file)
    }
}

/// The tree appears in `folder` only once it is whole.
pub(crate) fn write_reference(
    library: impl FnOnce() -> Result<PathBuf>,
    input: &Input,
    feeding: &Feeding,
    list: &InputList,
    folder: &Path,
) -> Result<Reference> {
    let method = match input.kind {
        Kind::Onnx => model::read(input)?.methods.swap_remove(0),
        _ => return Err(input.wrong_kind("an ONNX model")),
    };
    if !method.steps.is_empty() {
        return Err(Error::file(&input.path, "this model is already compiled for the NPU")
            .next("Name the float model that it was made from."));
    }
    let (ports, graph) = (method.inputs, model::onnx::as_written(input)?);
    let (samples, exposed) =
        (list.ordered(&ports.iter().map(|port| &port.name).collect::<Vec<_>>())?, exposed_layers(&graph));
    let (tree, environment) = (ResultTree::begin(folder)?, start(&library()?)?);
    let mut session = open(&environment, input, exposed.iter().map(|&(tensor, _)| &graph.tensors[tensor]))
        .map_err(|error| refusal(&input.path, error))?;
    let mut writer =
        Writer { folder: tree.path(), names: FileNames::default(), layers: Vec::new(), by_name: HashMap::default() };
    let mut first_sizes = None;
    let bar = terminal::bar("Running the reference", samples.len() as u64);
    for (sample, files) in bar.wrap_iter(samples.iter().enumerate()) {
        let (mut sizes, mut feeds): (Sizes, _) = (feeding.sizes(), Vec::new());
        for (port, path) in ports.iter().zip(files) {
            let fed = feeding.read(port, path, &mut sizes)?;
            if !exposed.iter().any(|(_, name)| *name == port.name) {
                writer.write(
                    sample,
                    &port.name,
                    fed.shape,
                    Samples::new(&fed.bytes, fed.data_type, None).in_file(path)?,
                )?;
            }
            feeds.push((port.name.as_str(), tensor_of(&session, &fed).map_err(|error| refusal(&input.path, error))?));
        }
        first_sizes.get_or_insert(sizes);
        let outputs = session.run(feeds).map_err(|error| refusal(&input.path, error))?;
        for (tensor, name) in &exposed {
            let value = outputs
                .get(&graph.tensors[*tensor].name)
                .and_then(|value| value.view().downcast::<DynTensorValueType>().ok());
            if let Some((shape, values)) = value.as_deref().and_then(values_of) {
                writer.write(sample, name, shape, values)?;
            }
        }
    }
    let dimensions = first_sizes.into_iter().flatten().map(|(name, size)| Dimension { name, size }).collect();
    let layers = writer.layers;
    tree.commit(&serde_json::json!({"tensors": layers}))?;
    Ok(Reference { folder: folder.to_owned(), samples: samples.len(), layers, dimensions })
}

/// Each tensor to read, with the name to save it under. In a QDQ model a layer's value is what
/// comes out of its DequantizeLinear, and it keeps the name that the float model gave it.
fn exposed_layers(graph: &Graph) -> Vec<(TensorId, String)> {
    let producer =
        |tensor: TensorId, kind: &str| Some(&graph.ops[graph.tensors[tensor].producer?]).filter(|op| op.kind == kind);
    let mut varies: Vec<bool> = graph.tensors.iter().map(|tensor| tensor.role == Role::Input).collect();
    let mut layers = indexmap::IndexMap::new();
    for op in &graph.ops {
        let op_varies = op.inputs.iter().any(|&input| varies[input]);
        op.outputs.iter().for_each(|&output| varies[output] = op_varies);
        for &output in op
            .outputs
            .iter()
            .filter(|&&output| op_varies && op.kind != "QuantizeLinear" && !graph.tensors[output].name.is_empty())
        {
            let codes = op.inputs.first().copied().filter(|_| op.kind == "DequantizeLinear");
            let source = codes.map(|codes| {
                producer(codes, "QuantizeLinear").and_then(|op| op.inputs.first().copied()).unwrap_or(codes)
            });
            let is_requantized = source.is_some_and(|source| producer(source, "DequantizeLinear").is_some());
            let name = graph.tensors[source.filter(|_| graph.tensors[output].role != Role::Output).unwrap_or(output)]
                .name
                .as_str();
            if !is_requantized || graph.tensors[output].role == Role::Output {
                layers.insert(if name.contains("QuantizeLinear") { undecorated(name) } else { name }, output);
            }
        }
    }
    layers.into_iter().map(|(name, tensor)| (tensor, name.to_owned())).collect()
}

fn open<'a>(
    environment: &ort::environment::Environment,
    input: &Input,
    exposed: impl Iterator<Item = &'a qnnscope_analysis::model::graph::Tensor>,
) -> ort::Result<Session> {
    // Protobuf merges a repeated message, so outputs appended in a second graph join the first one's.
    const GRAPH: u8 = 7;
    const OUTPUT: u8 = 12;
    const NAME: u8 = 1;
    let outputs: Vec<u8> = exposed
        .filter(|tensor| tensor.role != Role::Output)
        .flat_map(|tensor| field(OUTPUT, &field(NAME, tensor.name.as_bytes())))
        .collect();
    let model = [&input.bytes[..], &field(GRAPH, &outputs)].concat();
    let folder = input.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    Session::builder(environment)?
        .with_optimization_level(GraphOptimizationLevel::Disable)?
        .with_config_entry("session.model_external_initializers_file_folder_path", folder.to_string_lossy())?
        .commit_from_memory(&model)
}

/// A length-delimited protobuf field with a number under 16.
fn field(number: u8, content: &[u8]) -> Vec<u8> {
    let (mut bytes, mut length) = (vec![number << 3 | 2], content.len());
    while length >= 0x80 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    bytes.push(length as u8);
    [&bytes, content].concat()
}

fn tensor_of(session: &Session, fed: &Fed) -> ort::Result<DynTensor> {
    let element = TYPES
        .iter()
        .find(|row| row.0 == fed.data_type)
        .ok_or_else(|| ort::Error::new(format!("{} inputs cannot be fed", fed.data_type)))?
        .1;
    let mut tensor =
        DynTensor::new(session.allocator(), element, fed.shape.iter().map(|&dim| i64::from(dim)).collect::<Vec<_>>())?;
    if !fed.bytes.is_empty() {
        // SAFETY: the tensor was just allocated in CPU memory, for the shape and type that `bytes` holds.
        unsafe { std::ptr::copy_nonoverlapping(fed.bytes.as_ptr(), tensor.data_ptr_mut().cast(), fed.bytes.len()) };
    }
    Ok(tensor)
}

/// `None` for what has no values to compare: a sequence, strings, or an empty tensor.
fn values_of(value: &DynTensor) -> Option<(Shape, Samples<'_>)> {
    let ValueType::Tensor { ty, shape, .. } = value.dtype() else { return None };
    let data_type = TYPES.iter().find(|row| row.1 == *ty)?.0;
    let shape = Shape::new(shape.iter().map(|&dim| u32::try_from(dim).ok()).collect::<Option<Vec<_>>>()?).ok()?;
    let length = usize::try_from(shape.elements()?)
        .ok()?
        .checked_mul(data_type.storage()?.size())
        .filter(|&length| length > 0)?;
    let start = value.data_ptr();
    // SAFETY: the CPU provider's output holds this many elements of this type, and lives as long as `value`.
    let bytes = unsafe { std::slice::from_raw_parts(start.cast::<u8>(), length) };
    Some((shape, Samples::new(bytes, data_type, None).ok()?))
}

struct Writer<'a> {
    folder: &'a Path,
    names: FileNames,
    layers: Vec<Layer>,
    by_name: HashMap<String, usize>,
}

impl Writer<'_> {
    fn write(&mut self, sample: usize, name: &str, shape: Shape, values: Samples<'_>) -> Result<()> {
        let index = *self.by_name.entry(name.to_owned()).or_insert_with(|| {
            self.layers.push(Layer { name: name.to_owned(), file: format!("{}.raw", self.names.unique(name)), shape });
            self.layers.len() - 1
        });
        write_whole(&self.folder.join(format!("Result_{sample}")).join(&self.layers[index].file), |out| {
            let mut floats = [0.0; 8192];
            (0..values.len()).step_by(floats.len()).try_for_each(|start| {
                let run = values.slice(start, floats.len());
                dequantize(run, &mut floats[..run.len()]).map_err(std::io::Error::other)?;
                out.write_all(Samples::from_f32(&floats[..run.len()]).bytes())
            })
        })
    }
}
