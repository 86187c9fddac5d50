//! A LiteRT model, in which each compiled partition is a `DISPATCH_OP`.

use super::TABLE_BYTES;
use crate::limits::{Budget, MAX_OPERATORS, at_most};
use crate::model::{DataType, Shape};
use crate::syntax::bytes::take;
use crate::syntax::flatbuffer::Table;
use crate::syntax::flexbuffer::Map;
use crate::syntax::schema;
use crate::{Error, Result};

// The parts of LiteRT's `schema.fbs` that are read here.
schema! {
    usize;
    model {
        OPERATOR_CODES = 1: "[OperatorCode]",
        SUBGRAPHS = 2: "[Subgraph]",
        BUFFERS = 4: "[Buffer]",
        METADATA = 6: "[Metadata]",
    }
    operator_code {
        OLD_BUILTIN = 0: "i8",
        CUSTOM_NAME = 1: "string",
        BUILTIN = 3: "i32",
    }
    subgraph {
        TENSORS = 0: "[Tensor]",
        INPUTS = 1: "[i32], indices of tensors",
        OUTPUTS = 2: "[i32], indices of tensors",
        OPERATORS = 3: "[Operator]",
        NAME = 4: "string",
    }
    tensor {
        SHAPE = 0: "[i32]",
        TYPE = 1: "i8",
        NAME = 3: "string",
    }
    operator {
        CODE = 0: "u32, the index of an operator code",
        CUSTOM_OPTIONS = 5: "[u8]; a FlexBuffer for a DISPATCH_OP",
    }
    metadata {
        NAME = 0: "string",
        BUFFER = 1: "u32, the index of a buffer",
    }
    buffer {
        BYTES = 0: "[u8]",
    }
}

/// A FlatBuffer's identifier follows the offset of its root.
const IDENTIFIER_AT: usize = 4;
/// A stamp is two texts, each padded with zeros to this length.
const STAMP_FIELD_BYTES: usize = 125;

/// A view of a `.tflite` file.
///
/// ```
/// use qnnscope_core::format::model::tflite::Tflite;
///
/// fn soc(file: &[u8]) -> qnnscope_core::Result<Option<&str>> {
///     Ok(Tflite::parse(file)?.stamp()?.map(|(_vendor, soc)| soc))
/// }
/// let empty_model = b"\x0c\0\0\0TFL3\x04\0\x04\0\x04\0\0\0";
/// assert_eq!(soc(empty_model), Ok(None));
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Tflite<'a> {
    file: &'a [u8],
    root: Table<'a>,
}

/// One entry point of a model.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Subgraph<'a> {
    /// Its name, which may be empty.
    pub name: &'a str,
    model: Tflite<'a>,
    table: Table<'a>,
}

/// A subgraph's input or output.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Port<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its element type, where QNN has one like it.
    pub data_type: Option<DataType>,
    /// Its dimensions.
    pub shape: Shape,
}

/// One step of a subgraph.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Operator<'a> {
    /// A partition. The payload is a context binary unless another vendor compiled it.
    Dispatch {
        /// The partition's graph in the payload.
        graph: &'a str,
        /// The compiled model.
        payload: &'a [u8],
    },
    /// A custom operator, by name.
    Custom(&'a str),
    /// LiteRT's code of an operator of its own.
    Builtin(u32),
}

impl<'a> Tflite<'a> {
    /// Checks every subgraph, and that the file holds all of their payloads.
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        if take(file, IDENTIFIER_AT, 4, "the header")? != b"TFL3" {
            return Err(Error::Malformed { at: IDENTIFIER_AT, what: "this is not a LiteRT model" });
        }
        let model = Self { file, root: Table::root(file, 0)? };
        let mut budget = Budget::for_input(file.len());
        for subgraph in model.subgraphs()? {
            subgraph?.check(&mut budget)?;
        }
        Ok(model)
    }

    /// The subgraphs, in the file's order.
    pub fn subgraphs(&self) -> Result<impl Iterator<Item = Result<Subgraph<'a>>> + use<'a>> {
        let model = *self;
        let tables = self.root.tables(model::SUBGRAPHS)?;
        Ok(tables.map(move |table| {
            let table = table?;
            Ok(Subgraph { name: table.text(subgraph::NAME)?, model, table })
        }))
    }

    /// The vendor and the SoC that LiteRT's compiler stamped on it.
    pub fn stamp(&self) -> Result<Option<(&'a str, &'a str)>> {
        for entry in self.root.tables(model::METADATA)? {
            let entry = entry?;
            if entry.bytes(metadata::NAME)? == b"LiteRtStamp" {
                let buffer = self.root.item(model::BUFFERS, entry.scalar(metadata::BUFFER)?)?;
                return Ok(vendor_and_soc(buffer.bytes(buffer::BYTES)?));
            }
        }
        Ok(None)
    }

    fn operator(&self, table: Table<'a>) -> Result<Operator<'a>> {
        let code = self.root.item(model::OPERATOR_CODES, table.scalar(operator::CODE)?)?;
        match code.text(operator_code::CUSTOM_NAME)? {
            "" => {
                // Codes up to 127 may be in the older, one-byte field alone.
                let builtin = code.scalar::<u32>(operator_code::BUILTIN)?;
                let old_builtin = code.scalar::<u8>(operator_code::OLD_BUILTIN)?;
                Ok(Operator::Builtin(builtin.max(old_builtin.into())))
            }
            "DISPATCH_OP" => self.dispatch(table),
            name => Ok(Operator::Custom(name)),
        }
    }

    fn dispatch(&self, table: Table<'a>) -> Result<Operator<'a>> {
        let damaged = Error::Malformed { at: table.position(), what: "a DISPATCH_OP does not say where its binary is" };
        let options = Map::root(table.bytes(operator::CUSTOM_OPTIONS)?).ok_or(damaged)?;
        let graph = options.text("name").ok_or(damaged)?;
        let at = options.size("bytecode_offset").ok_or(damaged)?;
        let len = options.size("bytecode_size").ok_or(damaged)?;
        Ok(Operator::Dispatch { graph, payload: take(self.file, at, len, "a compiled partition")? })
    }
}

fn vendor_and_soc(stamp: &[u8]) -> Option<(&str, &str)> {
    let (vendor, soc) = stamp.split_at_checked(STAMP_FIELD_BYTES)?;
    Some((unpadded(vendor)?, unpadded(soc)?))
}

fn unpadded(field: &[u8]) -> Option<&str> {
    let text = field.split(|&byte| byte == 0).next()?;
    str::from_utf8(text).ok()
}

impl<'a> Subgraph<'a> {
    fn check(&self, budget: &mut Budget) -> Result<()> {
        budget.spend(TABLE_BYTES + self.name.len())?;
        for port in self.inputs()?.chain(self.outputs()?) {
            budget.spend(TABLE_BYTES + port?.name.len())?;
        }
        let operators = self.table.tables(subgraph::OPERATORS)?;
        at_most(operators.len(), MAX_OPERATORS, "the number of operators")?;
        for table in operators {
            let table = table?;
            budget.spend(TABLE_BYTES.saturating_add(table.bytes(operator::CUSTOM_OPTIONS)?.len()))?;
            if let Operator::Custom(name) = self.model.operator(table)? {
                budget.spend(name.len())?;
            }
        }
        Ok(())
    }

    /// The operators, in the order that they run.
    pub fn operators(&self) -> Result<impl Iterator<Item = Result<Operator<'a>>> + use<'a>> {
        let model = self.model;
        Ok(self.table.tables(subgraph::OPERATORS)?.map(move |table| model.operator(table?)))
    }

    /// The inputs, in order.
    pub fn inputs(&self) -> Result<impl Iterator<Item = Result<Port<'a>>> + use<'a>> {
        self.ports(subgraph::INPUTS)
    }

    /// The outputs, in order.
    pub fn outputs(&self) -> Result<impl Iterator<Item = Result<Port<'a>>> + use<'a>> {
        self.ports(subgraph::OUTPUTS)
    }

    fn ports(&self, field: usize) -> Result<impl Iterator<Item = Result<Port<'a>>> + use<'a>> {
        let table = self.table;
        Ok(table.words(field)?.map(move |index| {
            let tensor = table.item(subgraph::TENSORS, index)?;
            let shape = Shape::new(tensor.words(tensor::SHAPE)?)?;
            Ok(Port { name: tensor.text(tensor::NAME)?, data_type: data_type(tensor.scalar(tensor::TYPE)?), shape })
        }))
    }
}

/// From LiteRT's tensor type.
fn data_type(code: u8) -> Option<DataType> {
    Some(match code {
        0 => DataType::F32,
        1 => DataType::F16,
        2 => DataType::I32,
        3 => DataType::U8,
        4 => DataType::I64,
        6 => DataType::BOOL8,
        7 => DataType::I16,
        9 => DataType::I8,
        10 => DataType::F64,
        _ => return None,
    })
}
