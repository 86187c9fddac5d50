//! Headerless input files as the tensors that a model asks for.

use std::collections::BTreeMap;
use std::path::Path;

use qnnscope_analysis::error::{Error, InFile, Result};
use qnnscope_analysis::model::samples::{Order, Stored, walk};
use qnnscope_analysis::model::{Dim, Port};
use qnnscope_analysis::text::{grouped, listed};
use qnnscope_core::model::{DataType, Samples, Shape};

use crate::disk::disk;

/// The size of a dimension that the model only names.
#[derive(Debug, Clone)]
pub(crate) struct Dimension {
    pub(super) name: String,
    pub(super) size: u32,
}

impl std::str::FromStr for Dimension {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let parsed = text
            .rsplit_once('=')
            .and_then(|(name, size)| Some(Self { name: name.to_owned(), size: size.parse().ok()? }));
        parsed.ok_or("write it as NAME=SIZE, such as batch=1")
    }
}

#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct Feeding {
    /// The size of a named dimension of the model, where the files' sizes do not settle it. Repeatable
    #[arg(long = "dim", value_name = "NAME=SIZE")]
    dimensions: Vec<Dimension>,
    /// The input files hold the model's own types, and not float32
    #[arg(long, alias = "use_native_input_files")]
    use_native_input_files: bool,
}

/// One input of one sample.
pub(super) struct Fed {
    pub(super) shape: Shape,
    pub(super) data_type: DataType,
    /// In `data_type`.
    pub(super) bytes: Vec<u8>,
}

/// The sizes of named dimensions: the user's, then those that each file settles.
pub(super) type Sizes = BTreeMap<String, u32>;

impl Feeding {
    pub(super) fn sizes(&self) -> Sizes {
        self.dimensions.iter().map(|dimension| (dimension.name.clone(), dimension.size)).collect()
    }

    pub(super) fn read(&self, port: &Port, path: &Path, sizes: &mut Sizes) -> Result<Fed> {
        let data_type = port.data_type.ok_or_else(|| {
            Error::usage(format_args!("the input {} has a type that cannot be fed from a file", port.name))
        })?;
        let mut stored = Stored::open(disk(), path)?;
        if self.use_native_input_files && !stored.has_header {
            stored.data_type = data_type;
        }
        let shape = match stored.shape {
            Some(shape) => shape,
            None => shape_for(port, stored.elements()?, sizes, path)?,
        };
        stored.shape = Some(shape);
        let width = data_type.storage().map_or(0, |storage| storage.size());
        let (mut bytes, mut converted) = (vec![0; stored.elements()? as usize * width], Ok(()));
        walk(&stored, &stored, &Order::Same, |first, run, _| {
            converted = converted
                .and_then(|()| convert(run, data_type, &mut bytes[first as usize * width..][..run.len() * width]));
        })?;
        converted.in_file(path)?;
        Ok(Fed { shape, data_type, bytes })
    }
}

fn convert(run: Samples<'_>, to: DataType, out: &mut [u8]) -> qnnscope_core::Result<()> {
    use qnnscope_core::quant::{Quantizer, Rounding, dequantize};
    if run.data_type() == to {
        out.copy_from_slice(run.bytes());
        return Ok(());
    }
    let mut values = vec![0.0; run.len()];
    dequantize(run, &mut values)?;
    Quantizer::new(to, Rounding::default())?.quantize(&values, None, out)
}

/// One open dimension follows from the file's size. Of two, a leading one is taken for a batch of 1.
fn shape_for(port: &Port, elements: u64, sizes: &mut Sizes, path: &Path) -> Result<Shape> {
    let known = |dim: &Dim| match dim {
        Dim::Fixed(size) => Some(*size),
        Dim::Symbolic(name) => sizes.get(name).copied(),
    };
    let mut dims: Vec<Option<u32>> = port.dims.iter().map(known).collect();
    let open = |dims: &[Option<u32>]| (0..dims.len()).filter(|&axis| dims[axis].is_none()).collect::<Vec<_>>();
    let name = |axis: usize| if let Dim::Symbolic(name) = &port.dims[axis] { name.as_str() } else { "" };
    if matches!(open(&dims)[..], [0, _]) {
        dims[0] = Some(1);
    }
    let fixed = dims.iter().flatten().fold(1u64, |product, &dim| product.saturating_mul(dim.into()));
    match open(&dims)[..] {
        [] => {}
        [axis] if fixed > 0 && elements.is_multiple_of(fixed) => dims[axis] = u32::try_from(elements / fixed).ok(),
        [_] => {
            return Err(Error::file(
                path,
                format_args!(
                    "its {} values are no multiple of the {} that {} takes at a time",
                    grouped(elements),
                    grouped(fixed),
                    port.name
                ),
            ));
        }
        ref several => {
            let names = listed(several.iter().map(|&axis| name(axis)), 8);
            return Err(Error::file(
                path,
                format_args!("its size does not settle the dimensions {names} of {}", port.name),
            )
            .next("Give them with --dim NAME=SIZE, or use .npy files."));
        }
    }
    sizes.extend(
        dims.iter()
            .enumerate()
            .filter(|&(axis, _)| !name(axis).is_empty())
            .filter_map(|(axis, dim)| Some((name(axis).to_owned(), (*dim)?))),
    );
    Shape::new(dims.into_iter().flatten()).in_file(path)
}
