use super::{EtDump, TABLE_BYTES, index, is_inference};
use crate::format::model::pte::data_type;
use crate::limits::Budget;
use crate::model::{DataType, Shape};
use crate::syntax::flatbuffer::Table;
use crate::{Error, Result};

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
        let (mut budget, mut inferences) = (Budget::for_input(self.len), 0u32);
        for run in self.runs {
            let run = run?;
            budget.spend(TABLE_BYTES + run.text(0)?.len())?;
            if !is_inference(&run)? {
                continue;
            }
            for event in run.tables(3)? {
                let tensor = event?.table(2)?.map_or(Ok(None), |debug| dumped(&debug, inferences))?;
                budget.spend(TABLE_BYTES + tensor.and_then(|tensor| tensor.name).map_or(0, str::len))?;
                tensor.into_iter().for_each(&mut visit);
            }
            inferences = inferences.saturating_add(1);
        }
        Ok(())
    }
}

fn dumped<'a>(debug: &Table<'a>, run: u32) -> Result<Option<DumpedTensor<'a>>> {
    let Some(value) = debug.table(2)? else { return Ok(None) };
    let Some(tensor) = value.table(1)? else { return Ok(None) };
    // The runtime writes −1 for a tensor that it had no room to store.
    let Ok(offset) = u64::try_from(tensor.scalar::<i64>(3)?) else { return Ok(None) };
    let sizes = tensor.vector::<8>(1)?.iter().map(|&size| u32::try_from(i64::from_le_bytes(size)).ok());
    let shape = Shape::new(sizes.clone().flatten())?;
    if shape.len() != sizes.len() {
        return Err(Error::Malformed { at: tensor.position(), what: "a tensor has an impossible size" });
    }
    Ok(Some(DumpedTensor {
        run,
        instruction: index(debug, 1)?,
        name: Some(debug.text(4)?).filter(|name| !name.is_empty()),
        data_type: data_type(tensor.scalar(0)?),
        shape,
        offset,
        is_output: value.table(7)?.map_or(Ok(0), |flag| flag.scalar::<u8>(0))? != 0,
    }))
}
