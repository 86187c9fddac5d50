"""workbook.py OURS.xlsx DRAWGRAPH.xlsx MODEL.qdq.onnx: the form of the second, with the weight scales of the third."""

import json
import sys

import numpy as np
import onnx
import openpyxl

ours, theirs = (openpyxl.load_workbook(path) for path in sys.argv[1:3])
assert ours.sheetnames == theirs.sheetnames
for sheet in ours:
    assert next(sheet.values) == next(theirs[sheet.title].values)
    assert all(cell.data_type == "s" for row in sheet.iter_rows() for cell in row), "a name became a formula"

rows = [(json.loads(scale), json.loads(offset)) for _, scale, offset in list(ours["Parameters"].values)[1:]]
assert all(len(scales) == len(offsets) for scales, offsets in rows)

graph = onnx.load(sys.argv[3]).graph
values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
dequantizers = [node for node in graph.node if node.op_type == "DequantizeLinear" and node.input[0] in values]
for node in dequantizers:
    # LPBQ's block scales are themselves quantized, with a scale for each channel.
    if any(node.output[0] == other.input[1] for other in dequantizers):
        values[node.output[0]] = values[node.input[0]].astype("f4") * values[node.input[1]]
weights = [node for node in dequantizers if node.output[0] not in values and values[node.input[0]].ndim > 1]
assert weights
for node in weights:
    # ONNX lists a MatMul's scales block after block, and the workbook channel after channel.
    expected = values[node.input[1]].T.ravel()
    assert any(len(s) == len(expected) and np.allclose(s, expected, rtol=1e-6, atol=0) for s, _ in rows), node.name
