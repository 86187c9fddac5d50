"""Records a small model that ONNX Runtime splits between the CPU and the emulator, for the library's replay.

  make_replay.py DIR

It needs the packages of scripts/requirements.txt. `float/` gets every tensor of the float model, and `device/` every
tensor that passes between the nodes of the context model, both as ONNX Runtime computed them.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import onnxruntime_qnn

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tier2/accuracy"))
import split_models
from check_debug import SM8650, provider_devices, read_feeds


def on_the_emulator(settings: dict[str, str]) -> ort.SessionOptions:
    options = ort.SessionOptions()
    common = {
        "backend_path": onnxruntime_qnn.get_qnn_htp_path(),
        "soc_model": SM8650,
        "offload_graph_io_quantization": "0",
    }
    options.add_provider_for_devices(provider_devices(), common | settings)
    return options


def record(path: Path, options: ort.SessionOptions, feeds: list[dict], tree: Path) -> None:
    model = onnx.load(path)
    outputs = {output.name for output in model.graph.output}
    names = [name for node in model.graph.node for name in node.output]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in outputs)
    exposed = path.with_name("exposed.onnx")
    onnx.save(model, exposed)
    session = ort.InferenceSession(exposed, options)
    for sample, feed in enumerate(feeds):
        for name, values in (feed | dict(zip(names, session.run(names, feed)))).items():
            file = tree / f"Result_{sample}" / f"{name}.npy"
            file.parent.mkdir(parents=True, exist_ok=True)
            np.save(file, values)


def main(out: Path, work: Path) -> None:
    split_models.SAMPLES = 2
    split_models.make(split_models.cpu_at_both_ends, work)
    quantized = work / "quantized.onnx"
    options = on_the_emulator({})
    options.add_session_config_entry("ep.context_enable", "1")
    options.add_session_config_entry("ep.context_file_path", str(work / "context.onnx"))
    ort.InferenceSession(quantized, options)
    ir_backend = Path(onnxruntime_qnn.get_qnn_htp_path()).with_name("libQnnIr.so")
    dump = {"dump_qnn_ir_dlc": "1", "dump_qnn_ir_dlc_dir": str(work), "qnn_ir_backend_path": str(ir_backend)}
    ort.InferenceSession(quantized, on_the_emulator(dump))

    feeds = read_feeds(work / "input_list.txt", quantized)
    record(work / "float.onnx", ort.SessionOptions(), feeds, out / "float")
    record(work / "context.onnx", on_the_emulator({}), feeds, out / "device")
    for name in ["float.onnx", "quantized.onnx", "context.onnx", "context_qnn.bin", "expected.json"]:
        shutil.copy(work / name, out)
    for dlc in work.glob("*.dlc"):
        shutil.copy(dlc, out / f"partition_{dlc.name.rsplit('_', 1)[1]}")
    (out / "input_list.txt").write_text("".join(f"float/Result_{sample}/x.npy\n" for sample in range(len(feeds))))


with tempfile.TemporaryDirectory() as scratch:
    main(Path(sys.argv[1]), Path(scratch) / "case")
