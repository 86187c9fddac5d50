//! Dequantizing into more memory than any cache holds, on x86-64.
//!
//! An ordinary store first reads its cache line from memory. A streaming one does not, which nearly halves the traffic.

use core::arch::x86_64::{_mm_loadu_ps, _mm_sfence, _mm_stream_ps};

use super::{Encodings, Group, Simd, dequantize, groups, is_readable, prefetch_after};
use crate::kernel::Spread;
use crate::model::{Affine, Samples, Storage};

const LINE_LEN: usize = 16;
/// The fence after a run costs as much as storing a few hundred values.
const SHORTEST_RUN: usize = 2048;

/// A cache line. One that is streamed only in part is slower than one that is stored.
#[repr(C, align(64))]
struct Line([f32; LINE_LEN]);

pub(crate) fn dequantize_past_cache(codes: Samples<'_>, spread: Spread<'_>, out: &mut [f32]) {
    let mut done = 0;
    if let Spread::Same(encoding) = spread
        && is_readable(&codes)
        && out.len() >= SHORTEST_RUN
    {
        // SAFETY: a line is only floats.
        let (head, lines, _) = unsafe { out.align_to_mut::<Line>() };
        dequantize(codes.slice(0, head.len()), spread, head);
        let middle = codes.slice(head.len(), lines.len() * LINE_LEN);
        let mut streamed = 0;
        for_each_width!(|simd| if streamed == 0 {
            streamed = stream_lines(simd, middle, encoding, lines);
        });
        done = head.len() + streamed;
    }
    let rest = out.get_mut(done..).unwrap_or_default();
    dequantize(codes.slice(done, rest.len()), spread, rest);
}

/// Returns how many elements it took: all, or none.
fn stream_lines<const LANES: usize, S: Simd<LANES>>(
    simd: S,
    codes: Samples<'_>,
    encoding: Option<Affine>,
    lines: &mut [Line],
) -> usize {
    let bytes = codes.bytes();
    for_storage!(
        codes.storage(),
        [U8 I8 U16 I16 F16 BF16],
        |SIZE, STORAGE| simd.run(#[inline(always)] || {
            stream_groups::<LANES, S, SIZE>(simd, STORAGE, groups(bytes), encoding, lines)
        }),
        return 0
    );
    codes.len()
}

#[inline(always)]
fn stream_groups<const LANES: usize, S: Simd<LANES>, const SIZE: usize>(
    simd: S,
    storage: Storage,
    codes: &[Group<SIZE, LANES>],
    encoding: Option<Affine>,
    lines: &mut [Line],
) {
    let encodings = Encodings::same(simd, encoding);
    for (codes, line) in codes.chunks_exact(LINE_LEN / LANES).zip(lines) {
        let mut values = [[0; 4]; LINE_LEN];
        for (group, values) in codes.iter().zip(values.as_chunks_mut().0) {
            prefetch_after(simd, group);
            simd.store(Storage::F32, encodings.real(simd, storage, group), values);
        }
        for (from, to) in values.as_chunks::<4>().0.iter().zip(line.0.as_chunks_mut::<4>().0) {
            // SAFETY: every x86-64 has SSE. Both are 16 bytes, `to` is aligned, and the fence comes before its next use.
            unsafe { _mm_stream_ps(to.as_mut_ptr(), _mm_loadu_ps(from.as_ptr().cast())) };
        }
    }
    // SAFETY: every x86-64 has SSE.
    unsafe { _mm_sfence() };
}
