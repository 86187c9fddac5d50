//! The files of an input list, as the tensors that an ONNX model asks for.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;
use qnnscope_core::model::{DataType, Shape};

use super::steps::Schedule;
use super::{Values, Wanted};
use crate::bytes::Bytes;
use crate::error::{Error, InFile, Result};
use crate::load::InputList;
use crate::model::graph::{Graph, Tensor};
use crate::model::samples::Stored;
use crate::model::{Dim, Port};
use crate::text::{grouped, listed};

/// QNN counts a tensor's bytes in 32 bits.
const MOST_CACHE_VALUES: u64 = u32::MAX as u64;

/// The sizes of dimensions that a model only names.
pub type Sizes = BTreeMap<String, u32>;

/// What the user says of an input list, and of its files that have no header.
#[derive(Debug, Clone, Default)]
pub struct Feeding {
    pub sizes: Sizes,
    /// They hold the model's own types, and not float32.
    pub is_native: bool,
    /// The lines are a language model's steps.
    pub is_stepped: bool,
}

/// What a model is run on.
#[derive(Debug, Clone)]
pub struct Inputs {
    pub tensors: Vec<Values>,
    /// At least one.
    pub samples: usize,
}

impl Feeding {
    pub(super) fn inputs(&self, ports: &[Port], list: &InputList) -> Result<Inputs> {
        let names: Vec<&str> = ports.iter().map(|port| port.name.as_str()).collect();
        self.of_files(ports, list.ordered(&names)?)
    }

    /// A cache that a step does not give is zeros.
    pub(super) fn of_steps(&self, ports: &[Port], schedule: &Schedule, graphs: &[Graph]) -> Result<Inputs> {
        let mut empty_caches = HashMap::default();
        for cache in schedule.passes.iter().flat_map(|(_, caches)| caches) {
            let tensor = &graphs[cache.graph].tensors[cache.input];
            empty_caches.insert(&tensor.name, zeros(tensor)?);
        }
        let mut samples = Vec::new();
        for step in &schedule.steps {
            let mut files = Vec::new();
            for Port { name, .. } in ports {
                let given = step.inputs.iter().find(|(place, _)| place.get(graphs).name == *name);
                let Some(file) = given.map(|(_, file)| file).or(empty_caches.get(name)) else {
                    return Err(Error::usage(format_args!("no step gives the input {name}")));
                };
                files.push(file.clone());
            }
            samples.push(files);
        }
        self.of_files(ports, samples)
    }

    /// Each sample has a file for each port.
    fn of_files(&self, ports: &[Port], samples: Vec<Vec<Stored>>) -> Result<Inputs> {
        let mut types = Vec::new();
        for port in ports {
            let unfit =
                || Error::usage(format_args!("the input {} has a type that cannot be fed from a file", port.name));
            types.push(port.data_type.ok_or_else(unfit)?);
        }
        let mut files = vec![Vec::new(); ports.len()];
        let count = samples.len();
        for sample in samples {
            // One file may settle a dimension that the sample's other files share.
            let mut sizes = self.sizes.clone();
            for (index, stored) in sample.into_iter().enumerate() {
                let stored = Wanted::by_onnx_model(&ports[index]).fit(stored, self.is_native)?;
                files[index].push(self.described(stored, &ports[index], types[index], &mut sizes)?);
            }
        }
        let mut tensors = Vec::new();
        for (index, files) in files.into_iter().enumerate() {
            tensors.push(Values::listed(&ports[index].name, types[index], files));
        }
        Ok(Inputs { tensors, samples: count })
    }

    /// With the type and the shape that a header would give.
    fn described(&self, mut stored: Stored, port: &Port, data_type: DataType, sizes: &mut Sizes) -> Result<Stored> {
        if stored.has_header {
            return Ok(stored);
        }
        if self.is_native {
            stored.data_type = data_type;
        } else {
            refuse_zeros_of_unknown_width(&stored, port, sizes)?;
        }
        stored.set_shape(Some(shape_for(port, stored.elements()?, sizes, &stored.path)?));
        // Now that it has a shape, this checks the file's size.
        stored.elements()?;
        Ok(stored)
    }
}

fn zeros(tensor: &Tensor) -> Result<Stored> {
    let elements = tensor.shape.and_then(|shape| shape.elements()).filter(|&elements| elements <= MOST_CACHE_VALUES);
    let Some(elements) = elements else {
        return Err(Error::usage(format_args!("the cache {} is larger than any that the NPU takes", tensor.name)));
    };
    let bytes = Bytes::new(vec![0; elements as usize * size_of::<f32>()]);
    let mut stored = Stored::in_memory(Path::new(&tensor.name), bytes, DataType::F32);
    stored.set_shape(tensor.shape);
    stored.has_header = true;
    Ok(stored)
}

/// Zeros are the same in every type, so zeros of 64 bits would pass for twice as many floats.
fn refuse_zeros_of_unknown_width(stored: &Stored, port: &Port, sizes: &Sizes) -> Result<()> {
    let is_open = |dim: &Dim| matches!(dim, Dim::Symbolic(name) if !sizes.contains_key(name));
    let Some(wide) = port.data_type.filter(|data_type| data_type.bits() == 64) else { return Ok(()) };
    if !port.dims.iter().any(is_open) {
        return Ok(());
    }
    let as_wide = shape_for(port, stored.byte_len() / 8, &mut sizes.clone(), &stored.path);
    let fits_as_wide = stored.byte_len().is_multiple_of(8) && as_wide.is_ok();
    if !fits_as_wide || stored.find_map(|run| run.bytes().iter().copied().find(|&byte| byte != 0))?.is_some() {
        return Ok(());
    }
    let what = format!("it holds only zeros, as float32 or as {wide}, so the size of {} is not known", port.name);
    Err(Error::file(&stored.path, what).next("Give it with --dim NAME=SIZE, or use .npy files."))
}

/// One open dimension follows from the file's size. Of two, a leading one is taken for a batch of 1.
fn shape_for(port: &Port, elements: u64, sizes: &mut Sizes, path: &Path) -> Result<Shape> {
    let mut dims = Vec::new();
    let mut open = Vec::new();
    for (axis, dim) in port.dims.iter().enumerate() {
        match dim {
            Dim::Fixed(size) => dims.push(*size),
            Dim::Symbolic(name) if sizes.contains_key(name) => dims.push(sizes[name]),
            Dim::Symbolic(name) => {
                dims.push(1);
                open.push((axis, name));
            }
        }
    }
    match open[..] {
        [] => {}
        [(axis, _)] | [(0, _), (axis, _)] => dims[axis] = size_left_over(port, &dims, elements, path)?,
        _ => {
            let names = listed(open.iter().map(|(_, name)| name), 8);
            return Err(Error::file(
                path,
                format_args!("its size does not settle the dimensions {names} of {}", port.name),
            )
            .next("Give them with --dim NAME=SIZE, or use .npy files."));
        }
    }
    for (axis, name) in open {
        if !name.is_empty() {
            sizes.insert(name.clone(), dims[axis]);
        }
    }
    Shape::new(dims).in_file(path)
}

/// How many times `dims` go into `elements`.
fn size_left_over(port: &Port, dims: &[u32], elements: u64, path: &Path) -> Result<u32> {
    let fixed = dims.iter().fold(1u64, |product, &dim| product.saturating_mul(dim.into()));
    if fixed > 0
        && elements.is_multiple_of(fixed)
        && let Ok(size) = u32::try_from(elements / fixed)
    {
        return Ok(size);
    }
    let (elements, fixed, name) = (grouped(elements), grouped(fixed), &port.name);
    Err(Error::file(
        path,
        format_args!("its {elements} values are no multiple of the {fixed} that {name} takes at a time"),
    ))
}
