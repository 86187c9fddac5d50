"""Reference tensors for a model that ExecuTorch lowers to QNN, under QNN's tensor names.

    from qnnscope_executorch import references

    with references("reference", [example_inputs]):
        edge = to_edge_transform_and_lower_to_qnn(model, example_inputs, compiler_specs)

Export with `dump_intermediate_outputs=True`, run the same inputs on the device, and then:

    qnnscope compare reference etdump.etdp --graph model.pte

The reference is the graph that ExecuTorch hands to QNN, run on the CPU. Its activations are floats,
but its weights are the quantized ones, so the weights' own error does not show. This file wraps
internals of ExecuTorch 1.6, and changes nothing in the program that is exported.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import copy
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from executorch.backends.qualcomm.builders.node_visitor import NodeVisitor, dq_ops, q_ops
from executorch.backends.qualcomm.qnn_preprocess import QnnBackend
from executorch.backends.qualcomm.utils.constants import QCOM_INSERTED_PERMUTE
from executorch.exir import EdgeProgramManager
from executorch.exir.dialects._ops import ops
from torch.export.graph_signature import InputKind
from torch.utils._pytree import tree_leaves

__all__ = ["references"]

Samples = Sequence[tuple[Any, ...]]
"""The positional arguments of each run."""
_Names = Mapping[torch.fx.Node, Mapping[int, str]]
"""QNN's name for each output of a node."""
_Files = dict[str, list[tuple[int, str]]]
"""For a node of the whole method: which of its outputs to write, and under which name."""

_ORIGIN = "qnnscope_origin"


@contextmanager
def references(folder: str | PathLike[str], samples: Samples | Mapping[str, Samples]) -> Iterator[None]:
    """Writes `<folder>/Result_<n>/<tensor>.npy` for sample n of whatever is lowered to QNN in the block.

    `samples` are those of `forward`, or a dict of them by method. With several methods each gets a
    folder of its own, `<folder>/<method>`. Every sample starts from the buffers' initial state.
    """
    root = Path(folder)
    by_method = dict(samples) if isinstance(samples, Mapping) else {"forward": samples}
    if not all(runs and all(isinstance(run, tuple) for run in runs) for runs in by_method.values()):
        raise TypeError("samples must be a list with a tuple of arguments for each run, such as [(x,)]")
    if root.exists() and any(root.iterdir()):
        raise FileExistsError(f"{root} is not empty, and old tensors would pass for new ones: delete it first")

    methods: dict[str, _Method] = {}
    names: defaultdict[torch.fx.Node, dict[int, str]] = defaultdict(dict)
    pending = set(by_method)
    to_backend = EdgeProgramManager.to_backend
    get_tensor_name = NodeVisitor.get_tensor_name
    preprocess = QnnBackend.preprocess_multimethod

    def keep_methods(manager: Any, *args: Any, **kwargs: Any) -> Any:
        # A second partitioner would see a graph that already calls delegates.
        for name in (pending & manager.methods) - methods.keys():
            methods[name] = _Method(manager.exported_program(name))
        return to_backend(manager, *args, **kwargs)

    def keep_name(visitor: Any, node: torch.fx.Node, wrapper_idx: int = 0) -> str:
        names[node][wrapper_idx] = get_tensor_name(visitor, node, wrapper_idx)
        return names[node][wrapper_idx]

    def write_references(partitions: Mapping[str, Sequence[Any]], *args: Any, **kwargs: Any) -> Any:
        result = preprocess(partitions, *args, **kwargs)
        for name in pending & partitions.keys():
            method, files = methods.pop(name), _files(partitions[name], names)
            for number, sample in enumerate(by_method[name]):
                method.write(sample, files, (root / name if len(by_method) > 1 else root) / f"Result_{number}")
            pending.remove(name)
        return result

    with (
        patch.object(EdgeProgramManager, "to_backend", keep_methods),
        patch.object(NodeVisitor, "get_tensor_name", keep_name),
        patch.object(QnnBackend, "preprocess_multimethod", staticmethod(write_references)),
    ):
        yield
    if pending:
        warnings.warn(f"no references for {sorted(pending)}: no such method was lowered to QNN", stacklevel=3)


class _Method:
    """A method just before it is partitioned, which is the last time that it can run on the CPU."""

    def __init__(self, program: Any) -> None:
        self.module = copy.deepcopy(program.graph_module)
        self.inputs = list(program.graph_signature.input_specs)
        self.constants = {**program.state_dict, **program.constants}
        # A node's metadata follows it into its partition, where its name may not.
        for node, kept in zip(program.graph.nodes, self.module.graph.nodes, strict=True):
            node.meta[_ORIGIN] = kept

    def write(self, sample: tuple[Any, ...], files: _Files, folder: Path) -> None:
        given = tree_leaves(sample)
        wanted = sum(spec.kind == InputKind.USER_INPUT for spec in self.inputs)
        if len(given) != wanted:
            raise ValueError(f"{folder}: the method takes {wanted} inputs, and the sample has {len(given)}")
        arguments = [
            given.pop(0) if spec.kind == InputKind.USER_INPUT else self.constants[spec.target] for spec in self.inputs
        ]
        folder.mkdir(parents=True, exist_ok=True)
        interpreter = torch.fx.Interpreter(self.module)
        run_node = interpreter.run_node

        def run_and_save(node: torch.fx.Node) -> Any:
            value = run_node(node)
            for output, name in files.get(node.name, []):
                tensor = value[output] if isinstance(value, tuple | list) else value
                path = folder / f"{re.sub('[^A-Za-z0-9]', '_', name)}.npy"
                np.save(path, tensor.detach().float().contiguous().numpy())
            return value

        with torch.no_grad(), patch.object(interpreter, "run_node", run_and_save):
            interpreter.run(*arguments, enable_io_processing=False)


def _files(partitions: Sequence[Any], names: _Names) -> _Files:
    nodes = [node for partition in partitions for node in partition.graph.nodes if node.op == "call_function"]
    tensors = [(node, output, name) for node in nodes for output, name in names.get(node, {}).items()]
    # Each partition numbers the nodes that the backend inserts from 0, so their names can repeat.
    uses = Counter(name for _, _, name in tensors)
    files: _Files = defaultdict(list)
    left_out = []
    for node, output, name in tensors:
        origin = _origin(node)
        if origin is not None and uses[name] == 1:
            files[origin.name].append((output, name))
        elif not _is_inserted_copy(node):
            left_out.append(name)
    if left_out:
        warnings.warn(f"no reference for {left_out}: the backend made them, or their names repeat", stacklevel=1)
    return files


def _origin(node: torch.fx.Node) -> torch.fx.Node | None:
    """The node of the whole method that has the same values, in PyTorch's layout."""
    while _is_inserted_copy(node):
        node = node.all_input_nodes[0]
    origin: torch.fx.Node | None = node.meta.get(_ORIGIN)
    # A pass that splits or merges nodes copies their metadata to nodes that compute something else.
    return origin if origin is not None and _shapes(origin) == _shapes(node) else None


def _is_inserted_copy(node: torch.fx.Node) -> bool:
    origin = node.meta.get(_ORIGIN)
    if origin is not None and origin.target == node.target:
        return False
    return node.target in (*q_ops, *dq_ops, ops.edge.aten._to_copy.default) or QCOM_INSERTED_PERMUTE in node.meta


def _shapes(node: torch.fx.Node) -> list[str]:
    # As text, because comparing symbolic sizes would add guards to the export.
    return [str(getattr(value, "shape", None)) for value in tree_leaves(node.meta.get("val"))]
