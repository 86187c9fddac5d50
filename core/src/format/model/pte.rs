//! An ExecuTorch program: methods made of kernel calls, which run on the CPU, and delegate calls.

use super::TABLE_BYTES;
use super::archive::Archive;
use super::compile_spec::Settings;
use super::context_binary::ContextBinary;
use crate::limits::{Budget, MAX_OPERATORS, at_most};
use crate::model::{DataType, Shape};
use crate::syntax::bytes::{offset, read, take};
use crate::syntax::flatbuffer::Table;
use crate::{Error, Result};

/// A view of a `.pte` file.
///
/// ```
/// use qnnscope_core::format::model::pte::{Instruction, Program};
///
/// fn cpu_fallbacks(file: &[u8]) -> qnnscope_core::Result<usize> {
///     let mut count = 0;
///     for method in Program::parse(file)?.methods()? {
///         count += method?.instructions()?.filter(|step| matches!(step, Ok(Instruction::Kernel { .. }))).count();
///     }
///     Ok(count)
/// }
/// assert!(cpu_fallbacks(b"\x08\0\0\0ET12").is_err(), "the file is cut off");
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Program<'a> {
    file: &'a [u8],
    root: Table<'a>,
    segment_base: usize,
}

/// One entry point of a program.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Method<'a> {
    /// Its name, such as `forward`.
    pub name: &'a str,
    program: Program<'a>,
    plan: Table<'a>,
}

/// A method's input or output.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Value {
    /// A dynamic tensor's shape is its largest.
    Tensor {
        /// Its element type, where QNN has one like it.
        data_type: Option<DataType>,
        /// Its dimensions.
        shape: Shape,
        /// Whether its shape may change between runs.
        is_dynamic: bool,
    },
    /// An integer.
    Int(i64),
    /// Any other kind of value.
    Other,
}

/// One step of a method.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Instruction<'a> {
    /// An operator on the CPU, such as `aten::erf` with the overload `out`.
    Kernel {
        /// The operator's name.
        name: &'a str,
        /// Its overload, which may be empty.
        overload: &'a str,
    },
    /// A QNN partition. The payload is a context binary, a DLC or a multi-SoC bundle.
    Qnn {
        /// The compiled model.
        payload: &'a [u8],
        /// The settings that it was compiled with.
        compile_spec: Option<Settings<'a>>,
    },
    /// Another backend's partition.
    Delegate {
        /// The backend's id.
        backend: &'a str,
    },
    /// A move, a jump or a release.
    Other,
}

impl<'a> Program<'a> {
    /// Checks every method, and that the file holds all of its segments.
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        if take(file, 4, 4, "the header")? != b"ET12" {
            return Err(Error::Malformed { at: 4, what: "this is not an ExecuTorch program" });
        }
        let size = |at| read::<u64>(file, at, "the header").map(offset);
        let (program_bytes, segment_base) =
            if take(file, 8, 4, "the header")? == b"eh00" { (size(16)?, size(24)?) } else { (file.len(), 0) };
        let program = Self { file, root: Table::root(take(file, 0, program_bytes, "the program")?, 0)?, segment_base };
        program.root.tables(4)?.try_for_each(|segment| program.segment(segment?).map(drop))?;
        let mut budget = Budget::for_input(program_bytes);
        program.methods()?.try_for_each(|method| method?.check(&mut budget))?;
        Ok(program)
    }

    /// The methods, in the file's order.
    pub fn methods(&self) -> Result<impl Iterator<Item = Result<Method<'a>>> + use<'a>> {
        let program = *self;
        Ok(self
            .root
            .tables(1)?
            .map(move |plan| plan.and_then(|plan| Ok(Method { name: plan.text(0)?, program, plan }))))
    }

    fn segment(&self, segment: Table<'a>) -> Result<&'a [u8]> {
        match offset(segment.scalar::<u64>(1)?) {
            0 => Ok(&[]),
            len => {
                take(self.file, self.segment_base.saturating_add(offset(segment.scalar::<u64>(0)?)), len, "a segment")
            }
        }
    }

    fn delegate(&self, delegate: Table<'a>) -> Result<Instruction<'a>> {
        let backend = delegate.text(0)?;
        if backend != "QnnBackend" {
            return Ok(Instruction::Delegate { backend });
        }
        let data = delegate.required(1, "a delegate has no data")?;
        let wrapped = match data.scalar::<u8>(0)? {
            0 => self.root.item(3, data.scalar(1)?)?.bytes(0)?,
            _ => self.segment(self.root.item(4, data.scalar(1)?)?)?,
        };
        let mut compile_spec = None;
        // QNN's delegate has one spec; the cap keeps a long list from being searched for each call.
        for spec in delegate.tables(2)?.take(16) {
            let spec = spec?;
            if spec.bytes(0)? == b"qnn_compile_spec" {
                compile_spec = Some(Settings::parse(spec.bytes(1)?)?);
            }
        }
        Ok(Instruction::Qnn { payload: unwrapped(wrapped, data.position())?, compile_spec })
    }
}

/// Takes off the wrapper that ExecuTorch puts around what QNN wrote.
fn unwrapped(payload: &[u8], at: usize) -> Result<&[u8]> {
    let is_bare = |bytes: &&[u8]| ContextBinary::recognises(bytes) || Archive::recognises(bytes);
    let body = if payload.starts_with(&[0xCD, 0xAB, 0x78, 0x56]) {
        // The header is padded in some releases and not in others, so count from the end.
        let len = offset(read::<u64>(payload, 12, "a payload's header")?);
        payload.len().checked_sub(len).and_then(|start| payload.get(start..))
    } else {
        // Release 0.5 wraps it in a FlatBuffer.
        Some(payload).filter(is_bare).or_else(|| Table::root(payload, 0).and_then(|table| table.bytes(1)).ok())
    };
    body.filter(is_bare).ok_or(Error::Malformed { at, what: "a QNN delegate holds neither a context binary nor a DLC" })
}

impl<'a> Method<'a> {
    fn check(&self, budget: &mut Budget) -> Result<()> {
        budget.spend(TABLE_BYTES + self.name.len())?;
        budget.spend(self.plan.vector::<8>(8)?.len())?;
        for field in [3, 4] {
            self.values(field)?.try_for_each(|value| value.and_then(|_| budget.spend(TABLE_BYTES)))?;
        }
        for (count, instruction) in self.instructions()?.enumerate() {
            at_most(count + 1, MAX_OPERATORS, "the number of operators")?;
            budget.spend(
                TABLE_BYTES
                    + match instruction? {
                        Instruction::Kernel { name, overload } => name.len() + overload.len(),
                        Instruction::Delegate { backend } => backend.len(),
                        _ => 0,
                    },
            )?;
        }
        Ok(())
    }

    /// The arguments, in the order of the call.
    pub fn inputs(&self) -> Result<impl Iterator<Item = Result<Value>> + use<'a>> {
        self.values(3)
    }

    /// The results, in order.
    pub fn outputs(&self) -> Result<impl Iterator<Item = Result<Value>> + use<'a>> {
        self.values(4)
    }

    fn values(&self, field: usize) -> Result<impl Iterator<Item = Result<Value>> + use<'a>> {
        let plan = self.plan;
        Ok(plan.vector(field)?.iter().map(move |&index| value(plan.item(2, u32::from_le_bytes(index))?)))
    }

    /// The memory that ExecuTorch plans for the tensors between instructions.
    pub fn planned_bytes(&self) -> Result<u64> {
        Ok(self.plan.vector(8)?.iter().skip(1).copied().map(u64::from_le_bytes).fold(0, u64::saturating_add))
    }

    /// The instructions. A profile names each by its place in this list.
    pub fn instructions(&self) -> Result<impl Iterator<Item = Result<Instruction<'a>>> + use<'a>> {
        let method = *self;
        let chain = self.plan.tables(5)?.next().transpose()?;
        let instructions = chain.map(|chain| chain.tables(2)).transpose()?;
        Ok(instructions.into_iter().flatten().map(move |table| method.instruction(table?)))
    }

    fn instruction(&self, table: Table<'a>) -> Result<Instruction<'a>> {
        let callee = |field| self.plan.item(field, table.required(1, "an instruction is empty")?.scalar(0)?);
        match table.scalar::<u8>(0)? {
            1 => callee(6)
                .and_then(|kernel| Ok(Instruction::Kernel { name: kernel.text(0)?, overload: kernel.text(1)? })),
            2 => self.program.delegate(callee(7)?),
            _ => Ok(Instruction::Other),
        }
    }
}

fn value(table: Table<'_>) -> Result<Value> {
    Ok(match (table.scalar::<u8>(0)?, table.table(1)?) {
        (2, Some(int)) => Value::Int(int.scalar(0)?),
        (5, Some(tensor)) => Value::Tensor {
            data_type: data_type(tensor.scalar(0)?),
            shape: Shape::new(tensor.vector(2)?.iter().copied().map(u32::from_le_bytes))?,
            is_dynamic: tensor.scalar::<u8>(8)? != 0,
        },
        _ => Value::Other,
    })
}

/// From ExecuTorch's scalar type.
pub(crate) fn data_type(code: u8) -> Option<DataType> {
    Some(match code {
        0 => DataType::U8,
        1 => DataType::I8,
        2 => DataType::I16,
        3 => DataType::I32,
        4 => DataType::I64,
        5 => DataType::F16,
        6 => DataType::F32,
        7 => DataType::F64,
        11 => DataType::BOOL8,
        15 => DataType::BF16,
        27 => DataType::U16,
        28 => DataType::U32,
        _ => return None,
    })
}
