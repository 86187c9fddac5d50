use super::{EtDump, TABLE_BYTES, event, index, is_inference, run};
use crate::format::model::pte::data_type;
use crate::limits::Budget;
use crate::model::{DataType, Shape};
use crate::syntax::flatbuffer::Table;
use crate::syntax::schema;
use crate::{Error, Result};

schema! {
    usize;
    debug {
        INSTRUCTION = 1: "i32, -1 by default",
        VALUE = 2: "Value",
        DELEGATE_LABEL = 4: "string",
    }
    value {
        TENSOR = 1: "Tensor",
        IS_OUTPUT = 7: "Flag",
    }
    flag {
        IS_SET = 0: "bool",
    }
    tensor {
        SCALAR_TYPE = 0: "i8",
        SIZES = 1: "[i64]",
        OFFSET = 3: "i64, in the debug buffer",
    }
}

/// A tensor that a run wrote to the debug buffer, which is a file of its own.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct DumpedTensor<'a> {
    /// The inference, counted from 0.
    pub run: u32,
    /// The instruction that made it, which for a delegate is the partition.
    pub instruction: Option<u32>,
    /// Its name inside the delegate; `None` for an instruction's own tensors.
    pub name: Option<&'a str>,
    /// How it is stored, if this release knows the type. Quantized tensors read as plain integers:
    /// their encodings are in the context binary.
    pub data_type: Option<DataType>,
    /// Its dimensions. QNN's tensors are usually channels-last, and nothing here says so.
    pub shape: Shape,
    /// Where it starts in the debug buffer.
    pub offset: u64,
    /// Whether it is marked as an output of the method.
    pub is_output: bool,
}

impl<'a> EtDump<'a> {
    /// Calls `visit` with each dumped tensor, in the order written.
    pub fn tensors(&self, mut visit: impl FnMut(DumpedTensor<'a>)) -> Result<()> {
        let mut budget = Budget::for_input(self.len);
        let mut inferences = 0u32;
        for run in self.runs {
            let run = run?;
            budget.spend(TABLE_BYTES + run.text(run::NAME)?.len())?;
            if !is_inference(&run)? {
                continue;
            }
            for event in run.tables(run::EVENTS)? {
                let tensor = dumped(&event?, inferences)?;
                let name = tensor.and_then(|tensor| tensor.name).unwrap_or_default();
                budget.spend(TABLE_BYTES + name.len())?;
                if let Some(tensor) = tensor {
                    visit(tensor);
                }
            }
            inferences = inferences.saturating_add(1);
        }
        Ok(())
    }
}

/// `None` for an event that stored no tensor.
fn dumped<'a>(event: &Table<'a>, run: u32) -> Result<Option<DumpedTensor<'a>>> {
    let Some(debug) = event.table(event::DEBUG)? else { return Ok(None) };
    let Some(value) = debug.table(debug::VALUE)? else { return Ok(None) };
    let Some(tensor) = value.table(value::TENSOR)? else { return Ok(None) };
    // The runtime writes −1 for a tensor that it had no room to store.
    let Ok(offset) = u64::try_from(tensor.scalar::<i64>(tensor::OFFSET)?) else { return Ok(None) };
    let sizes = tensor.vector::<8>(tensor::SIZES)?;
    let shape = Shape::new(sizes.iter().filter_map(|&size| u32::try_from(i64::from_le_bytes(size)).ok()))?;
    if shape.len() != sizes.len() {
        return Err(Error::Malformed { at: tensor.position(), what: "a tensor has an impossible size" });
    }
    let instruction = index(&debug, debug::INSTRUCTION)?;
    let name = debug.text(debug::DELEGATE_LABEL)?;
    let name = if name.is_empty() { None } else { Some(name) };
    let data_type = data_type(tensor.scalar(tensor::SCALAR_TYPE)?);
    let is_output = match value.table(value::IS_OUTPUT)? {
        Some(flag) => flag.scalar::<u8>(flag::IS_SET)? != 0,
        None => false,
    };
    Ok(Some(DumpedTensor { run, instruction, name, data_type, shape, offset, is_output }))
}
