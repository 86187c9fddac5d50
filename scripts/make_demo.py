"""Remakes the run that `qnnscope demo` shows, on Qualcomm's x86 emulator.

    python scripts/make_demo.py

A small seeded CNN is quantized with the range of one layer cut to a quarter, compiled for the
Snapdragon 8 Gen 3 with every layer as an output, and run with detailed profiling. Needs x86-64 Linux
and the packages of requirements.txt.
"""

import contextlib
import json
import logging
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
import onnxruntime_qnn
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, quantize
from onnxruntime.quantization.execution_providers.qnn import get_qnn_qdq_config

Tensor = NDArray[np.float32]

ARCHIVE = Path(__file__).resolve().parents[1] / "shell-host" / "demo" / "run.zip"
IMAGE_SHAPE = (1, 3, 10, 12)
WIDTH, CLASSES = 8, 10
FAULTY_LAYER, RANGE_KEPT = "conv3", 0.25
SAMPLES, CALIBRATION_SAMPLES, PASSES = 2, 32, 6
PROVIDER = "QNNExecutionProvider"


def build_model(rng: np.random.Generator) -> tuple[onnx.ModelProto, list[str]]:
    """Returns the float model, and its layers in order."""
    nodes: list[onnx.NodeProto] = []
    weights: list[onnx.TensorProto] = []
    layers: list[str] = []

    def layer(kind: str, name: str, inputs: list[str], relu: bool = False, **attributes: Any) -> str:
        nodes.append(
            helper.make_node(kind, inputs, [f"{name}_linear" if relu else name], f"{name}_{kind}", **attributes)
        )
        if relu:
            nodes.append(helper.make_node("Relu", [f"{name}_linear"], [name], f"{name}_Relu"))
        layers.append(name)
        return name

    def weight(name: str, *shape: int) -> str:
        values = rng.standard_normal(shape) * np.sqrt(2 / np.prod(shape[1:]))
        weights.append(numpy_helper.from_array(values.astype(np.float32), f"{name}_weight"))
        return weights[-1].name

    def conv(name: str, source: str, channels: int = WIDTH) -> str:
        return layer("Conv", name, [source, weight(name, WIDTH, channels, 3, 3)], relu=True, pads=[1] * 4)

    skip = conv("conv2", conv("conv1", "image", channels=3))
    joined = layer("Add", "residual", [skip, conv("conv4", conv("conv3", skip))])
    features = layer("Flatten", "features", [layer("GlobalAveragePool", "pool", [conv("conv5", joined)])])
    layer("Gemm", "logits", [features, weight("logits", CLASSES, WIDTH)], transB=1)
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, IMAGE_SHAPE)
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, (1, CLASSES))
    graph = helper.make_graph(nodes, "demo", [image], [logits], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    return onnx.shape_inference.infer_shapes(model), layers


def on_cpu(model: onnx.ModelProto, layers: list[str], images: Tensor) -> list[dict[str, Tensor]]:
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in layers[:-1])
    session = ort.InferenceSession(exposed.SerializeToString(), providers=["CPUExecutionProvider"])
    return [dict(zip(layers, session.run(layers, {"image": image}), strict=True)) for image in images]


class Images(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, images: Tensor) -> None:
        self.feeds: Iterator[dict[str, Tensor]] = ({"image": image} for image in images)

    def get_next(self) -> dict[str, Tensor] | None:
        return next(self.feeds, None)


def quantize_with_fault(model: onnx.ModelProto, layers: list[str], images: Tensor) -> onnx.ModelProto:
    """Every layer's codes become an output of the model, under the layer's name."""
    peak = max(tensors[FAULTY_LAYER].max() for tensors in on_cpu(model, layers, images))
    fault = {FAULTY_LAYER: [{"rmin": np.float32(0), "rmax": np.float32(peak * RANGE_KEPT)}]}
    onnx.save(model, "float.onnx")
    quantize("float.onnx", "qdq.onnx", get_qnn_qdq_config("float.onnx", Images(images), init_overrides=fault))
    qdq = onnx.load("qdq.onnx")
    names = {f"{name}_QuantizeLinear_Output": name for name in layers}
    names |= {name: f"{name}_real" for name in layers}
    kept = [node for node in qdq.graph.node if node.output[0] != "logits"]
    for node in kept:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    outputs = [helper.make_tensor_value_info(name, TensorProto.UINT8, None) for name in layers]
    graph = helper.make_graph(kept, "demo", qdq.graph.input, outputs, qdq.graph.initializer)
    return onnx.shape_inference.infer_shapes(helper.make_model(graph, opset_imports=qdq.opset_import, ir_version=10))


def npu_session(path: str, settings: dict[str, str], **provider_options: str) -> Any:
    options = ort.SessionOptions()
    options.log_severity_level = 3
    for key, value in (settings | {"session.disable_cpu_ep_fallback": "1"}).items():
        options.add_session_config_entry(key, value)
    devices = [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]
    target = {"backend_path": onnxruntime_qnn.get_qnn_htp_path(), "soc_model": "57", "htp_arch": "75"}
    options.add_provider_for_devices(devices, target | {"offload_graph_io_quantization": "0"} | provider_options)
    return ort.InferenceSession(path, options)


def make_run() -> dict[str, bytes]:
    """Works in the current folder, and returns the run's files."""
    rng = np.random.default_rng(2)
    model, layers = build_model(rng)
    images = rng.uniform(-1, 2, (SAMPLES + CALIBRATION_SAMPLES, *IMAGE_SHAPE)).astype(np.float32)
    onnx.save(quantize_with_fault(model, layers, images[SAMPLES:]), "model.onnx")

    ort.register_execution_provider_library(PROVIDER, onnxruntime_qnn.get_library_path())
    Path("graphs").mkdir()
    compile_to = {"ep.context_enable": "1", "ep.context_embed_mode": "0", "ep.context_file_path": "context.onnx"}
    npu_session("model.onnx", compile_to, dump_json_qnn_graph="1", json_qnn_graph_dir="graphs")
    session = npu_session("context.onnx", {}, profiling_level="detailed", profiling_file_path="profile.csv")
    device = [session.run(layers, {"image": image}) for _ in range(PASSES) for image in images[:SAMPLES]]
    del session

    [graph] = (path for path in Path("graphs").iterdir() if "graph" in json.loads(path.read_text()))
    made = {"context.bin": Path("context_qnn.bin"), "graph.json": graph, "profile.log": Path("profile_qnn.log")}
    files = {name: path.read_bytes() for name, path in made.items()}
    for n, reference in enumerate(on_cpu(model, layers, images[:SAMPLES])):
        for name, codes in zip(layers, device[n], strict=True):
            files[f"reference/Result_{n}/{name}.raw"] = reference[name].tobytes()
            files[f"device/Result_{n}/{name}_native.raw"] = codes.tobytes()
    return files


def main() -> None:
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        files = make_run()
    with zipfile.ZipFile(ARCHIVE, "w") as archive:
        for name, content in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
