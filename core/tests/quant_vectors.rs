//! Quantization against the answers of PyTorch, torchao, ExecuTorch and ONNX Runtime, bit for bit.

use qnnscope_core::model::{Affine, DataType, Samples, Storage};
use qnnscope_core::quant::torch::{self, Boundary, Codes, Layout};
use qnnscope_core::quant::{self, Channels, Quantizer, Rounding, Transpose};
use serde_json::{Value, json};

fn cases(name: &str) -> Vec<Value> {
    let path = format!("{}/../tests/data/quant-vectors/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    file["cases"].as_array().filter(|cases| !cases.is_empty()).unwrap().clone()
}

fn get<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    serde_json::from_value(value.clone()).unwrap()
}

/// The files hold every float as its bits.
fn floats(value: &Value) -> Vec<f32> {
    bytemuck::cast_slice(&get::<Vec<u32>>(value)).to_vec()
}

fn bits(values: &[f32]) -> Value {
    json!(bytemuck::cast_slice::<_, u32>(values))
}

fn data_type(name: &Value) -> DataType {
    DataType::from_name(name.as_str().unwrap()).unwrap()
}

fn size(case: &Value) -> usize {
    data_type(&case["qnn"]["data_type"]).storage().unwrap().size()
}

fn stored(case: &Value, codes: &Value) -> Vec<u8> {
    get::<Vec<i64>>(codes).iter().flat_map(|code| code.to_le_bytes().into_iter().take(size(case))).collect()
}

fn quantizer(case: &Value, rounding: Rounding) -> Quantizer {
    let quantizer = Quantizer::new(data_type(&case["qnn"]["data_type"]), rounding).unwrap();
    quantizer.within(get(&case["quant_min"]), get(&case["quant_max"])).unwrap()
}

fn layout(case: &Value) -> Layout {
    match case["user"].as_str().unwrap() {
        "conv" => Layout::ConvWeight,
        "conv_transpose" => Layout::TransposedConvWeight,
        _ => Layout::Unchanged,
    }
}

fn transposed<T: bytemuck::Pod>(items: &[T], storage: Storage, shape: &[u32], permutation: &[usize]) -> Vec<T> {
    let (transpose, mut out) = (Transpose::new(shape, permutation).unwrap(), items.to_vec());
    transpose.apply(storage, bytemuck::cast_slice(items), bytemuck::cast_slice_mut(&mut out)).unwrap();
    out
}

/// In chunks of an awkward size, as a stream would bring them.
fn quantize_streamed(case: &Value, rounding: Rounding, values: &[f32], channels: Channels<'_>) -> Vec<u8> {
    let mut codes = vec![0; values.len() * size(case)];
    for (i, (values, codes)) in values.chunks(19).zip(codes.chunks_mut(19 * size(case))).enumerate() {
        quantizer(case, rounding).quantize_channels(values, channels.starting_at(i as u64 * 19), codes).unwrap();
    }
    codes
}

fn dequantized(case: &Value, codes: &[u8], channels: Channels<'_>) -> Vec<f32> {
    let codes = Samples::new(codes, data_type(&case["qnn"]["data_type"]), None).unwrap();
    let mut values = vec![0.0; codes.len()];
    quant::dequantize_channels(codes, channels, &mut values).unwrap();
    values
}

fn assert_reaches_qnn(case: &Value, torch_axis: usize) {
    let (qnn, shape) = (&case["qnn"], get::<Vec<u32>>(&case["shape"]));
    let permutation = Vec::from_iter(layout(case).to_qnn(shape.len()));
    assert_eq!(json!(permutation), qnn["permute"]);
    assert_eq!(json!(layout(case).moved_axis(shape.len(), torch_axis)), qnn["axis"]);
    let storage = data_type(&qnn["data_type"]).storage().unwrap();
    let unmasked = transposed(&stored(case, &case["torch"]), storage, &shape, &permutation);
    let (mut codes, width) = (unmasked.clone(), get::<Option<u32>>(&qnn["bitwidth"]).unwrap_or(8));
    quant::mask_codes(&mut codes, width);
    assert_eq!(codes.iter().map(|byte| format!("{byte:02x}")).collect::<String>(), qnn["bytes_hex"]);
    quant::extend_signs(&mut codes, width);
    assert_eq!(codes, unmasked);
}

#[test]
fn per_tensor() {
    for case in cases("per_tensor") {
        let encoding = torch::encoding(f32::from_bits(get(&case["scale"])), get(&case["zero_point"])).unwrap();
        assert_eq!(encoding.offset, case["qnn"]["offset"]);
        let (values, size) = (floats(&case["x"]), size(&case));
        for (peer, rounding) in
            [("torch", Rounding::Torch), ("onnx", Rounding::Onnx), ("visitor", Rounding::ExecuTorch)]
        {
            let mut codes = vec![0; values.len() * size];
            quantizer(&case, rounding).quantize(&values, Some(encoding), &mut codes).unwrap();
            if let (Rounding::ExecuTorch, Some(width)) = (rounding, get(&case["qnn"]["bitwidth"])) {
                quant::mask_codes(&mut codes, width);
            }
            let undefined = get::<Option<Vec<usize>>>(&case[format!("{peer}_undefined")]).unwrap_or_default();
            let expected = if case[peer].is_null() { Vec::new() } else { stored(&case, &case[peer]) };
            for (i, (found, expected)) in codes.chunks(size).zip(expected.chunks(size)).enumerate() {
                assert!(found == expected || undefined.contains(&i), "{peer} {} {}", case["type"], values[i]);
            }
        }
        let codes = stored(&case, &case["dequantize_q"]);
        let mut values = vec![0.0; codes.len() / size];
        let codes = Samples::new(&codes, data_type(&case["qnn"]["data_type"]), Some(encoding)).unwrap();
        quant::dequantize(codes, &mut values).unwrap();
        assert_eq!(bits(&values), case["dequantize_torch"]);
        assert!(case["dequantize_onnx"].is_null() || bits(&values) == case["dequantize_onnx"]);
    }
}

#[test]
fn per_channel() {
    for case in cases("per_channel") {
        let pairs = floats(&case["scales"]).into_iter().zip(get::<Vec<i32>>(&case["zero_points"]));
        let encodings = Vec::from_iter(pairs.map(|(scale, zero_point)| torch::encoding(scale, zero_point).unwrap()));
        assert_eq!(json!(Vec::from_iter(encodings.iter().map(|encoding| encoding.offset))), case["qnn"]["offsets"]);
        let channels = Channels::along(&encodings, &get::<Vec<u32>>(&case["shape"]), get(&case["axis"])).unwrap();
        for (peer, rounding) in [("torch", Rounding::Torch), ("onnx", Rounding::Onnx)] {
            let codes = quantize_streamed(&case, rounding, &floats(&case["x"]), channels);
            assert!(case[peer].is_null() || codes == stored(&case, &case[peer]), "{peer} {}", case["shape"]);
        }
        assert_eq!(bits(&dequantized(&case, &stored(&case, &case["torch"]), channels)), case["dequantize_torch"]);
        assert_reaches_qnn(&case, get(&case["axis"]));
    }
}

#[test]
fn per_block() {
    for case in cases("per_block") {
        let [shape, grid, block] = ["shape", "scales_shape", "block"].map(|key| get::<Vec<u32>>(&case[key]));
        let (axis, scales) = (usize::from(layout(&case) == Layout::TransposedConvWeight), floats(&case["scales"]));

        // With the blocks' axis last, each block is a run.
        let blocks_last = Vec::from_iter([axis].into_iter().chain(2..shape.len()).chain([1 - axis]));
        let encodings = transposed(&scales, Storage::F32, &grid, &blocks_last);
        let encodings = Vec::from_iter(encodings.into_iter().map(|scale| Affine { scale, offset: 0 }));
        let blocks = Channels::new(&encodings, block[1 - axis].into()).unwrap();
        let moved = |key: &str| transposed(&floats(&case[key]), Storage::F32, &shape, &blocks_last);
        let codes = quantize_streamed(&case, Rounding::Torch, &moved("x"), blocks);
        assert_eq!(codes, transposed(&stored(&case, &case["torch"]), Storage::I8, &shape, &blocks_last));
        assert_eq!(bits(&dequantized(&case, &codes, blocks)), bits(&moved("dequantize_torch")));

        let channel_first = Vec::from_iter([axis, 1 - axis].into_iter().chain(2..shape.len()));
        let (scales, per_channel) =
            (transposed(&scales, Storage::F32, &grid, &channel_first), get(&case["qnn"]["num_blocks_per_axis"]));
        let mut multipliers = vec![0; scales.len()];
        let channels = scales.chunks(per_channel).zip(multipliers.chunks_mut(per_channel));
        let channel_scales = Vec::from_iter(channels.map(|(scales, out)| quant::lpbq(scales, out).unwrap()));
        assert_eq!(bits(&channel_scales), case["qnn"]["channel_scales"]);
        assert_eq!(json!(multipliers), case["qnn"]["block_scales"]);
        assert_reaches_qnn(&case, axis);
    }
}

#[test]
fn types_for_ranges() {
    for case in cases("encodings") {
        for (key, per_channel) in [("per_tensor", false), ("per_channel", true)] {
            let (stored_as, qnn) = (data_type(&case["torch_dtype"]), &case[key]);
            let found = Codes::for_range(stored_as, get(&case["quant_min"]), get(&case["quant_max"]), per_channel);
            let expected = qnn.is_object().then(|| (data_type(&qnn["data_type"]), get(&qnn["bitwidth"])));
            assert_eq!(found.ok().map(|codes| (codes.data_type, codes.bit_width)), expected, "{case}");
            assert!(
                expected.is_none() || torch::encoding(1.0, get(&case["zero_point"])).unwrap().offset == qnn["offset"]
            );
        }
    }
}

#[test]
fn activations_go_channels_last() {
    for case in cases("layouts") {
        let shape: Vec<u32> = get(&case["torch_shape"]);
        let permutation = Vec::from_iter(Layout::Activation.to_qnn(shape.len()));
        assert_eq!(json!(permutation), case["to_qnn"]);
        assert_eq!(json!(Vec::from_iter(Layout::Activation.to_torch(shape.len()))), case["from_qnn"]);
        let indices = Vec::from_iter(0..shape.iter().product::<u32>());
        assert_eq!(json!(transposed(&indices, Storage::U32, &shape, &permutation)), case["source_index"]);
    }
}

#[test]
fn tensor_names() {
    let (mut buffers_in, mut buffers_out) = (0.., 0..);
    for case in cases("names") {
        let boundary = match case["role"].as_str().unwrap() {
            "input" => Boundary::Input { id: get(&case["external_id"]), mutable_buffer: None },
            "mutable_input" => Boundary::Input { id: get(&case["external_id"]), mutable_buffer: buffers_in.next() },
            "output" => Boundary::Output { mutable_buffer: None },
            "mutable_output" => Boundary::Output { mutable_buffer: buffers_out.next() },
            _ => Boundary::Inside,
        };
        assert_eq!(torch::tensor_name(case["node"].as_str().unwrap(), 0, boundary).to_string(), case["tensor_name"]);
    }
}
