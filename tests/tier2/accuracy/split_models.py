"""Small models that ONNX Runtime splits between the CPU and the NPU in awkward ways.

  split_models.py DIR

Each case's folder gets float.onnx, quantized.onnx, input_list.txt, and expected.json: what ONNX Runtime's QNN provider
scores on each output.
"""

import json
import logging
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize
from onnxruntime.quantization.execution_providers.qnn import get_qnn_qdq_config

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "scripts"))
from check_debug import provider_scores

ROWS, WIDTH, SAMPLES = 8, 16, 3
SHAPE = [1, ROWS, WIDTH]
FLOAT = TensorProto.FLOAT


class Net:
    """A model under construction. The QNN provider takes no Trilu, so one always ends a partition."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.nodes, self.constants, self.inputs, self.outputs = [], [], [], []
        self.feeds = [{} for _ in range(SAMPLES)]
        self.quantizing = {"activation_type": QuantType.QUInt8}
        self.saving = {}

    def input(self, name, shape=SHAPE, values=None):
        for feed in self.feeds:
            feed[name] = values() if values else self.random.normal(size=SHAPE).astype(np.float32)
        element = helper.np_dtype_to_tensor_dtype(self.feeds[0][name].dtype)
        self.inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def constant(self, values):
        self.constants.append(numpy_helper.from_array(np.asarray(values), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, *shape):
        return self.constant((self.random.normal(size=shape) / np.sqrt(shape[0])).astype(np.float32))

    def op(self, kind, *inputs, name=None, **attributes):
        name = name or f"{kind.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], f"node{len(self.nodes)}", **attributes))
        return name

    def linear(self, x, name=None):
        return self.op("MatMul", x, self.weights(WIDTH, WIDTH), name=name)

    def output(self, name, element=FLOAT, shape=SHAPE):
        self.outputs.append(helper.make_tensor_value_info(name, element, shape))


def cpu_at_both_ends(net):
    """An operator of the CPU comes first and last, and one output also feeds later steps."""
    first = net.op("Trilu", net.input("x"), name="first")
    early = net.linear(first, "early")
    late = net.op("Add", net.linear(net.op("Trilu", early, upper=0)), early)
    net.output(net.op("Trilu", late, name="last"))
    net.output(early)
    net.output(net.op("Trilu", first, upper=0, name="diagonal"))


def integers_and_bools(net):
    """Ids too large for a float32, and masks and indices that go to the CPU and back."""
    offset = 2**24 + 1
    ids = net.input("ids", [1, ROWS], lambda: offset + net.random.integers(0, 32, [1, ROWS]))
    keep = net.input("keep", SHAPE, lambda: net.random.random(SHAPE) < 0.8)
    embedded = net.op("Gather", net.weights(32, WIDTH), net.op("BitwiseAnd", ids, net.constant(np.int64(31))))
    hidden = net.linear(embedded, "hidden")
    is_greater = net.op("Greater", hidden, embedded)
    mask = net.op("And", net.op("Trilu", is_greater), keep)
    masked = net.op("Where", mask, hidden, embedded, name="masked")
    best = net.op("ArgMax", masked, axis=2, keepdims=0, name="best")
    net.output(net.linear(net.op("Gather", net.weights(WIDTH, WIDTH), net.op("Trilu", best)), "y"))
    net.output(best, TensorProto.INT64, [1, ROWS])


def dequantized_constant(net):
    """The Where stays in floats, so its constant is dequantized on its own, in the first partition."""
    shared = net.weights(ROWS, WIDTH)
    x = net.op("Trilu", net.linear(net.op("Add", net.input("x"), shared)))
    keep = net.input("keep", SHAPE, lambda: net.random.random(SHAPE) < 0.8)
    net.output(net.linear(net.op("Where", keep, x, shared), "y"))
    net.quantizing["op_types_to_quantize"] = ["Add", "MatMul"]


def outputs_from_the_cpu(net):
    """Only the MatMul is quantized, so the CPU reads the input and writes the outputs. One is a scalar."""
    x = net.linear(net.op("Trilu", net.input("x")))
    net.output(net.op("Trilu", x, name="y"))
    net.output(net.op("Trilu", "x", upper=0, name="never_on_the_npu"))
    net.output(net.op("Einsum", x, x, equation="abc,abc->", name="scalar"), shape=[])
    net.quantizing["op_types_to_quantize"] = ["MatMul"]


def a_dozen_partitions(net):
    """Per channel, LayerNorm's gamma becomes int8, which the provider refuses beside 16-bit activations."""
    x = net.input("x")
    for _ in range(11):
        gamma = net.constant(net.random.uniform(0.5, 1.5, WIDTH).astype(np.float32))
        x = net.op("LayerNormalization", net.op("Add", net.linear(x), x), gamma, net.weights(WIDTH))
    net.output(net.linear(x, "y"))
    net.quantizing = {"activation_type": QuantType.QUInt16, "weight_type": QuantType.QInt8, "per_channel": True}


def dynamic_and_external(net):
    """A named and an unnamed dimension, and weights in a side file, some of them the CPU's."""
    x = net.linear(net.input("x", ["batch", None, WIDTH]))
    x = net.op("Einsum", x, net.weights(WIDTH, WIDTH, 2), equation="abc,cde->abd")
    net.output(net.linear(net.op("Trilu", x), "y"), shape=["batch", None, WIDTH])
    net.saving = {"save_as_external_data": True, "location": "float.weights", "size_threshold": 256}
    net.quantizing["use_external_data_format"] = True


def control_flow(net):
    """A loop that reads a tensor without listing it, and a sequence that outlives a partition."""
    captured = net.op("Trilu", net.linear(net.input("x")))
    pieces = net.op("SequenceConstruct", captured)
    start = net.op("Trilu", net.linear(captured))
    value = helper.make_tensor_value_info
    body = helper.make_graph(
        [helper.make_node("Add", ["sum", captured], ["next"]), helper.make_node("Identity", ["go"], ["go_on"])],
        "body",
        [value("step", TensorProto.INT64, []), value("go", TensorProto.BOOL, []), value("sum", FLOAT, SHAPE)],
        [value("go_on", TensorProto.BOOL, []), value("next", FLOAT, SHAPE)],
    )
    pieces = net.op("SequenceInsert", pieces, net.op("Loop", net.constant(np.int64(2)), "", start, body=body))
    net.output(net.op("ConcatFromSequence", pieces, axis=0, name="y"), shape=[2, ROWS, WIDTH])


def clashing_names(net):
    """Names that are one and the same as files, on both sides of the CPU, and a name like a pattern."""
    x = net.op("Add", net.input("in/put"), net.input("in.put"), name="12")
    for name in ["a/b", "a.b", "a_b", "A_b", "层一", "层二", "a*", "_12"]:
        x = net.linear(x, name)
    left, right = net.op("Trilu", x, name="c/d"), net.op("Trilu", "a.b", upper=0, name="c.d")
    net.output(net.linear(left, "out/put"))
    net.output(net.op("Sub", left, right, name="out.put"))
    net.output(net.op("Trilu", "out.put", name="out_put_native"))


CASES = [
    cpu_at_both_ends,
    outputs_from_the_cpu,
    integers_and_bools,
    dequantized_constant,
    a_dozen_partitions,
    dynamic_and_external,
    control_flow,
    clashing_names,
]


class Reader(CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


def make(case, folder):
    net = Net()
    case(net)
    folder.mkdir(parents=True)
    graph = helper.make_graph(net.nodes, case.__name__, net.inputs, net.outputs, net.constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    float_model, quantized = folder / "float.onnx", folder / "quantized.onnx"
    onnx.save(model, float_model, **net.saving)

    is_external = net.quantizing.pop("use_external_data_format", False)
    config = get_qnn_qdq_config(float_model, Reader(net.feeds), **net.quantizing)
    config.use_external_data_format = is_external
    quantize(float_model, quantized, config)

    lines = []
    for sample, feed in enumerate(net.feeds):
        files = [f"input_{sample}_{index}.npy" for index in range(len(feed))]
        for file, values in zip(files, feed.values(), strict=True):
            np.save(folder / file, values)
        lines.append(" ".join(files) + "\n")
    (folder / "input_list.txt").write_text("".join(lines))
    (folder / "expected.json").write_text(json.dumps(provider_scores(float_model, quantized, net.feeds)))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for case in CASES:
        make(case, Path(sys.argv[1]) / case.__name__)
