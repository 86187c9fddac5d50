//! Whether a file is what an input of a model takes. Its size alone does not tell.

use qnnscope_core::model::{DataType, Samples, Shape};
use qnnscope_core::quant::dequantize;

use super::Values;
use crate::error::{Error, Result};
use crate::model::graph::Tensor;
use crate::model::samples::Stored;
use crate::model::{Dim, Port};

/// As float32, these integers are zero, denormal or a NaN that no arithmetic gives.
const SMALL_INTEGERS: std::ops::Range<i32> = -(1 << 22) + 1..1 << 23;
/// The whole numbers that float32 counts exactly. As integers, their bits are beyond a billion.
const COUNTING_FLOATS: std::ops::RangeInclusive<f32> = 1.0..=16_777_216.0;

/// What one input takes.
pub struct Wanted<'a> {
    name: &'a str,
    data_type: Option<DataType>,
    /// `None` for a size that is settled at run time. Empty where the model gives no shape.
    dims: Vec<Option<u32>>,
}

impl<'a> Wanted<'a> {
    pub fn by_graph(tensor: &'a Tensor) -> Self {
        let mut dims = Vec::new();
        for (axis, &size) in tensor.shape.unwrap_or_default().iter().enumerate() {
            dims.push(if tensor.dynamic_axes.contains(&axis) { None } else { Some(size) });
        }
        Self { name: &tensor.name, data_type: tensor.data_type, dims }
    }

    pub(super) fn by_onnx_model(port: &'a Port) -> Self {
        let size = |dim: &Dim| match dim {
            Dim::Fixed(size) => Some(*size),
            Dim::Symbolic(_) => None,
        };
        Self { name: &port.name, data_type: port.data_type, dims: port.dims.iter().map(size).collect() }
    }

    /// Refuses what would be misread. An array gets the input's shape, where that moves none of its values.
    ///
    /// A file without a header holds float32, or with `is_native` the input's own type.
    pub fn fit(&self, mut stored: Stored, is_native: bool) -> Result<Stored> {
        if let Some(given) = stored.shape().filter(|_| stored.has_header) {
            stored.set_shape(Some(self.shape_for(given).ok_or_else(|| self.wrong_shape(&stored, given))?));
            self.check_stated_type(&stored)?;
        } else if is_native {
            self.check_for_floats(&stored)?;
            return Ok(stored);
        } else if stored.elements().is_ok() {
            self.check_for_integers(&stored)?;
        } else {
            // The check of its size has more to say.
            return Ok(stored);
        }
        self.check_whole_numbers(&stored)?;
        self.with_its_integers(stored)
    }

    /// NumPy's token ids have 64 bits, and the NPU's 32.
    fn with_its_integers(&self, stored: Stored) -> Result<Stored> {
        let differs =
            |wanted: &DataType| !stored.data_type.is_float() && stored.data_type.storage() != wanted.storage();
        let Some(wanted) = self.plain_integer().filter(differs) else { return Ok(stored) };
        let bytes = Values::listed(self.name, wanted, vec![stored.clone()]).read(0)?.bytes;
        let mut converted = Stored::in_memory(&stored.path, bytes, wanted);
        converted.set_shape(stored.shape());
        converted.has_header = true;
        Ok(converted)
    }

    fn shape_for(&self, given: Shape) -> Option<Shape> {
        if self.dims.is_empty() || self.takes(&given) {
            return Some(given);
        }
        let with_a_batch = Shape::new([1].into_iter().chain(given.iter().copied())).ok()?;
        if self.takes(&with_a_batch) {
            return Some(with_a_batch);
        }
        let fixed: Vec<u32> = self.dims.iter().copied().collect::<Option<_>>()?;
        let fixed = Shape::new(fixed).ok()?;
        let is_flat = given.len() == 1 && given.elements() == fixed.elements();
        if is_flat || without_ones(&given) == without_ones(&fixed) { Some(fixed) } else { None }
    }

    fn takes(&self, shape: &[u32]) -> bool {
        shape.len() == self.dims.len()
            && shape.iter().zip(&self.dims).all(|(&size, wanted)| wanted.is_none_or(|wanted| wanted == size))
    }

    fn wrong_shape(&self, stored: &Stored, given: Shape) -> Error {
        let sizes: Vec<String> = self.dims.iter().map(|dim| dim.map_or("?".into(), |size| size.to_string())).collect();
        let what = format!("the array is {given}, and the input {} takes {}", self.name, sizes.join("×"));
        Error::file(&stored.path, what)
            .next("Save one inference's values in that shape. If only the order differs, use `numpy.transpose`.")
    }

    /// Pixels that were never normalised would pass for real values.
    fn check_stated_type(&self, stored: &Stored) -> Result<()> {
        let Some(wanted) = self.data_type.filter(|wanted| wanted.is_float()) else { return Ok(()) };
        if stored.data_type.is_float() {
            return Ok(());
        }
        let what = format!("it holds {}, and the input {} takes {wanted}", stored.data_type, self.name);
        Err(Error::file(&stored.path, what).next("If these are its real values, save them `.astype(numpy.float32)`."))
    }

    fn check_for_integers(&self, stored: &Stored) -> Result<()> {
        if !has_only_words(stored, |word| SMALL_INTEGERS.contains(&i32::from_le_bytes(word)))? {
            return Ok(());
        }
        let what = format!("it holds integers, which the input {} would get as float32 values of about 0", self.name);
        Err(Error::file(&stored.path, what).next(
            "Save it as .npy or as float32. If every file has the model's own type, add --use-native-input-files.",
        ))
    }

    fn check_for_floats(&self, stored: &Stored) -> Result<()> {
        let Some(wanted) = self.plain_integer().filter(|wanted| wanted.bits() >= 32) else { return Ok(()) };
        let is_a_counting_float = |word| {
            let value = f32::from_le_bytes(word);
            value.fract() == 0.0 && COUNTING_FLOATS.contains(&value.abs())
        };
        if stored.elements().is_err() || !has_only_words(stored, is_a_counting_float)? {
            return Ok(());
        }
        let what = format!("it holds float32, whose bits the input {} would get as {wanted}", self.name);
        Err(Error::file(&stored.path, what).next("Leave out --use-native-input-files, or save it as .npy."))
    }

    /// Converting to an integer would round and clamp in silence.
    fn check_whole_numbers(&self, stored: &Stored) -> Result<()> {
        let Some(wanted) = self.plain_integer() else { return Ok(()) };
        if stored.data_type.storage() == wanted.storage() {
            return Ok(());
        }
        let (low, high) = wanted.code_range().unwrap_or((i64::MIN, i64::MAX));
        let fits = |value: f32| value.fract() == 0.0 && (low as f32..=high as f32).contains(&value);
        let misfit = stored.find_map(|run: Samples<'_>| {
            let mut values = vec![0.0; run.len()];
            dequantize(run, &mut values).ok()?;
            values.into_iter().find(|&value| !fits(value))
        })?;
        let Some(value) = misfit else { return Ok(()) };
        let what =
            format!("read as {} it holds {value:?}, and the input {} takes {wanted}", stored.data_type, self.name);
        Err(Error::file(&stored.path, what).next(
            "Check that it is this input's file. If every file has the model's own type, add --use-native-input-files.",
        ))
    }

    /// Its type, if that is an index, a count or a mask, and no code for a real value.
    fn plain_integer(&self) -> Option<DataType> {
        self.data_type.filter(|wanted| !wanted.is_float() && !wanted.is_fixed_point())
    }
}

fn without_ones(shape: &[u32]) -> Vec<u32> {
    shape.iter().copied().filter(|&size| size != 1).collect()
}

/// Whether there are words of four bytes that are not zero, and all of them pass `test`.
fn has_only_words(stored: &Stored, test: impl Fn([u8; 4]) -> bool) -> Result<bool> {
    let mut has_any = false;
    let exception = stored.find_map(|run| {
        let mut words = run.bytes().as_chunks().0.iter().copied().filter(|&word| word != [0; 4]).peekable();
        has_any |= words.peek().is_some();
        words.find(|&word| !test(word))
    })?;
    Ok(has_any && exception.is_none())
}
