"""The kernels beside NumPy, NumKong and ONNX Runtime: one thread, one process, the same buffers."""

import ctypes
import time
from collections.abc import Callable, Iterator
from functools import partial

import numkong
import numpy as np
import onnxruntime
from onnx import helper, numpy_helper
from peers.numpy_compare import scores

from .library import Array, Kernels
from .table import Comparison, require

Job = Callable[[], object]

IN_CACHE, FROM_MEMORY = 1 << 16, 1 << 26
PLACES = {IN_CACHE: "in cache", FROM_MEMORY: "from memory"}
CHANNELS = 64
LEAST_ROUNDS = 7
# A neighbour on a shared processor can stay busy through a shorter race.
RACE_SECONDS = 4


def keep_freed_memory() -> None:
    """Otherwise NumPy's time is mostly page faults on its temporaries."""
    trim_threshold, mmap_max = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, -1)
    ctypes.CDLL(None).mallopt(mmap_max, 0)


def race(work: str, beside: str, ours: Job, theirs: Job, size: int, target: float) -> Comparison:
    """The sides take turns, so that a busy moment costs both alike. Each keeps its best time."""
    best = [float("inf")] * 2
    rounds, end = 0, time.monotonic() + RACE_SECONDS
    while rounds < LEAST_ROUNDS or time.monotonic() < end:
        rounds += 1
        for side, job in enumerate((ours, theirs)):
            for _ in range(100 if size == IN_CACHE else 1):
                start = time.perf_counter_ns()
                job()
                best[side] = min(best[side], (time.perf_counter_ns() - start) / size)
    return Comparison(f"{work}, {PLACES[size]}", beside, best[0], best[1], "ns", target)


def normal(size: int) -> Array:
    return np.random.default_rng(0).standard_normal(size, np.float32)


def compare() -> Iterator[Comparison]:
    keep_freed_memory()
    for size in PLACES:
        reference = normal(size)
        for name, dtype, step, zero in ("u8", "u1", 0.031, 128), ("u16", "u2", 1.3e-4, 32768), ("f16", "f2", 1, 0):
            yield from compare_one(name, reference, np.empty(size, dtype), np.float32(step), zero)
    yield compare_masked()
    yield compare_logits()


def compare_one(name: str, reference: Array, codes: Array, scale: np.float32, zero: int) -> Iterator[Comparison]:
    work, size = f"compare f32 with {name}", reference.size
    kernels = Kernels(reference, codes, np.array([scale]), np.array([zero]))
    kernels.quantize()
    numpy = partial(scores, reference, codes, scale, zero)
    # NumPy's f32 sums drift on a large tensor, so the answer comes from the same code in f64.
    exact = scores(reference.astype(np.float64), codes, scale, zero)
    require(np.allclose([kernels.compare()[:5], kernels.score()[:5]], exact, rtol=1e-6, atol=0), work)
    yield race(work, "NumPy, five metrics", kernels.compare, numpy, size, 8 if size == IN_CACHE else 12)
    if size == IN_CACHE and name != "f16":
        yield race(f"the scores alone of f32 with {name}", "NumPy, five metrics", kernels.score, numpy, size, 8)
    if size == FROM_MEMORY:
        words = reference.view(np.uint32), codes.view(np.uint32)
        yield race(work, "reading both once", kernels.compare, lambda: [part.max() for part in words], size, 0.8)
    if name == "u8":
        cosine = partial(numkong.angular, reference, (codes.astype(np.float32) - zero) * scale)
        require(abs(1 - np.asarray(cosine()) - kernels.compare()[1]) < 1e-4, "NumKong's cosine")
        yield race(work, "NumKong, cosine of two f32", kernels.compare, cosine, size, 1)
        if size == IN_CACHE:
            yield race("the scores alone of f32 with u8", "NumKong, cosine of two f32", kernels.score, cosine, size, 1)


def compare_masked() -> Comparison:
    """Attention scores under a causal mask of −∞."""
    work, side = "compare f32 with f16 under a mask", 1 << 8
    reference = np.where(np.tri(side, dtype=bool).ravel(), normal(IN_CACHE), np.float32(-np.inf))
    device = reference.astype(np.float16)
    kernels = Kernels(reference, device, np.array([1], np.float32), np.array([0]))

    def numpy() -> list[float]:
        shown = np.isfinite(reference) & np.isfinite(device)
        return scores(reference[shown], device[shown], np.float32(1), 0)

    require(np.allclose(kernels.compare()[:5], numpy(), rtol=1e-4, atol=0), work)
    return race(work, "NumPy, five metrics", kernels.compare, numpy, IN_CACHE, 2)


def compare_logits() -> Comparison:
    work, scale, zero = "a token's divergence, f32 with u16", np.float32(1e-3), 32768
    reference, codes = 4 * normal(IN_CACHE), np.empty(IN_CACHE, np.uint16)
    kernels = Kernels(reference, codes, np.array([scale]), np.array([zero]))
    kernels.quantize()

    def log_softmax(logits: Array) -> Array:
        shifted = logits.astype(np.float64) - logits.max()
        result: Array = shifted - np.log(np.exp(shifted).sum())
        return result

    def numpy() -> float:
        expected = log_softmax(reference)
        return float(np.exp(expected) @ (expected - log_softmax((codes.astype(np.float32) - zero) * scale)))

    require(abs(kernels.token_kl() / numpy() - 1) < 1e-4, work)
    return race(work, "NumPy, in f64", kernels.token_kl, numpy, IN_CACHE, 1)


def onnx_operator(name: str, source: Array, target: Array, scales: Array, zero_points: Array, axis: int) -> Job:
    """Reads and writes the given buffers in place."""
    source_info, target_info = (
        helper.make_tensor_value_info(port, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for port, array in (("source", source), ("target", target))
    )
    constants = [numpy_helper.from_array(scales.squeeze(), "s"), numpy_helper.from_array(zero_points.squeeze(), "z")]
    node = helper.make_node(name, ["source", "s", "z"], ["target"], axis=axis)
    graph = helper.make_graph([node], name, [source_info], [target_info], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    binding = session.io_binding()
    binding.bind_cpu_input("source", source)
    binding.bind_output("target", "cpu", 0, target.dtype.type, target.shape, target.ctypes.data)
    return partial(session.run_with_iobinding, binding)


def convert() -> Iterator[Comparison]:
    for size in PLACES:
        yield from convert_one("per tensor", normal(size).reshape(1, -1), axis=0)
        yield from convert_one("per channel, first axis", normal(size).reshape(CHANNELS, -1), axis=0)
        yield from convert_one("per channel, last axis", normal(size).reshape(-1, CHANNELS), axis=1)


def convert_one(kind: str, values: Array, axis: int) -> Iterator[Comparison]:
    codes, channels = np.empty(values.shape, np.uint8), values.shape[axis]
    scales = np.linspace(0.031, 0.02, channels, dtype=np.float32)
    zero_points = np.linspace(128, 100, channels).astype(np.uint8)
    kernels = Kernels(values, codes, scales, zero_points, run=1 if axis else values.shape[1])
    for name, ours, source, target in (
        ("Quantize", kernels.quantize, values, codes),
        ("Dequantize", kernels.dequantize, codes, values),
    ):
        work = f"{name.lower()} u8 {kind}"
        theirs = onnx_operator(f"{name}Linear", source, target, scales, zero_points, axis)
        theirs()
        expected = target.tobytes()
        target.fill(0)
        ours()
        require(target.tobytes() == expected, work)
        yield race(work, "ONNX Runtime", ours, theirs, values.size, 1.5 if values.size == IN_CACHE else 1)
