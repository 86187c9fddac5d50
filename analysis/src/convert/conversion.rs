//! Streams a tensor through its encoding, a chunk at a time.

use std::io::Write;
use std::path::Path;

use qnnscope_core::compare::Sums;
use qnnscope_core::format::npy;
use qnnscope_core::model::{DataType, Samples, Shape};
use qnnscope_core::quant::{self, Rounding};

use super::{Scheme, Stated};
use crate::error::{Error, InFile, Result};
use crate::model::graph::Graph;
use crate::model::samples::{Buffer, Reader, Stored};
use crate::workspace::Watcher;

/// Elements converted at a time.
const CHUNK: usize = 64 << 10;

#[derive(Debug, Clone, Copy)]
pub enum Direction {
    Quantize(Rounding),
    Dequantize,
}

/// A tensor and a scheme that fit each other.
pub(crate) struct Conversion {
    source: Stored,
    scheme: Scheme,
    direction: Direction,
}

/// What was written.
pub(crate) struct Converted {
    pub scheme: Scheme,
    pub direction: Direction,
    pub elements: u64,
    /// The input against what its codes stand for. Dequantizing leaves it empty.
    pub loss: Sums,
}

impl Conversion {
    pub(crate) fn new(
        mut source: Stored,
        stated: &Stated,
        graphs: Option<&[Graph]>,
        direction: Direction,
    ) -> Result<Self> {
        let scheme = match direction {
            Direction::Quantize(_) => scheme_for_floats(&source, stated, graphs)?,
            Direction::Dequantize => {
                let scheme = scheme_for_codes(&source, stated, graphs)?;
                source.data_type = scheme.data_type;
                scheme
            }
        };
        settle_shape(&mut source, scheme.shape)?;
        source.elements()?;
        Ok(Self { source, scheme, direction })
    }

    /// Writes the content of the file `to`: a NumPy array if it ends in `.npy`, and otherwise bare elements.
    pub(crate) fn write(self, to: &Path, out: &mut dyn Write, watcher: &Watcher) -> Result<Converted> {
        let Self { source, scheme, direction } = self;
        let (rounding, written_type) = match direction {
            Direction::Quantize(rounding) => (rounding, scheme.data_type),
            Direction::Dequantize => (Rounding::default(), DataType::F32),
        };
        let codec = scheme.codec(rounding)?;
        let elements = source.elements()?;
        let reader = Reader::open(&source)?;
        if to.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npy")) {
            out.write_all(&npy_header(to, written_type, source.shape(), elements)?).in_file(to)?;
        }

        let task = watcher.start("Converting", elements);
        let mut buffer = Buffer::default();
        let mut values = vec![0.0; CHUNK];
        let mut codes = vec![0; CHUNK * scheme.storage.size()];
        let mut loss = Sums::default();
        for first in (0..elements).step_by(CHUNK) {
            let end = elements.min(first + CHUNK as u64);
            let chunk = reader.read(first as usize..end as usize, &mut buffer)?;
            let values = &mut values[..chunk.len()];
            match direction {
                Direction::Quantize(_) => {
                    let codes = &mut codes[..chunk.len() * scheme.storage.size()];
                    quant::dequantize(chunk, values).in_file(&source.path)?;
                    codec.quantize(first, values, codes)?;
                    out.write_all(codes).in_file(to)?;
                    codec.dequantize(first, codes, values)?;
                    loss.add(chunk, Samples::from_f32(values)).in_file(&source.path)?;
                }
                Direction::Dequantize => {
                    codec.dequantize(first, chunk.bytes(), values)?;
                    out.write_all(Samples::from_f32(values).bytes()).in_file(to)?;
                }
            }
            task.advance(chunk.len() as u64);
        }
        Ok(Converted { scheme, direction, elements, loss })
    }
}

fn scheme_for_floats(source: &Stored, stated: &Stated, graphs: Option<&[Graph]>) -> Result<Scheme> {
    let scheme = stated.scheme(graphs, None, source.shape())?;
    if !source.data_type.is_float() && !scheme.is_cast() {
        return Err(Error::file(&source.path, format_args!("it holds {}, not floats", source.data_type))
            .next("If it is not quantized already, `qnnscope dequantize` without --scale makes floats of it."));
    }
    Ok(scheme)
}

fn scheme_for_codes(source: &Stored, stated: &Stated, graphs: Option<&[Graph]>) -> Result<Scheme> {
    if !source.has_header {
        return stated.scheme(graphs, None, source.shape());
    }
    let own_type = source.data_type;
    let scheme = stated.scheme(graphs, Some(own_type), source.shape())?;
    // NumPy has no bf16, so it is saved as 16-bit integers.
    let is_saved_bf16 = scheme.data_type == DataType::BF16 && matches!(own_type, DataType::U16 | DataType::I16);
    if own_type.storage() != Some(scheme.storage) && !is_saved_bf16 {
        return Err(Error::file(&source.path, format_args!("it holds {own_type}, not {}", scheme.data_type))
            .next("Check --dtype or --tensor, and that the file is not dequantized already."));
    }
    Ok(scheme)
}

/// A shape that the file states must be the tensor's, but for dimensions of 1: the same number of
/// values in another order would convert without an error, and be wrong.
fn settle_shape(source: &mut Stored, wanted: Option<Shape>) -> Result<()> {
    let squeezed = |shape: Shape| Vec::from_iter(shape.iter().copied().filter(|&dim| dim != 1));
    if let (Some(own), Some(wanted)) = (source.shape(), wanted)
        && squeezed(own) != squeezed(wanted)
        && (squeezed(own).len() > 1 || own.elements() != wanted.elements())
    {
        return Err(Error::file(&source.path, format_args!("its shape is {own}, where {wanted} would fit")).next(
            "Save the array in that shape, transposed if need be. To convert it as it is, give its own --shape.",
        ));
    }
    source.set_shape(wanted);
    Ok(())
}

fn npy_header(path: &Path, data_type: DataType, shape: Option<Shape>, elements: u64) -> Result<Vec<u8>> {
    const VERSION: [u8; 2] = [1, 0];
    /// The magic, the version and the length.
    const PREFIX_BYTES: usize = 10;
    /// NumPy starts the elements at a multiple of this.
    const ALIGNMENT: usize = 64;

    let Some(code) = npy::type_code(data_type) else {
        return Err(Error::file(path, format_args!("NumPy has no {data_type}")).next("Write a .raw file."));
    };
    let dims: String = match shape {
        Some(shape) => shape.iter().map(|dim| format!("{dim},")).collect(),
        None => format!("{elements},"),
    };
    let text = format!("{{'descr': '<{code}', 'fortran_order': False, 'shape': ({dims}), }}");
    let padded = (PREFIX_BYTES + text.len() + 1).next_multiple_of(ALIGNMENT) - PREFIX_BYTES - 1;
    let text = format!("{text:padded$}\n");
    Ok([npy::MAGIC, &VERSION, &(text.len() as u16).to_le_bytes(), text.as_bytes()].concat())
}
