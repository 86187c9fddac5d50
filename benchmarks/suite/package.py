"""The Python package beside the kernel that it calls, and its import beside NumPy's."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import qnnscope

from .kernels import FROM_MEMORY, normal, race
from .library import Kernels
from .process import confined_to, in_turns, once
from .table import Comparison, require

ZERO_POINT = 128
IMPORT_ALLOWANCE_MS = 50


def quantized(scale: np.float32) -> tuple[Kernels, Callable[[], Any]]:
    """The kernels, and the package's record, of one tensor."""
    reference, codes = normal(FROM_MEMORY), np.empty(FROM_MEMORY, np.uint8)
    kernels = Kernels(reference, codes, np.array([scale]), np.array([ZERO_POINT]))
    kernels.quantize()
    return kernels, lambda: qnnscope.compare(reference, codes, scale=scale, zero_point=ZERO_POINT).tensors[0]


def compare() -> Comparison:
    work = "`qnnscope.compare` f32 with u8, one thread"
    kernels, package = quantized(np.float32(0.05))
    require(abs(package().sqnr_db - kernels.compare()[0]) < 1e-6, work)
    with confined_to(1):
        return race(work, "our kernel", package, kernels.compare, FROM_MEMORY, 0.9)


def compare_clipped() -> Comparison:
    """Values beyond the codes' range make the verdict measure their cost, in a second pass."""
    work = "`qnnscope.compare` the same with clipping"
    kernels, package = quantized(np.float32(0.031))
    require(abs(package().sqnr_db - kernels.compare()[0]) < 1e-6, work)
    require(package().clipped == kernels.clipped_share() > 0, work)

    def both_passes() -> None:
        kernels.compare()
        kernels.clipped_share()

    with confined_to(1):
        return race(work, "our kernels for both passes", package, both_passes, FROM_MEMORY, 0.9)


def rows() -> Iterator[Comparison]:
    yield compare()
    yield compare_clipped()

    sides = [partial(once, [sys.executable, "-c", code]) for code in ("import numpy", "import numpy, qnnscope")]
    numpy_alone, both = in_turns(*sides, runs=10)
    beside, limit = f"`import numpy`, and {IMPORT_ALLOWANCE_MS} ms", numpy_alone.ms + IMPORT_ALLOWANCE_MS
    yield Comparison("`import numpy, qnnscope`", beside, both.ms, limit, "ms", 1)
