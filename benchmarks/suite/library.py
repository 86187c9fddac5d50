"""Calls the core's kernels on NumPy's own buffers. `kernels/src/lib.rs` is the other half."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .process import BUILT

Array = NDArray[Any]

QNN_TYPES = {"uint8": 0x408, "uint16": 0x416, "float16": 0x216}


class Work(ctypes.Structure):
    _fields_ = (
        ("values", ctypes.c_void_p),
        ("codes", ctypes.c_void_p),
        ("len", ctypes.c_size_t),
        ("data_type", ctypes.c_uint32),
        ("encodings", ctypes.c_void_p),
        ("run", ctypes.c_uint64),
    )


class Kernels:
    """Bound to floats and as many codes. Each encoding covers `run` elements in turn."""

    def __init__(self, values: Array, codes: Array, scales: Array, zero_points: Array, run: int = 1) -> None:
        self.library = ctypes.CDLL(str(BUILT / "libqnnscope_kernels.so"))
        self.library.encodings.restype = ctypes.c_void_p
        self.library.token_kl.restype = ctypes.c_double
        self.library.clipped_share.restype = ctypes.c_double
        self.arrays = values, codes
        offsets = -zero_points.astype(np.int32).ravel()
        encodings = self.library.encodings(scales.ctypes, offsets.ctypes, ctypes.c_size_t(scales.size))
        data_type = QNN_TYPES[codes.dtype.name]
        self.work = ctypes.byref(Work(values.ctypes.data, codes.ctypes.data, values.size, data_type, encodings, run))
        self.scores = (ctypes.c_double * 6)()

    def compare(self) -> list[float]:
        """SQNR, cosine, MSE, MAE, the largest error and the count of non-finite pairs."""
        self.library.compare(self.work, self.scores)
        return self.scores[:]

    def score(self) -> list[float]:
        """The same, without the sums that only a verdict needs."""
        self.library.score(self.work, self.scores)
        return self.scores[:]

    def clipped_share(self) -> float:
        return float(self.library.clipped_share(self.work))

    def token_kl(self) -> float:
        return float(self.library.token_kl(self.work))

    def quantize(self) -> None:
        self.library.quantize(self.work)

    def dequantize(self) -> None:
        self.library.dequantize(self.work)
