//! Settles what a headerless file holds, from its name, its size, the graph and the user's flags.

use qnnscope_core::model::{Affine, DataType, Shape};

use super::pair::Sample;
use crate::error::{Error, Result};
use crate::model::graph::{Encoding, Tensor};
use crate::model::results::Series;
use crate::model::samples::Stored;
use crate::text::grouped;

/// What the caller says of the tensors' files. It overrules the graph.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Stated {
    /// The device's type.
    pub data_type: Option<DataType>,
    /// The device's scale and offset.
    pub encoding: Option<Affine>,
    /// The device's shape.
    pub shape: Option<Shape>,
    /// The graph's name for the tensor, where two files are compared.
    pub tensor: Option<String>,
    /// The type of a raw reference. By default float32.
    pub reference_type: Option<DataType>,
}

/// What is known of one device tensor.
pub(super) struct Typing {
    pub(super) data_type: Option<DataType>,
    pub(super) encoding: Option<Affine>,
    shape: Option<Shape>,
    /// It is quantized, but not by one known scale.
    lacks_encoding: bool,
    reference_type: Option<DataType>,
}

impl Typing {
    pub(super) fn new(tensor: Option<&Tensor>, stated: &Stated) -> Self {
        let data_type = stated.data_type.or_else(|| tensor?.data_type);
        let is_float = data_type.is_some_and(DataType::is_float);
        let encoding = if is_float { None } else { stated.encoding.or_else(|| tensor?.encoding.per_tensor()) };
        let is_quantized = data_type.is_some_and(DataType::is_fixed_point)
            || tensor.is_some_and(|tensor| tensor.encoding != Encoding::None);
        Self {
            data_type,
            encoding,
            shape: stated.shape.or_else(|| tensor?.shape),
            lacks_encoding: is_quantized && encoding.is_none(),
            reference_type: stated.reference_type,
        }
    }

    /// The sample of this number, which both sides have, ready to be read.
    pub(super) fn sample(&self, number: u32, references: &Series, devices: &Series) -> Result<Sample> {
        let mut reference = references.samples[number].clone()?;
        let mut device = devices.samples[number].clone()?;
        match self.reference_type {
            Some(data_type) if !reference.has_header => reference.data_type = data_type,
            _ if references.is_native => self.make_native(&mut reference)?,
            _ => {}
        }
        let elements = reference.elements()?;
        if self.holds_codes(&device, devices.is_native, elements) {
            self.make_native(&mut device)?;
        }
        device.set_shape(device.shape().or_else(|| batched(self.shape?, elements)));
        if device.elements().is_ok_and(|found| found == elements) {
            return Ok(Sample { number, reference, device });
        }
        Err(self.misfit(&reference, elements, device))
    }

    fn holds_codes(&self, device: &Stored, is_named_native: bool, elements: u64) -> bool {
        if device.has_header {
            return !device.data_type.is_float();
        }
        let fits = |data_type: DataType| {
            let bytes = data_type.storage().and_then(|storage| elements.checked_mul(storage.size() as u64));
            bytes == Some(device.byte_len())
        };
        // A 32-bit integer file is as large as a float one, so there only the name can tell.
        is_named_native || (!fits(DataType::F32) && self.data_type.is_some_and(fits))
    }

    fn make_native(&self, stored: &mut Stored) -> Result<()> {
        let give = "Give the model with --graph, or --dtype, --scale and --offset.";
        if !stored.has_header {
            let unknown = || Error::file(&stored.path, "it is in the device's own type, which is not known").next(give);
            stored.data_type = self.data_type.ok_or_else(unknown)?;
        }
        if self.lacks_encoding && !stored.data_type.is_float() {
            return Err(Error::file(
                &stored.path,
                "it holds quantized codes, and their one scale and offset are not known",
            )
            .next(give));
        }
        stored.encoding = self.encoding;
        Ok(())
    }

    /// Blames the side whose size disagrees with the graph, and says what would fit.
    fn misfit(&self, reference: &Stored, elements: u64, mut device: Stored) -> Error {
        device.set_shape(device.shape().or(self.shape));
        match (device.shape(), device.elements()) {
            (Some(_), Err(error)) => error,
            (Some(shape), Ok(found)) if !reference.has_header => {
                let mut reference = reference.clone();
                reference.set_shape(Some(shape));
                reference.elements().err().unwrap_or_else(|| differ(&reference, elements, &device, found))
            }
            (Some(_), Ok(found)) => differ(reference, elements, &device, found),
            (None, _) => fits_no_type(reference, elements, &device),
        }
    }
}

fn fits_no_type(reference: &Stored, elements: u64, device: &Stored) -> Error {
    let what = format!(
        "{} bytes do not fit the {} values of {} as {}",
        grouped(device.byte_len()),
        grouped(elements),
        reference.path.display(),
        device.data_type
    );
    let [as_f32, as_16_bits, as_8_bits] = [4, 2, 1].map(|width| grouped(i128::from(elements) * width));
    Error::file(&device.path, what).next(format_args!(
        "{as_f32} bytes would fit as f32, {as_16_bits} as a 16-bit type and {as_8_bits} as an 8-bit one. Give the \
         type with --graph, or with --dtype, --scale and --offset."
    ))
}

fn differ(reference: &Stored, elements: u64, device: &Stored, found: u64) -> Error {
    let what =
        format!("it has {} values, where {} has {}", grouped(found), reference.path.display(), grouped(elements));
    Error::file(&device.path, what).next("Check that both are the same tensor.")
}

/// The graph's shape, or a batch of several; `None` for another size, as dynamic dimensions give.
fn batched(shape: Shape, elements: u64) -> Option<Shape> {
    let one = shape.elements().filter(|&one| one > 0 && elements.is_multiple_of(one))?;
    let batch = u32::try_from(elements / one).ok()?;
    match shape.split_first() {
        Some((first, rest)) => Shape::new([first.checked_mul(batch)?].into_iter().chain(rest.iter().copied())).ok(),
        None => (batch == 1).then_some(shape),
    }
}
