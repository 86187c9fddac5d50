"""Each command at its usual size and at ten times it. A ratio well above 10 means a fault."""

from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from . import inputs
from .process import QNNSCOPE, Command, Cost, in_turns, measure, once
from .table import Comparison, shown


def compare(folder: Path, tensors: int, samples: int, elements: int) -> Command:
    reference, device, graph = inputs.result_trees(folder, tensors, samples, elements)
    return [reference, device, "--graph", graph]


def report(folder: Path, operators: int) -> Command:
    inputs.result_trees(folder, operators, 1, 1024)
    inputs.profile_csv(folder, 10, operators)
    return [folder]


def convert(folder: Path, elements: int, side: int) -> Command:
    inputs.tensor_pair(elements)[side].tofile(folder / "in.raw")
    return [folder / "in.raw", "--to", folder / "out.raw", *inputs.U8_FLAGS]


CASES: list[tuple[str, str, int, Callable[[Path, int], Command]]] = [
    ("compare", "tensors", 1000, lambda folder, n: compare(folder, n, 1, 4096)),
    ("compare", "samples", 20, lambda folder, n: compare(folder, 50, n, 4096)),
    ("compare", "elements", 10_000_000, lambda folder, n: compare(folder, 2, 1, n)),
    ("quantize", "elements", 10_000_000, lambda folder, n: convert(folder, n, 0)),
    ("dequantize", "elements", 10_000_000, lambda folder, n: convert(folder, n, 1)),
    ("profile", "runs", 100, lambda folder, n: [inputs.profile_csv(folder, n, 1000)]),
    ("profile", "operators", 5000, lambda folder, n: [inputs.profile_csv(folder, 20, n)]),
    ("diff", "runs", 100, lambda folder, n: [inputs.profile_csv(folder, n, 1000)] * 2),
    ("diff", "operators", 2000, lambda folder, n: [inputs.profile_csv(folder, 20, n)] * 2),
    ("report", "operators", 1000, report),
    ("inspect", "operators", 5000, lambda folder, n: [inputs.chain_graph(folder, n)]),
    ("audit", "operators", 5000, lambda folder, n: [inputs.chain_graph(folder, n)]),
    ("draw", "operators", 5000, lambda folder, n: [inputs.chain_graph(folder, n), "-o", folder / "out.svg"]),
    ("explain", "lines", 100_000, lambda folder, n: [inputs.log(folder, n)]),
]


def mean_cost(command: Command, folder: Path, runs: int) -> Cost:
    costs = []
    for _ in range(runs):
        # When a file replaces another, ext4 starts writing it to the disk at once, and the time is then the disk's.
        for output in folder.glob("out.*"):
            output.unlink()
        costs.append(once(command))
    return replace(costs[-1], ms=mean(cost.ms for cost in costs))


def rows(scratch: Path) -> Iterator[str]:
    for command, dimension, size, arguments in CASES:
        with TemporaryDirectory(dir=scratch) as first, TemporaryDirectory(dir=scratch) as second:
            sides = []
            # Ten usual runs last as long as a large one. Alone, one would fit into a quiet moment that the other cannot.
            for folder, count, runs in (Path(first), size, 10), (Path(second), 10 * size, 1):
                sides.append(partial(mean_cost, [QNNSCOPE, command, *arguments(folder, count)], folder, runs))
            usual, large = in_turns(*sides, runs=7)
        times = f"{shown(usual.ms, 'ms')} | {shown(large.ms, 'ms')} | {large.ms / usual.ms:.1f}"
        yield f"| `{command}` | {size:,} {dimension} | {times} | {usual.mb:.0f} → {large.mb:.0f} MB |"


def peaks(scratch: Path) -> Iterator[Comparison]:
    """The memory of very large models. Each further thread adds a few MB."""
    cases: list[tuple[str, str, float, Callable[[Path], Command]]] = [
        ("compare", "50,000 tensors", 167, lambda folder: compare(folder, 50_000, 1, 4096)),
        ("report", "50,000 operators", 267, lambda folder: report(folder, 50_000)),
        ("profile", "100,000 operators", 128, lambda folder: [inputs.profile_csv(folder, 20, 100_000)]),
    ]
    for command, size, limit, arguments in cases:
        # Each file's path is held, so with full paths the figure would depend on where the checkout lies.
        with TemporaryDirectory(dir=scratch) as folder, chdir(folder):
            cost = measure([QNNSCOPE, command, *arguments(Path())], runs=2, threads=2)
        yield Comparison(f"`{command}` {size}, two threads, peak memory", "the limit", cost.mb, limit, "MB", 1)
