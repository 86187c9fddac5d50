//! The values of initializers, wherever the model keeps them.

use foldhash::{HashMap, HashSet};
use qnnscope_core::format::model::onnx::{Constant, Values};
use qnnscope_core::limits::Budget;
use qnnscope_core::model::{DataType, Role, Samples, Storage};
use qnnscope_core::quant::dequantize;

use super::folder::Folder;
use crate::bytes::Bytes;
use crate::error::{Error, InFile, Result};
use crate::load::Input;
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
        let budget = Budget::for_input(input.bytes.len().max(1 << 20));
        Self { input, folder: Folder::of(input), stored: HashMap::default(), budget, external: HashSet::default() }
    }

    pub(super) fn add(&mut self, graph: &mut Graph, name: &str, constant: &Constant<'_>) -> Result<()> {
        let id = graph.tensor_named(name);
        let tensor = &mut graph.tensors[id];
        (tensor.role, tensor.data_type, tensor.shape) = (Role::Constant, constant.data_type, Some(constant.shape));
        let (Some(data_type), Some(bytes)) = (constant.data_type, self.bytes(constant)?) else { return Ok(()) };
        let needed = constant.shape.elements().and_then(|count| count.checked_mul(data_type.bits().into()));
        if needed.map(|bits| bits.div_ceil(8)) != Some(bytes.len() as u64) {
            let what = format!("{name} is {data_type} {}, but has {} bytes", constant.shape, bytes.len());
            return Err(Error::file(&self.input.path, what).next("Save the model again."));
        }
        tensor.data = Some(bytes.clone()).filter(|_| data_type.bits() >= 8);
        self.stored.insert(id, (data_type, bytes));
        Ok(())
    }

    /// `None` where an external file is missing: the graph is of use without its weights.
    fn bytes(&mut self, constant: &Constant<'_>) -> Result<Option<Bytes>> {
        let Input { path, bytes: file, .. } = self.input;
        match constant.values().in_file(path)? {
            Values::Raw(raw) => Ok(Some(file.keep(raw))),
            Values::External { location, offset, length } => {
                let Some(side) = self.folder.open(location)? else { return Ok(None) };
                let rest = side.get(offset as usize..);
                let part = rest.and_then(|rest| length.map_or(Some(rest), |length| rest.get(..length as usize)));
                let cut = qnnscope_core::Error::Truncated { at: offset as usize, what: "a constant" };
                let part = part.ok_or(cut).in_file(&self.folder.path(location)?)?;
                if self.external.insert(side.as_ptr().addr()) {
                    self.budget.add_input(side.len());
                }
                self.budget.spend(part.len()).in_file(path)?;
                Ok(Some(side.keep(part)))
            }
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

    /// The stored numbers of a tensor; `None` unless it is a constant whose values are at hand.
    pub(super) fn array(&mut self, graph: &Graph, id: TensorId) -> Result<Option<Array>> {
        let (Some((data_type, bytes)), Some(shape)) = (self.stored.get(&id), graph.tensors[id].shape) else {
            return Ok(None);
        };
        let count = shape.elements().unwrap_or(0) as usize;
        self.budget.spend(8 * count).in_file(&self.input.path)?;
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
