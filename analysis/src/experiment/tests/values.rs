//! What is done to a tensor between two steps.

use qnnscope_core::model::{Affine, DataType, Shape};

use crate::bytes::Bytes;
use crate::experiment::Values;
use crate::model::samples::Stored;

fn shape(dims: &[u32]) -> Shape {
    Shape::new(dims.iter().copied()).unwrap()
}

fn values(data_type: DataType, samples: &[(&[u32], &[u8])]) -> Values {
    let mut files = Vec::new();
    for (dims, bytes) in samples {
        let mut stored = Stored::in_memory("t".as_ref(), Bytes::new(bytes.to_vec()), data_type);
        stored.set_shape(Some(shape(dims)));
        files.push(stored);
    }
    Values::listed("t", data_type, files)
}

fn first(values: &Values) -> Vec<u8> {
    values.read(0).unwrap().bytes.to_vec()
}

#[test]
fn floats_are_quantized_and_codes_pass_as_they_are() {
    let encoding = Some(Affine { scale: 0.5, offset: -100 });
    let floats = values(DataType::F32, &[(&[2], [-1f32, 3.0].map(f32::to_le_bytes).as_flattened())]);
    assert_eq!(first(&floats.converted(DataType::UFIXED8, encoding)), [98, 106]);
    assert_eq!(first(&values(DataType::U8, &[(&[2], &[7, 255])]).converted(DataType::UFIXED8, encoding)), [7, 255]);
}

#[test]
fn indices_beyond_a_float32_stay_exact() {
    let indices = [(1 << 24) + 1, -5];
    let narrow = values(DataType::I32, &[(&[2], indices.map(i32::to_le_bytes).as_flattened())]);
    let wide = narrow.converted(DataType::I64, None);
    assert_eq!(first(&wide), indices.map(|index| i64::from(index).to_le_bytes()).as_flattened());
    assert_eq!(first(&wide.converted(DataType::I32, None)), first(&narrow));
}

#[test]
fn a_tensor_is_permuted_or_reshaped_to_fit_and_never_resized() {
    let planes = values(DataType::U8, &[(&[1, 2, 3], &[1, 2, 3, 4, 5, 6]), (&[1, 3, 2], &[0; 6])]);
    let channels_last = planes.rearranged(shape(&[1, 3, 2])).unwrap();
    assert_eq!(first(&channels_last), [1, 4, 2, 5, 3, 6]);
    assert_eq!(first(&planes.rearranged(shape(&[6])).unwrap()), [1, 2, 3, 4, 5, 6]);
    assert_eq!(channels_last.read(1).unwrap_err().message, "t is 1×2×3 in sample 0, and 1×3×2 in sample 1");
    let error = planes.rearranged(shape(&[1, 7])).unwrap_err();
    assert_eq!(error.message, "t is 1×2×3 in the float model, and 1×7 in the quantized one");
}
