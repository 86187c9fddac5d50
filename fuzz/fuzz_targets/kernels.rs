//! Holds the kernels that this processor picks to arithmetic done one element at a time.

#![no_main]

use half::{bf16, f16};
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use qnnscope_core::compare::{Metric, Scores, Sums};
use qnnscope_core::model::{Affine, DataType as T, Samples, Storage};
use qnnscope_core::quant::{Channels, Quantizer, Rounding, Transpose, dequantize_channels};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for check in [quantizing, dequantizing, summing, transposing] {
        let _ = check(Unstructured::new(bytes));
    }
});

const INTEGERS: [T; 4] = [T::UFIXED8, T::SFIXED8, T::UFIXED16, T::SFIXED16];
const TYPES: [T; 7] = [T::UFIXED8, T::SFIXED8, T::UFIXED16, T::SFIXED16, T::F16, T::BF16, T::F32];

fn encoding(input: &mut Unstructured<'_>) -> Result<Affine> {
    let scale = f32::from_bits(input.int_in_range(1..=f32::MAX.to_bits())?);
    Ok(Affine { scale, offset: input.arbitrary::<i32>()? >> input.int_in_range(0..=31)? })
}

/// Encodings that take turns, each for `run` elements, in a chunk that starts at element `first`.
struct Turns {
    encodings: Vec<Affine>,
    run: u64,
    first: u64,
}

impl Turns {
    fn new(input: &mut Unstructured<'_>) -> Result<Self> {
        let encodings = (0..input.int_in_range(1..=12)?).map(|_| encoding(input)).collect::<Result<_>>()?;
        Ok(Self { encodings, run: input.int_in_range(1..=200)?, first: input.int_in_range(0..=999)? })
    }

    fn channels(&self) -> Channels<'_> {
        Channels::new(&self.encodings, self.run).unwrap().starting_at(self.first)
    }

    fn at(&self, index: usize) -> Affine {
        self.encodings[((self.first + index as u64) / self.run) as usize % self.encodings.len()]
    }
}

fn size(data_type: T) -> usize {
    data_type.storage().unwrap().size()
}

/// The last `len` elements of `bytes`, so that the sanitizer sees a read past their end.
fn tail(bytes: &[u8], data_type: T, len: usize, encoding: Option<Affine>) -> Samples<'_> {
    Samples::new(&bytes[bytes.len() - len * size(data_type)..], data_type, encoding).unwrap()
}

fn real(samples: Samples<'_>, index: usize, Affine { scale, offset }: Affine) -> f32 {
    let bytes = samples.slice(index, 1).bytes();
    let code: f32 = match samples.storage() {
        Storage::U8 => bytes[0].into(),
        Storage::I8 => bytes[0].cast_signed().into(),
        Storage::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
        Storage::I16 => i16::from_le_bytes([bytes[0], bytes[1]]).into(),
        Storage::F16 => return f16::from_le_bytes([bytes[0], bytes[1]]).into(),
        Storage::BF16 => return bf16::from_le_bytes([bytes[0], bytes[1]]).into(),
        _ => return f32::from_le_bytes(bytes.try_into().unwrap()),
    };
    (code + offset as f32) * scale
}

fn quantizing(mut input: Unstructured<'_>) -> Result<()> {
    let rounding = *input.choose(&[Rounding::Onnx, Rounding::Torch, Rounding::ExecuTorch])?;
    let (data_type, turns) = (*input.choose(&INTEGERS)?, Turns::new(&mut input)?);
    let values: Vec<f32> = input.take_rest().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let mut codes = vec![0; values.len() * size(data_type)];
    Quantizer::new(data_type, rounding).unwrap().quantize_channels(&values, turns.channels(), &mut codes).unwrap();
    let (lowest, highest) = data_type.code_range().unwrap();
    for (index, (value, found)) in values.into_iter().zip(codes.chunks(size(data_type))).enumerate() {
        let Affine { scale, offset } = turns.at(index);
        let code = match rounding {
            Rounding::Onnx => (value / scale).round_ties_even() - offset as f32,
            Rounding::Torch => (value * scale.recip()).round_ties_even() - offset as f32,
            _ => (value / scale - offset as f32).round_ties_even(),
        };
        let code = if code.is_nan() { lowest } else { (code as i64).clamp(lowest, highest) };
        assert_eq!(found, &code.to_le_bytes()[..found.len()], "{value:e} as {data_type}, {scale:e}, {offset}");
    }
    Ok(())
}

fn dequantizing(mut input: Unstructured<'_>) -> Result<()> {
    let (data_type, turns, bytes) = (*input.choose(&TYPES)?, Turns::new(&mut input)?, input.take_rest());
    let mut values = vec![0.0; bytes.len() / size(data_type)];
    let codes = tail(bytes, data_type, values.len(), None);
    dequantize_channels(codes, turns.channels(), &mut values).unwrap();
    for (index, found) in values.into_iter().enumerate() {
        let exact = real(codes, index, turns.at(index));
        assert!(found.to_bits() == exact.to_bits() || found.is_nan() && exact.is_nan(), "{found:e} is not {exact:e}");
    }
    Ok(())
}

fn summing(mut input: Unstructured<'_>) -> Result<()> {
    let mut side = || Ok((*input.choose(&TYPES)?, encoding(&mut input)?));
    let ((reference_type, reference_encoding), (device_type, device_encoding)) = (side()?, side()?);
    let (first, second) = input.peek_bytes(input.len()).unwrap().split_at(input.len() / 2);
    let len = first.len() / size(reference_type).max(size(device_type));
    let reference = tail(first, reference_type, len, Some(reference_encoding));
    let device = tail(second, device_type, len, Some(device_encoding));
    let mut sums = Sums::default();
    sums.add(reference, device).unwrap();

    let pairs =
        (0..len).map(|i| (real(reference, i, reference_encoding).into(), real(device, i, device_encoding).into()));
    let pairs: Vec<(f64, f64)> = pairs.filter(|&(r, t): &(f64, f64)| r.is_finite() && t.is_finite()).collect();
    assert_eq!((sums.count, sums.non_finite), (pairs.len() as u64, (len - pairs.len()) as u64));
    let total = |term: fn(f64, f64) -> f64| pairs.iter().map(|&(r, t)| term(r, t)).sum::<f64>();
    let near = |what, found: f64, exact: f64, size: f64| {
        assert!((found - exact).abs() <= 1e-6 * size, "{what}: {found:e} is not {exact:e}");
    };
    let (rr, tt) = (total(|r, _| r * r), total(|_, t| t * t));
    near("reference", sums.reference, total(|r, _| r), total(|r, _| r.abs()));
    near("device", sums.device, total(|_, t| t), total(|_, t| t.abs()));
    near("product", sums.product, total(|r, t| r * t), (rr * tt).sqrt());
    for (what, found, exact) in [
        ("reference_squared", sums.reference_squared, rr),
        ("device_squared", sums.device_squared, tt),
        ("error_squared", sums.error_squared, total(|r, t| (r - t) * (r - t))),
        ("error_abs", sums.error_abs, total(|r, t| (r - t).abs())),
        ("error_max", sums.error_max, pairs.iter().map(|(r, t)| (r - t).abs()).fold(0.0, f64::max)),
    ] {
        near(what, found, exact, exact);
    }
    if rr > 0.0 && tt > 0.0 {
        let mut scores = Scores::default();
        scores.add(reference, device).unwrap();
        // It may come from three sums of squares, each with its own error.
        near("cosine", scores.metric(Metric::Cosine), total(|r, t| r * t) / (rr.sqrt() * tt.sqrt()), 4.0);
    }
    Ok(())
}

fn transposing(mut input: Unstructured<'_>) -> Result<()> {
    let storage = *input.choose(&[Storage::U8, Storage::U16, Storage::F32, Storage::F64])?;
    let shape: [u32; 3] = [input.int_in_range(1..=40)?, input.int_in_range(1..=40)?, input.int_in_range(1..=4)?];
    let order = *input.choose(&[[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]])?;
    let (transpose, size) = (Transpose::new(&shape, &order).unwrap(), storage.size());
    let source: Vec<u8> = (0..transpose.elements() * size).map(|at| (at % 251) as u8).collect();
    let mut target = vec![0; source.len()];
    transpose.apply(storage, &source, &mut target).unwrap();
    let (dims, strides) = (order.map(|axis| shape[axis]), order.map(|axis| shape[axis + 1..].iter().product::<u32>()));
    for (to, found) in (0..).zip(target.chunks(size)) {
        let from =
            to / dims[2] / dims[1] * strides[0] + to / dims[2] % dims[1] * strides[1] + to % dims[2] * strides[2];
        assert_eq!(found, &source[from as usize * size..][..size], "{shape:?} {order:?}");
    }
    Ok(())
}
