"""Scores two Result_<n> trees with NumPy: numpy_compare.py REFERENCE DEVICE GRAPH.json"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def scores(reference: NDArray[Any], stored: NDArray[Any], scale: np.float32, zero_point: int) -> list[float]:
    """SQNR, cosine, MSE, MAE and the largest error."""
    device = stored.astype(np.float32)
    if stored.dtype.kind != "f":
        device = (device - zero_point) * scale
    device = device.astype(reference.dtype, copy=False)
    error = reference - device
    magnitude, signal, noise = np.abs(error), reference @ reference, error @ error
    cosine = reference @ device / np.sqrt(signal * (device @ device))
    found = 10 * np.log10(signal / noise), cosine, noise / error.size, magnitude.mean(), magnitude.max()
    return [float(score) for score in found]


def main(reference: Path, device: Path, graph: Path) -> None:
    tensors = json.loads(graph.read_text())["graph"]["tensors"]
    found: dict[str, list[list[float]]] = {}
    for path in sorted(reference.glob("Result_*/*.raw")):
        encoding = tensors[path.stem]["quant_params"]["scale_offset"]
        stored = np.fromfile(device / path.parent.name / f"{path.stem}_native.raw", np.uint8)
        sample = scores(np.fromfile(path, np.float32), stored, np.float32(encoding["scale"]), -encoding["offset"])
        found.setdefault(path.stem, []).append(sample)
    print(json.dumps({name: np.mean(samples, axis=0).tolist() for name, samples in found.items()}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]))
