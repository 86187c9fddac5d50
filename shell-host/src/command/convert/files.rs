//! Streams one tensor from a file to a file.

use std::io::Write;
use std::path::{Path, PathBuf};

use qnnscope_analysis::error::{Error, InFile, Result};
use qnnscope_analysis::load::Input;
use qnnscope_analysis::model::Kind;
use qnnscope_analysis::model::samples::{Buffer, Reader, Stored};
use qnnscope_core::format::npy;
use qnnscope_core::model::{DataType, Samples, Shape};

use crate::disk::{WholeFile, disk};
use crate::terminal;

/// Elements converted at a time.
pub(super) const CHUNK: usize = 64 << 10;

#[derive(clap::Args)]
pub(super) struct Files {
    /// A .npy file, or bare little-endian elements as in a .raw file
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Where to write: a NumPy array if it ends in .npy, and otherwise bare elements
    #[arg(long, value_name = "OUT")]
    pub(super) to: PathBuf,
}

impl Files {
    pub(super) fn open(&self) -> Result<Stored> {
        // Any bytes can be a tensor, so only kinds with a long signature are turned away.
        if self.input.is_file() {
            let input = Input::open(disk(), &self.input)?;
            if matches!(
                input.kind,
                Kind::ContextBinary
                    | Kind::Dlc
                    | Kind::Pte
                    | Kind::EtRecord
                    | Kind::OtherZip
                    | Kind::Capture
                    | Kind::ProfileCsv
                    | Kind::GraphJson
            ) {
                return Err(input.wrong_kind("a tensor"));
            }
        }
        Stored::open(disk(), &self.input)
    }

    /// Writes what `convert` makes of each chunk, as elements of `data_type`. Returns their number.
    pub(super) fn stream(
        &self,
        source: &Stored,
        data_type: DataType,
        mut convert: impl FnMut(u64, Samples<'_>, &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
    ) -> Result<u64> {
        let (elements, reader, mut buffer) = (source.elements()?, Reader::open(source)?, Buffer::default());
        let mut file = WholeFile::create(&self.to)?;
        if self.to.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npy")) {
            file.write_all(&npy_header(&self.to, data_type, source.shape, elements)?).in_file(&self.to)?;
        }
        let bar = terminal::bar("Converting", elements);
        for first in (0..elements as usize).step_by(CHUNK) {
            let chunk = reader.read(first..(first + CHUNK).min(elements as usize), &mut buffer)?;
            convert(first as u64, chunk, &mut |bytes| file.write_all(bytes).in_file(&self.to))?;
            bar.inc(chunk.len() as u64);
        }
        file.commit().map(|()| elements)
    }
}

/// A shape that the file states must be the tensor's, but for dimensions of 1: the same number of
/// values in another order would convert without an error, and be wrong.
pub(super) fn settle_shape(source: &mut Stored, wanted: Option<Shape>) -> Result<()> {
    let squeezed = |shape: Shape| Vec::from_iter(shape.iter().copied().filter(|&dim| dim != 1));
    if let (Some(own), Some(wanted)) = (source.shape, wanted)
        && squeezed(own) != squeezed(wanted)
        && (squeezed(own).len() > 1 || own.elements() != wanted.elements())
    {
        return Err(Error::file(&source.path, format_args!("its shape is {own}, where {wanted} would fit")).next(
            "Save the array in that shape, transposed if need be. To convert it as it is, give its own --shape.",
        ));
    }
    source.shape = wanted;
    Ok(())
}

fn npy_header(path: &Path, data_type: DataType, shape: Option<Shape>, elements: u64) -> Result<Vec<u8>> {
    /// The magic, the version and the length.
    const PREFIX: usize = 10;
    let code = npy::type_code(data_type)
        .ok_or_else(|| Error::file(path, format_args!("NumPy has no {data_type}")).next("Write a .raw file."))?;
    let dims: String =
        shape.map_or(format!("{elements},"), |shape| shape.iter().map(|dim| format!("{dim},")).collect());
    let text = format!("{{'descr': '<{code}', 'fortran_order': False, 'shape': ({dims}), }}");
    let padded = (PREFIX + text.len() + 1).next_multiple_of(64) - PREFIX - 1;
    let text = format!("{text:padded$}\n");
    Ok([npy::MAGIC, &[1, 0], &(text.len() as u16).to_le_bytes(), text.as_bytes()].concat())
}
