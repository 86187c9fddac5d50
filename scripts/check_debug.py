"""Holds `qnnscope debug` to ONNX Runtime's QNN provider, on a model of your choice.

  check_debug.py QNNSCOPE FLOAT.onnx QUANTIZED.onnx INPUT_LIST

Both run the quantized model on the emulator. Each output's SQNR must agree within 0.1 dB, and `qnnscope report` must
repeat what `debug` said. The list names .npy files, as `name:=path` or in the order of the model's inputs.
A pretrained transformer takes minutes, so CI runs this comparison only on the small models of the second tier.
"""

import functools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
import onnxruntime_qnn
from numpy.typing import NDArray

PROVIDER = "QNNExecutionProvider"
SM8650 = "57"
TOLERANCE_DB = 0.1

Feed = dict[str, NDArray[Any]]


@functools.cache
def provider_devices() -> list[Any]:
    ort.set_default_logger_severity(3)
    ort.register_execution_provider_library(PROVIDER, onnxruntime_qnn.get_library_path())
    return [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]


def with_fixed_inputs(path: Path, feed: Feed) -> bytes:
    """The provider leaves a model with a dynamic dimension to the CPU."""
    model = onnx.load(path)
    for value in model.graph.input:
        if value.name in feed:
            for dim, size in zip(value.type.tensor_type.shape.dim, feed[value.name].shape, strict=True):
                dim.dim_value = size
    return bytes(model.SerializeToString())


def provider_scores(float_model: Path, quantized: Path, feeds: list[Feed]) -> dict[str, dict[str, float | None]]:
    """Each output's SQNR and cosine over all the feeds. The SQNR is None where the output is exact."""
    options = ort.SessionOptions()
    settings = {
        "backend_path": onnxruntime_qnn.get_qnn_htp_path(),
        "soc_model": SM8650,
        "offload_graph_io_quantization": "0",
    }
    options.add_provider_for_devices(provider_devices(), settings)
    # On a failure it would otherwise go on with the CPU, and those scores would pass for the provider's.
    emulator = ort.InferenceSession(with_fixed_inputs(quantized, feeds[0]), options, enable_fallback=False)
    cpu = ort.InferenceSession(float_model)
    names = [output.name for output in cpu.get_outputs()]
    expected_runs = [cpu.run(names, feed) for feed in feeds]
    found_runs = [emulator.run(names, feed) for feed in feeds]

    scores = {}
    for index, name in enumerate(names):
        expected = np.concatenate([run[index].ravel() for run in expected_runs]).astype(float)
        found = np.concatenate([run[index].ravel() for run in found_runs]).astype(float)
        signal, noise = expected @ expected, (expected - found) @ (expected - found)
        scores[name] = {
            "sqnr_db": float(10 * np.log10(signal / noise)) if noise else None,
            "cosine": float(expected @ found / np.sqrt(signal * (found @ found))),
        }
    return scores


def read_feeds(input_list: Path, model: Path) -> list[Feed]:
    names = [value.name for value in onnx.load(model, load_external_data=False).graph.input]
    feeds = []
    for line in input_list.read_text().splitlines():
        feed = {}
        for position, entry in enumerate(line.split()):
            name, _, path = entry.rpartition(":=")
            feed[name or names[position]] = np.load(input_list.parent / path)
        feeds.append(feed)
    return feeds


def answer(*command: str | Path) -> Any:
    return json.loads(subprocess.run([*command, "--json"], check=True, stdout=subprocess.PIPE).stdout)


def main() -> int:
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    program = sys.argv[1]
    float_model, quantized, input_list = map(Path, sys.argv[2:])
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        debug = answer(program, "debug", float_model, quantized, "--input-list", input_list, "--output-dir", folder)
        print(f"debug took {time.monotonic() - started:.0f} s; partitions: {len(debug['profile']['graphs'])}")
        all_agree: bool = answer(program, "report", folder) == debug
    print("report says the same" if all_agree else "report DIFFERS from debug")

    ours = {output["name"]: float(output["sqnr_db"]) for output in debug["compare"]["outputs"]}
    for name, score in provider_scores(float_model, quantized, read_feeds(input_list, float_model)).items():
        theirs = np.inf if score["sqnr_db"] is None else score["sqnr_db"]
        found = ours.get(name, np.nan)
        agrees = found == theirs or abs(found - theirs) <= TOLERANCE_DB
        print(f"{name}: debug {found:.3f} dB, ONNX Runtime {theirs:.3f} dB{'' if agrees else ': they DIFFER'}")
        all_agree = all_agree and agrees
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
