//! An ONNX model's main graph. An `EPContext` node holds a context binary, or names its file.

use crate::limits::{MAX_RANK, at_most};
use crate::model::{DataType, Shape};
use crate::syntax::protobuf::{Message, Packing};
use crate::{Error, Result};

/// A view of an `.onnx` file.
///
/// ```
/// use qnnscope_core::format::model::onnx::Onnx;
/// let file = b"\x08\x09\x3a\x08\x0a\x06\x22\x04Relu\x42\x02\x10\x15";
/// assert_eq!(Onnx::parse(file)?.nodes().next().unwrap()?.op_type, "Relu");
/// # Ok::<(), qnnscope_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Onnx<'a> {
    /// The main graph's name.
    pub name: &'a str,
    /// The tool that wrote it.
    pub producer: &'a str,
    graph: Message<'a>,
}

/// An operator.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Node<'a> {
    /// Its name, which may be empty.
    pub name: &'a str,
    /// Its type, such as `Conv`.
    pub op_type: &'a str,
    message: Message<'a>,
}

/// An attribute of a node. One that the node lacks is empty.
#[derive(Debug, Clone, Copy, Default)]
pub struct Attribute<'a>(Message<'a>);

/// The type and shape of a tensor that is not a constant.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct ValueInfo<'a> {
    /// The tensor's name.
    pub name: &'a str,
    /// `None` for a type that QNN lacks.
    pub data_type: Option<DataType>,
    shape: Option<Message<'a>>,
}

/// One dimension of a shape.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Dim<'a> {
    /// Known when the model is saved.
    Fixed(u32),
    /// Settled at run time. The name may be empty.
    Symbolic(&'a str),
}

/// A tensor with its values.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Constant<'a> {
    /// Its name.
    pub name: &'a str,
    /// `None` for a type that QNN lacks. Four-bit types hold two values a byte.
    pub data_type: Option<DataType>,
    /// Its dimensions.
    pub shape: Shape,
    message: Message<'a>,
}

/// Where a constant's values are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Values<'a> {
    /// Little-endian, in the model's file.
    Raw(&'a [u8]),
    /// In the file `location`, which is relative to the model's and not to be trusted.
    External {
        /// The path, as the model spells it.
        location: &'a str,
        /// The first byte.
        offset: u64,
        /// The number of bytes, where the model says.
        length: Option<u64>,
    },
    /// In [`Constant::listed`].
    Listed,
}

impl<'a> Onnx<'a> {
    /// Checks that the file is whole. Its parts are checked as they are read.
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let model = Message { bytes: file, at: 0 };
        let missing = |what| Error::Truncated { at: file.len(), what };
        let graph = model.repeated(7).next().ok_or(missing("the graph"))??;
        // It is written after the graph, so it shows a cut that falls between two fields.
        model.child(8)?.ok_or(missing("the list of operator sets"))?;
        Ok(Self { name: graph.text(2)?, producer: model.text(2)?, graph })
    }

    /// The operators, in the file's order.
    pub fn nodes(&self) -> impl Iterator<Item = Result<Node<'a>>> + use<'a> {
        self.graph.repeated(1).map(|message| {
            let message = message?;
            Ok(Node { name: message.text(3)?, op_type: message.text(4)?, message })
        })
    }

    /// The weights and other constants.
    pub fn initializers(&self) -> impl Iterator<Item = Result<Constant<'a>>> + use<'a> {
        self.graph.repeated(5).map(|message| Constant::parse(message?))
    }

    /// The inputs. Older models list their initializers here too.
    pub fn inputs(&self) -> impl Iterator<Item = Result<ValueInfo<'a>>> + use<'a> {
        self.value_infos(11)
    }

    /// The outputs.
    pub fn outputs(&self) -> impl Iterator<Item = Result<ValueInfo<'a>>> + use<'a> {
        self.value_infos(12)
    }

    /// The inner tensors whose types the file records.
    pub fn intermediates(&self) -> impl Iterator<Item = Result<ValueInfo<'a>>> + use<'a> {
        self.value_infos(13)
    }

    fn value_infos(&self, field: u64) -> impl Iterator<Item = Result<ValueInfo<'a>>> + use<'a> {
        self.graph.repeated(field).map(|message| {
            let message = message?;
            let tensor = message.child(2)?.unwrap_or_default().child(1)?.unwrap_or_default();
            let shape = tensor.child(2)?;
            at_most(shape.unwrap_or_default().repeated(1).count(), MAX_RANK, "the rank of a tensor")?;
            Ok(ValueInfo { name: message.text(1)?, data_type: tensor.number(1)?.and_then(data_type), shape })
        })
    }
}

impl<'a> Node<'a> {
    /// The names of the tensors that it reads; empty for an optional one that is left out.
    pub fn inputs(&self) -> impl Iterator<Item = Result<&'a str>> + use<'a> {
        self.message.repeated(1).map(|name| name?.as_text())
    }

    /// The names of the tensors that it writes.
    pub fn outputs(&self) -> impl Iterator<Item = Result<&'a str>> + use<'a> {
        self.message.repeated(2).map(|name| name?.as_text())
    }

    /// The attribute of this name.
    pub fn attribute(&self, name: &str) -> Result<Attribute<'a>> {
        for attribute in self.message.repeated(5) {
            let attribute = attribute?;
            if attribute.text(1)? == name {
                return Ok(Attribute(attribute));
            }
        }
        Ok(Attribute::default())
    }
}

impl<'a> Attribute<'a> {
    /// Its value, where that is an integer.
    pub fn int(&self) -> Result<Option<i64>> {
        Ok(self.0.number(3)?.map(u64::cast_signed))
    }

    /// Its value, where that is a list of integers.
    pub fn ints(&self) -> impl Iterator<Item = Result<i64>> + use<'a> {
        self.0.numbers(8, Packing::Varint).map(|number| number.map(u64::cast_signed))
    }

    /// Its value, where that is a string, which need not be text.
    pub fn bytes(&self) -> Result<&'a [u8]> {
        Ok(self.0.child(4)?.unwrap_or_default().bytes)
    }

    /// Its value, where that is a name or a path.
    pub fn text(&self) -> Result<&'a str> {
        self.0.text(4)
    }

    /// Its value, where that is a tensor.
    pub fn constant(&self) -> Result<Option<Constant<'a>>> {
        self.0.child(5)?.map(Constant::parse).transpose()
    }
}

impl<'a> ValueInfo<'a> {
    /// `None` where even the rank is unknown.
    pub fn dims(&self) -> Option<impl Iterator<Item = Result<Dim<'a>>> + use<'a>> {
        Some(self.shape?.repeated(1).map(|dim| {
            let dim = dim?;
            let fixed = dim.number(1)?.and_then(|size| u32::try_from(size).ok());
            Ok(fixed.map_or(Dim::Symbolic(dim.text(2)?), Dim::Fixed))
        }))
    }
}

impl<'a> Constant<'a> {
    fn parse(message: Message<'a>) -> Result<Self> {
        let mut fault = Ok(());
        let too_large = Error::TooLarge { what: "a dimension", limit: u32::MAX as usize };
        let dims = message.numbers(1, Packing::Varint).map(|dim| u32::try_from(dim?).map_err(|_| too_large));
        let shape = Shape::new(dims.map_while(|dim| dim.map_err(|error| fault = Err(error)).ok()))?;
        fault?;
        Ok(Self { name: message.text(8)?, data_type: message.number(2)?.and_then(data_type), shape, message })
    }

    /// Where its values are.
    pub fn values(&self) -> Result<Values<'a>> {
        if self.message.number(14)? != Some(1) {
            return Ok(self.message.child(9)?.map_or(Values::Listed, |raw| Values::Raw(raw.bytes)));
        }
        let (mut location, mut offset, mut length) = ("", 0, None);
        for entry in self.message.repeated(13) {
            let entry = entry?;
            let value = entry.text(2)?;
            let number =
                || value.parse().map_err(|_| Error::Malformed { at: entry.at, what: "an offset is not a number" });
            match entry.text(1)? {
                "location" => location = value,
                "offset" => offset = number()?,
                "length" => length = Some(number()?),
                _ => {}
            }
        }
        Ok(Values::External { location, offset, length })
    }

    /// The bits of each value that is stored as a number of its own, in the low end of a word.
    pub fn listed(&self) -> impl Iterator<Item = Result<u64>> + use<'a> {
        let (field, packing) = match self.data_type {
            Some(DataType::F32) => (4, Packing::Fixed(4)),
            Some(DataType::F64) => (10, Packing::Fixed(8)),
            Some(DataType::I64) => (7, Packing::Varint),
            Some(DataType::U32 | DataType::U64) => (11, Packing::Varint),
            _ => (5, Packing::Varint),
        };
        self.message.numbers(field, packing)
    }
}

/// From ONNX's code of an element type.
pub fn data_type(code: u64) -> Option<DataType> {
    Some(match code {
        1 => DataType::F32,
        2 => DataType::U8,
        3 => DataType::I8,
        4 => DataType::U16,
        5 => DataType::I16,
        6 => DataType::I32,
        7 => DataType::I64,
        9 => DataType::BOOL8,
        10 => DataType::F16,
        11 => DataType::F64,
        12 => DataType::U32,
        13 => DataType::U64,
        16 => DataType::BF16,
        21 => DataType::UFIXED4,
        22 => DataType::SFIXED4,
        _ => return None,
    })
}
