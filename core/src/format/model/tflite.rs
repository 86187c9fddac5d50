//! A LiteRT model, in which each compiled partition is a `DISPATCH_OP`.

use super::TABLE_BYTES;
use crate::limits::{Budget, MAX_OPERATORS, at_most};
use crate::model::{DataType, Shape};
use crate::syntax::bytes::take;
use crate::syntax::flatbuffer::Table;
use crate::syntax::flexbuffer::Map;
use crate::{Error, Result};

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
        if take(file, 4, 4, "the header")? != b"TFL3" {
            return Err(Error::Malformed { at: 4, what: "this is not a LiteRT model" });
        }
        let model = Self { file, root: Table::root(file, 0)? };
        let mut budget = Budget::for_input(file.len());
        model.subgraphs()?.try_for_each(|subgraph| subgraph?.check(&mut budget))?;
        Ok(model)
    }

    /// The subgraphs, in the file's order.
    pub fn subgraphs(&self) -> Result<impl Iterator<Item = Result<Subgraph<'a>>> + use<'a>> {
        let model = *self;
        Ok(self
            .root
            .tables(2)?
            .map(move |table| table.and_then(|table| Ok(Subgraph { name: table.text(4)?, model, table }))))
    }

    /// The vendor and the SoC that LiteRT's compiler stamped on it.
    pub fn stamp(&self) -> Result<Option<(&'a str, &'a str)>> {
        const FIELD_BYTES: usize = 125;
        for entry in self.root.tables(6)? {
            let entry = entry?;
            if entry.bytes(0)? == b"LiteRtStamp" {
                let stamp = self.root.item(4, entry.scalar(1)?)?.bytes(0)?;
                let text = |padded: &'a [u8]| str::from_utf8(padded.split(|&byte| byte == 0).next()?).ok();
                return Ok(stamp.split_at_checked(FIELD_BYTES).and_then(|(vendor, soc)| text(vendor).zip(text(soc))));
            }
        }
        Ok(None)
    }

    fn operator(&self, table: Table<'a>) -> Result<Operator<'a>> {
        let code = self.root.item(1, table.scalar(0)?)?;
        match code.text(1)? {
            // Codes up to 127 may be in the older, one-byte field alone.
            "" => Ok(Operator::Builtin(code.scalar::<u32>(3)?.max(code.scalar::<u8>(0)?.into()))),
            "DISPATCH_OP" => {
                let place =
                    |map: Map<'a>| Some((map.text("name")?, map.size("bytecode_offset")?, map.size("bytecode_size")?));
                let damaged =
                    Error::Malformed { at: table.position(), what: "a DISPATCH_OP does not say where its binary is" };
                let (graph, at, len) = Map::root(table.bytes(5)?).and_then(place).ok_or(damaged)?;
                Ok(Operator::Dispatch { graph, payload: take(self.file, at, len, "a compiled partition")? })
            }
            name => Ok(Operator::Custom(name)),
        }
    }
}

impl<'a> Subgraph<'a> {
    fn check(&self, budget: &mut Budget) -> Result<()> {
        budget.spend(TABLE_BYTES + self.name.len())?;
        self.ports(1)?.chain(self.ports(2)?).try_for_each(|port| budget.spend(TABLE_BYTES + port?.name.len()))?;
        let operators = self.table.tables(3)?;
        at_most(operators.len(), MAX_OPERATORS, "the number of operators")?;
        for table in operators {
            let table = table?;
            budget.spend(TABLE_BYTES.saturating_add(table.bytes(5)?.len()))?;
            if let Operator::Custom(name) = self.model.operator(table)? {
                budget.spend(name.len())?;
            }
        }
        Ok(())
    }

    /// The operators, in the order that they run.
    pub fn operators(&self) -> Result<impl Iterator<Item = Result<Operator<'a>>> + use<'a>> {
        let model = self.model;
        Ok(self.table.tables(3)?.map(move |table| model.operator(table?)))
    }

    /// The inputs, in order.
    pub fn inputs(&self) -> Result<impl Iterator<Item = Result<Port<'a>>> + use<'a>> {
        self.ports(1)
    }

    /// The outputs, in order.
    pub fn outputs(&self) -> Result<impl Iterator<Item = Result<Port<'a>>> + use<'a>> {
        self.ports(2)
    }

    fn ports(&self, field: usize) -> Result<impl Iterator<Item = Result<Port<'a>>> + use<'a>> {
        let table = self.table;
        Ok(table.vector(field)?.iter().map(move |&index| {
            let tensor = table.item(0, u32::from_le_bytes(index))?;
            let shape = Shape::new(tensor.vector(0)?.iter().copied().map(u32::from_le_bytes))?;
            Ok(Port { name: tensor.text(3)?, data_type: data_type(tensor.scalar(1)?), shape })
        }))
    }
}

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
