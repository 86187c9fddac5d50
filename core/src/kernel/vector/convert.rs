//! Quantizing and dequantizing, with the definition's operations in the definition's order.

use super::{Encodings, Group, LANES, Native, Simd, groups, prefetch_after, scalar, simd_for};
use crate::kernel::Spread;
use crate::model::{DataType, Samples, Storage};
use crate::quant::{Quantizer, Rounding};

pub(crate) fn dequantize(codes: Samples<'_>, spread: Spread<'_>, out: &mut [f32]) {
    let mut done = 0;
    if let Some(simd) = simd_for(&codes) {
        let bytes = codes.bytes();
        let out = bytemuck::cast_slice_mut(out);
        done = for_storage!(
            codes.storage(),
            [U8 I8 U16 I16 F16 BF16 F32],
            |SIZE, STORAGE| convert::<_, SIZE, 4>(simd, bytes, spread, out, #[inline(always)] |group, encodings, out| {
                simd.store(Storage::F32, encodings.real(simd, STORAGE, group), out);
            }),
            0
        );
    }
    if let Some(rest @ [_, ..]) = out.get_mut(done..) {
        scalar::dequantize(codes.slice(done, rest.len()), skip(spread, done), rest);
    }
}

pub(crate) fn quantize(quantizer: &Quantizer, values: &[f32], spread: Spread<'_>, out: &mut [u8]) {
    let quantizer = *quantizer;
    let mut done = 0;
    if let Some(simd) = Native::detect()
        && quantizer.data_type != DataType::BOOL8
    {
        let bytes = bytemuck::cast_slice(values);
        let range = [quantizer.lowest as f32, quantizer.highest as f32];
        done = for_storage!(
            quantizer.storage,
            [U8 I8 U16 I16 F16 F32],
            |SIZE, STORAGE| convert::<_, 4, SIZE>(simd, bytes, spread, out, #[inline(always)] move |group, encodings, out| {
                let values = simd.load(Storage::F32, group);
                match STORAGE {
                    Storage::F16 | Storage::F32 => simd.store(STORAGE, values, out),
                    _ => simd.store(STORAGE, codes(simd, values, encodings, quantizer.rounding, range), out),
                }
            }),
            0
        );
    }
    if let Some(rest @ [_, ..]) = values.get(done..) {
        let out = out.get_mut(done * quantizer.storage.size()..).unwrap_or_default();
        scalar::quantize(&quantizer, rest, skip(spread, done), out);
    }
}

#[inline(always)]
fn codes<S: Simd>(
    simd: S,
    values: S::Floats,
    encodings: Encodings<S>,
    rounding: Rounding,
    [lowest, highest]: [f32; 2],
) -> S::Floats {
    let Encodings { scale, offset } = encodings;
    let unclamped = match rounding {
        Rounding::Onnx => simd.sub(simd.round(simd.div(values, scale)), offset),
        Rounding::Torch => simd.sub(simd.round(simd.mul(values, simd.div(simd.splat(1.0), scale))), offset),
        Rounding::ExecuTorch => simd.round(simd.sub(simd.div(values, scale), offset)),
    };
    simd.min(simd.max(unclamped, simd.splat(lowest)), simd.splat(highest))
}

/// Takes each whole group through `step`, and returns how many elements that was.
#[inline(always)]
fn convert<S: Simd, const FROM: usize, const TO: usize>(
    simd: S,
    source: &[u8],
    spread: Spread<'_>,
    target: &mut [u8],
    step: impl Fn(&Group<FROM>, Encodings<S>, &mut Group<TO>),
) -> usize {
    let source = groups::<FROM>(source);
    let (target_elements, _) = target.as_chunks_mut();
    let (target, _) = target_elements.as_chunks_mut();
    simd.run(
        #[inline(always)]
        move || match spread {
            Spread::Same(encoding) => {
                let encodings = Encodings::same(simd, encoding);
                for (from, to) in source.iter().zip(target) {
                    prefetch_after(simd, from);
                    prefetch_after(simd, to);
                    step(from, encodings, to);
                }
            }
            Spread::Each(encodings) => {
                for ((from, to), encodings) in source.iter().zip(target).zip(encodings.as_chunks().0) {
                    prefetch_after(simd, from);
                    prefetch_after(simd, to);
                    step(from, Encodings::each(simd, encodings), to);
                }
            }
        },
    );
    source.len() * LANES
}

fn skip(spread: Spread<'_>, elements: usize) -> Spread<'_> {
    match spread {
        Spread::Same(_) => spread,
        Spread::Each(encodings) => Spread::Each(encodings.get(elements..).unwrap_or_default()),
    }
}
