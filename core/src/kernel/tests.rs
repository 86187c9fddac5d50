//! Holds the kernels that this processor picks to the scalar definition.

use fastrand::Rng;

use super::*;
use crate::compare::{Metric, Scores, Sums, Token, Tokens};
use crate::evidence::{Floor, Grid};
use crate::model::{DataType as T, Samples};
use crate::quant::{Quantizer, Rounding};

const TYPES: [T; 14] = [
    T::UFIXED8,
    T::SFIXED8,
    T::UFIXED16,
    T::SFIXED16,
    T::F16,
    T::BF16,
    T::F32,
    T::F64,
    T::SFIXED4,
    T::UFIXED4,
    T::SFIXED32,
    T::U32,
    T::I64,
    T::BOOL8,
];
const AWKWARD: [f32; 9] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, 0.0, -0.0, 1e-42, 65520.0, -3e9];

fn encoding(rng: &mut Rng) -> Affine {
    let scale = if rng.bool() { 0.0625 } else { rng.f32() * 0.1 + 1e-4 };
    Affine { scale, offset: rng.i32(-200..50) }
}

/// With many ties for a scale of 1/16, and now and then an awkward value.
fn values(rng: &mut Rng, len: usize) -> Vec<f32> {
    let awkward_in = rng.choice([3, 2000, usize::MAX]).unwrap();
    let value = |_| match (rng.usize(..awkward_in), rng.bool()) {
        (0, _) => rng.choice(AWKWARD).unwrap(),
        (_, true) => rng.i32(-600..600) as f32 / 32.0,
        (_, false) => rng.f32() * 40.0 - 20.0,
    };
    (0..len).map(value).collect()
}

/// Elements that start at any alignment.
struct Tensor(Vec<u8>, usize, T, Option<Affine>);

impl Tensor {
    fn random(rng: &mut Rng, data_type: T, len: usize) -> Self {
        let (start, encoding) = (rng.usize(..8), data_type.is_fixed_point().then(|| encoding(rng)));
        let mut bytes = vec![0; start + len * data_type.storage().unwrap().size()];
        rng.fill(&mut bytes);
        if data_type.is_float() {
            let quantizer = Quantizer::new(data_type, Rounding::Onnx).unwrap();
            scalar::quantize(&quantizer, &values(rng, len), Spread::Same(None), &mut bytes[start..]);
        }
        Self(bytes, start, data_type, encoding)
    }

    fn samples(&self) -> Samples<'_> {
        Samples::new(&self.0[self.1..], self.2, self.3).unwrap()
    }
}

#[track_caller]
fn assert_sums_agree(reference: Samples<'_>, device: Samples<'_>) {
    let (mut found, mut exact) = (Sums::default(), Sums::default());
    add_pairs(&mut found, Wanted::All, reference, device);
    scalar::add_pairs(&mut exact, Wanted::All, reference, device);
    let mut scores = Scores::default();
    scores.add(reference, device).unwrap();
    for &metric in Metric::DEFAULT {
        let (alone, defined) = (scores.metric(metric), exact.metric(metric));
        let is_close = (alone - defined).abs() <= 1e-6 * defined.abs().max(1.0);
        let is_same = alone.to_bits() == found.metric(metric).to_bits();
        assert!(is_same || is_close, "{metric}: {alone} for {defined}");
    }
    let counts = |s: Sums| (s.count, s.non_finite, s.non_finite_reference, s.non_finite_device);
    assert_eq!(counts(found), counts(exact));
    assert_eq!((found.reference_min, found.reference_max), (exact.reference_min, exact.reference_max));
    let (r, t, n) = (exact.reference_squared.sqrt(), exact.device_squared.sqrt(), (exact.count as f64).sqrt());
    let sums = |s: Sums| {
        [
            s.reference,
            s.device,
            s.product,
            s.reference_squared,
            s.device_squared,
            s.error_squared,
            s.error_abs,
            s.error_max,
        ]
    };
    let sizes = sums(Sums { reference: r * n, device: t * n, product: r * t, ..exact });
    for ((a, b), size) in sums(found).into_iter().zip(sums(exact)).zip(sizes) {
        assert!((a - b).abs() <= 1e-6 * size, "{found:?}\n{exact:?}");
    }
}

#[test]
fn the_best_kernel_is_picked() {
    let best = cfg_select! {
        target_arch = "x86_64" => match (is_x86_feature_detected!("avx512vl"), is_x86_feature_detected!("avx2")) {
            (true, _) if cfg!(feature = "avx512") => "avx512",
            (_, true) => "avx2",
            _ => "scalar",
        },
        target_arch = "aarch64" => "neon",
        _ => "scalar",
    };
    assert_eq!(name(), best);
}

#[test]
fn sums_agree_for_every_pair_of_types() {
    let rng = &mut Rng::with_seed(1);
    for (reference, device) in TYPES.into_iter().flat_map(|a| TYPES.map(|b| (a, b))) {
        let longest = if reference == T::F32 || device == T::F32 { 5000 } else { 300 };
        for len in [0, rng.usize(1..20), rng.usize(20..300), rng.usize(longest / 2..longest)] {
            assert_sums_agree(
                Tensor::random(rng, reference, len).samples(),
                Tensor::random(rng, device, len).samples(),
            );
        }
    }
}

#[test]
fn sums_survive_overflow_and_underflow_of_f32() {
    let magnitudes = [0.0, 1e-44, 1e-30, 1e-21, 1e-15, 1.0, 1e18, 1e25, 3e38];
    let tensor = |size: f32, period: usize| Vec::from_iter((0..100).map(|i| size * (1.0 - (i % period) as f32 * 0.3)));
    for (r, t) in magnitudes.into_iter().flat_map(|r| magnitudes.map(|t| (r, t))) {
        assert_sums_agree(Samples::from_f32(&tensor(r, 7)), Samples::from_f32(&tensor(t, 5)));
        let nearly = Vec::from_iter(tensor(r, 7).iter().map(|value| value * 0.999_999));
        assert_sums_agree(Samples::from_f32(&tensor(r, 7)), Samples::from_f32(&nearly));
    }
}

/// Scores take the product from the squares, in which the smaller side drowns.
#[test]
fn the_cosine_alone_holds_however_unlike_the_sizes() {
    let rng = &mut Rng::with_seed(9);
    let reference = Vec::from_iter((0..4096).map(|_| rng.f32() - 0.5));
    for gain in [-1e4, -30.0, -1.9, -1.0, 1e-4, 0.03, 0.55, 1.0, 1.9, 30.0, 1e4] {
        for noise in [0.0, 0.3, 1.5] {
            let device = Vec::from_iter(reference.iter().map(|value| gain * (value + noise * (rng.f32() - 0.5))));
            assert_sums_agree(Samples::from_f32(&reference), Samples::from_f32(&device));
        }
    }
}

/// Equal terms round the same way again and again, which is the worst that real tensors do.
#[test]
fn sums_of_equal_terms_do_not_drift() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..100 {
        assert_sums_agree(Samples::from_f32(&[rng.f32(); 2048]), Samples::from_f32(&[rng.f32(); 2048]));
    }
}

#[test]
fn sums_agree_under_each_kind_of_mask() {
    let rng = &mut Rng::with_seed(6);
    for mask in [f32::NEG_INFINITY, f32::MIN, -1e9] {
        let reference = Vec::from_iter((0..20_011).map(|i| if i % 128 > i / 160 { mask } else { rng.f32() }));
        let device = Vec::from_iter(reference.iter().map(|value| value + 0.01 * rng.f32()));
        assert_sums_agree(Samples::from_f32(&reference), Samples::from_f32(&device));
    }
}

#[test]
fn softmaxes_agree_for_every_pair_of_types() {
    let rng = &mut Rng::with_seed(7);
    for (reference, device) in TYPES.into_iter().flat_map(|a| TYPES.map(|b| (a, b))) {
        for len in [0, rng.usize(1..40), rng.usize(40..2500)] {
            let (reference, device) = (Tensor::random(rng, reference, len), Tensor::random(rng, device, len));
            let (mut found, mut exact) = (Token::default(), Token::default());
            add_logits(&mut found, 5, reference.samples(), device.samples());
            scalar::add_logits(&mut exact, 5, reference.samples(), device.samples());
            let likeliest = |token: Token| token.sums.map(|s| [s.reference, s.device].map(|s| s.index_of_largest));
            assert_eq!(likeliest(found), likeliest(exact));
            let [found, exact] = [found, exact].map(|token| {
                let mut tokens = Tokens::default();
                tokens.add(&token);
                tokens.divergence
            });
            assert!((found - exact).abs() <= 1e-9 * exact.max(1.0), "{found} {exact}");
        }
    }
}

#[test]
fn floors_agree() {
    let rng = &mut Rng::with_seed(8);
    for len in 0..200 {
        let grid = Grid::new(rng.choice([T::UFIXED8, T::UFIXED16]).unwrap(), encoding(rng)).unwrap();
        let values = values(rng, len);
        let (mut found, mut exact) = (Floor::default(), Floor::default());
        add_floor(&mut found, &grid, &values);
        scalar::add_floor(&mut exact, &grid, &values);
        for (found, exact) in [(found.clipping, exact.clipping), (found.rounding, exact.rounding)] {
            assert!(found == exact || (found - exact).abs() <= 1e-5 * exact, "{found} {exact}");
        }
        assert_eq!(Floor { clipping: exact.clipping, rounding: exact.rounding, ..found }, exact);
    }
}

/// This holds what depends on the width, such as blocks, tails and places, where no processor has 16 lanes.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[test]
fn sixteen_lanes_agree_too() {
    vector::portable::use_in_this_thread();
    assert_eq!(name(), "portable");
    sums_agree_for_every_pair_of_types();
    sums_survive_overflow_and_underflow_of_f32();
    sums_of_equal_terms_do_not_drift();
    sums_agree_under_each_kind_of_mask();
    softmaxes_agree_for_every_pair_of_types();
    floors_agree();
    quantizing_is_bit_exact();
    dequantizing_is_bit_exact();
    dequantizing_past_the_cache_is_the_same_at_any_alignment();
}

fn for_each_case(seed: u64, check: impl Fn(&mut Rng, T, usize, Spread<'_>)) {
    let rng = &mut Rng::with_seed(seed);
    for (data_type, len) in TYPES.into_iter().flat_map(|data_type| (0..40).map(move |i| (data_type, i * 3))) {
        let each = Vec::from_iter((0..len).map(|_| encoding(rng)));
        for spread in [Spread::Same(None), Spread::Same(Some(encoding(rng))), Spread::Each(&each)] {
            check(rng, data_type, len, spread);
        }
    }
}

#[test]
fn quantizing_is_bit_exact() {
    for_each_case(3, |rng, data_type, len, spread| {
        let rounding = rng.choice([Rounding::Onnx, Rounding::Torch, Rounding::ExecuTorch]).unwrap();
        let (quantizer, values) = (Quantizer::new(data_type, rounding).unwrap(), values(rng, len));
        let (mut found, mut exact) =
            (vec![0; len * quantizer.storage.size() + 1], vec![0; len * quantizer.storage.size()]);
        quantize(&quantizer, &values, spread, &mut found[1..]);
        scalar::quantize(&quantizer, &values, spread, &mut exact);
        assert_eq!(found[1..], exact, "{quantizer:?} {spread:?} {values:?}");
    });
}

#[test]
fn dequantizing_is_bit_exact() {
    for_each_case(4, |rng, data_type, len, spread| {
        let (codes, mut found, mut exact) = (Tensor::random(rng, data_type, len), vec![0.0; len], vec![0.0; len]);
        dequantize(codes.samples(), spread, &mut found);
        scalar::dequantize(codes.samples(), spread, &mut exact);
        assert_eq!(format!("{found:?}"), format!("{exact:?}"), "{data_type} {spread:?}");
    });
}

#[test]
fn dequantizing_past_the_cache_is_the_same_at_any_alignment() {
    let rng = &mut Rng::with_seed(9);
    for (start, data_type) in (0..17).zip(TYPES.into_iter().cycle()) {
        let len = rng.usize(2048..2600);
        let (codes, each) = (Tensor::random(rng, data_type, len), Vec::from_iter((0..len).map(|_| encoding(rng))));
        for spread in [Spread::Same(Some(encoding(rng))), Spread::Each(&each)] {
            let (mut found, mut exact) = (vec![0.0; start + len], vec![0.0; len]);
            dequantize_past_cache(codes.samples(), spread, &mut found[start..]);
            scalar::dequantize(codes.samples(), spread, &mut exact);
            assert_eq!(format!("{:?}", &found[start..]), format!("{exact:?}"), "{data_type}");
        }
    }
}

#[test]
fn transposing_moves_the_same_bytes() {
    let rng = &mut Rng::with_seed(5);
    for element_size in [1, 2, 4, 8].repeat(40) {
        let (rows, columns) = (rng.usize(1..200), rng.usize(1..40));
        let (source_stride, target_stride) = (columns + rng.usize(..3), rows + rng.usize(..3));
        let matrix = Matrix { rows, columns, source_stride, target_stride, element_size };
        let mut source = vec![0; ((rows - 1) * source_stride + columns) * element_size];
        rng.fill(&mut source);
        let mut found = vec![7; (columns + 1) * target_stride * element_size];
        let mut exact = found.clone();
        transpose(matrix, &source, &mut found);
        scalar::transpose(matrix, &source, &mut exact);
        assert!(found == exact, "{matrix:?}");
    }
}
