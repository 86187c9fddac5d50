//! The values of initializers, wherever the model keeps them.

use foldhash::{HashMap, HashSet};
use qnnscope_core::format::model::onnx::{Constant, Values};
use qnnscope_core::limits::Budget;
use qnnscope_core::model::{Affine, DataType, Role, Samples, Storage};
use qnnscope_core::quant::dequantize;

use super::folder::Folder;
use crate::bytes::Bytes;
use crate::error::{Error, InFile, Result};
use crate::load::Input;
use crate::load::model::payload::budget_for;
use crate::load::model::scales::Array;
use crate::model::graph::{Graph, TensorId};

pub(super) struct Constants<'a> {
    pub(super) input: &'a Input,
    folder: Folder<'a>,
    /// As stored. The graph's tensors get only those that take whole bytes.
    stored: HashMap<TensorId, (DataType, Bytes)>,
    /// Many nodes may name one large array of scales, and many constants one part of a file.
    budget: Budget,
    /// The addresses of the external files whose sizes the budget includes.
    external: HashSet<usize>,
}

impl<'a> Constants<'a> {
    pub(super) fn new(input: &'a Input) -> Self {
        let budget = budget_for(&input.bytes);
        Self { input, folder: Folder::of(input), stored: HashMap::default(), budget, external: HashSet::default() }
    }

    pub(super) fn add(&mut self, graph: &mut Graph, name: &str, constant: &Constant<'_>) -> Result<()> {
        let id = graph.tensor_named(name);
        let tensor = &mut graph.tensors[id];
        tensor.role = Role::Constant;
        tensor.data_type = constant.data_type;
        tensor.shape = Some(constant.shape);
        let (Some(data_type), Some(bytes)) = (constant.data_type, self.bytes(constant)?) else { return Ok(()) };
        let needed = constant.shape.elements().and_then(|count| count.checked_mul(data_type.bits().into()));
        if needed.map(|bits| bits.div_ceil(8)) != Some(bytes.len() as u64) {
            let what = format!("{name} is {data_type} {}, but has {} bytes", constant.shape, bytes.len());
            return Err(Error::file(&self.input.path, what).next("Save the model again."));
        }
        tensor.data = if data_type.bits() >= 8 { Some(bytes.clone()) } else { None };
        self.stored.insert(id, (data_type, bytes));
        Ok(())
    }

    /// `None` where an external file is missing: the graph is of use without its weights.
    fn bytes(&mut self, constant: &Constant<'_>) -> Result<Option<Bytes>> {
        let Input { path, bytes: file, .. } = self.input;
        match constant.values().in_file(path)? {
            Values::Raw(raw) => Ok(Some(file.keep(raw))),
            Values::External { location, offset, length } => self.external_bytes(location, offset, length),
            _ => {
                let size = constant.data_type.and_then(DataType::storage).map_or(0, Storage::size);
                let mut bytes = Vec::new();
                for word in constant.listed() {
                    bytes.extend(&word.in_file(path)?.to_le_bytes()[..size]);
                }
                Ok(Some(Bytes::new(bytes)))
            }
        }
    }

    fn external_bytes(&mut self, location: &str, offset: u64, length: Option<u64>) -> Result<Option<Bytes>> {
        let Some(side) = self.folder.open(location)? else { return Ok(None) };
        let start = offset as usize;
        let end = length.map_or(side.len(), |length| start.saturating_add(length as usize));
        let cut = qnnscope_core::Error::Truncated { at: start, what: "a constant" };
        let part = side.get(start..end).ok_or(cut).in_file(&self.folder.path(location)?)?;
        if self.external.insert(side.as_ptr().addr()) {
            self.budget.add_input(side.len());
        }
        self.budget.spend(part.len()).in_file(&self.input.path)?;
        Ok(Some(side.keep(part)))
    }

    /// The stored numbers of a tensor; `None` unless it is a constant whose values are at hand.
    pub(super) fn array(&mut self, graph: &Graph, id: TensorId) -> Result<Option<Array>> {
        let (Some((data_type, bytes)), Some(shape)) = (self.stored.get(&id), graph.tensors[id].shape) else {
            return Ok(None);
        };
        let count = shape.elements().unwrap_or(0) as usize;
        // Each number may become a scale with its offset.
        self.budget.spend(size_of::<Affine>() * count).in_file(&self.input.path)?;
        // The low half of a byte comes first. Each is put in the high half, so that a shift extends its sign.
        let nibbles = bytes.iter().flat_map(|&byte| [byte << 4, byte & 0xF0]).take(count);
        let values = match *data_type {
            DataType::UFIXED4 => nibbles.map(|high| f32::from(high >> 4)).collect(),
            DataType::SFIXED4 => nibbles.map(|high| f32::from(high.cast_signed() >> 4)).collect(),
            whole => {
                let mut values = vec![0.0; count];
                Samples::new(bytes, whole, None)
                    .and_then(|samples| dequantize(samples, &mut values))
                    .in_file(&self.input.path)?;
                values
            }
        };
        Ok(Some(Array { shape: shape.iter().map(|&dim| dim as usize).collect(), values }))
    }
}
