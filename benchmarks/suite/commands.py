"""Whole commands beside what a user would run instead. Files come from the page cache."""

import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from . import bundle, inputs
from .process import PROJECT, QNNSCOPE, Command, Cost, in_turns, measure, once, peer
from .table import Comparison, require

MOST_MB = 100


def layout(folder: Path) -> Iterator[Comparison]:
    for shape in (1, 64, 1024, 1024), (1024, 512, 14, 14), (16, 3, 1024, 1024):
        reference, codes = (array.reshape(shape) for array in inputs.tensor_pair(int(np.prod(shape))))
        np.save(folder / "reference.npy", reference)
        costs = []
        for device in np.ascontiguousarray(codes.transpose(0, 2, 3, 1)), codes:
            np.save(folder / "device.npy", device)
            files = folder / "reference.npy", folder / "device.npy"
            costs.append(measure([QNNSCOPE, "compare", *files, *inputs.U8_FLAGS, "--json"], threads=1))
        last, same = (cost.json()["tensors"][0] for cost in costs)
        require(last["layout"] == "nhwc" and abs(last["sqnr_db"] - same["sqnr_db"]) < 1e-4, f"layouts of {shape}")
        work = f"`compare` {'x'.join(map(str, shape))} with channels last"
        yield Comparison(work, "our own, same layout", costs[0].ms, costs[1].ms, "ms", 0.5)


def trees(folder: Path) -> Iterator[Comparison]:
    reference, device, graph = inputs.result_trees(folder, tensors=100, samples=10, elements=400_000)
    command: Command = [QNNSCOPE, "compare", reference, device, "--graph", graph, "--json"]
    one, two = in_turns(partial(once, command, 1), partial(once, command, 2), runs=15)
    numpy = measure(peer("numpy_compare.py", reference, device, graph), runs=3)
    expected, found = numpy.json(), two.json()["tensors"]
    require(len(found) == len(expected), "the number of tensors")
    for tensor in found:
        require(
            np.allclose([tensor[key] for key in ("cosine", "mse", "mae")], expected[tensor["name"]][1:4], 1e-3),
            tensor["name"],
        )
    reading = measure(["sh", "-c", 'cat "$0"/*/* "$1"/*/* >/dev/null', reference, device])
    work = "`compare` 2 GB in 2,000 files"
    yield Comparison(f"{work}, two threads", "a NumPy script, scores only", two.ms, numpy.ms, "ms", 10)
    yield Comparison(f"{work}, two threads", "our own, one thread", two.ms, one.ms, "ms", 1.7)
    yield Comparison(f"{work}, one thread", "`cat` of the files", one.ms, reading.ms, "ms", 0.5)
    yield Comparison(f"{work}, peak memory", "the limit", two.mb, MOST_MB, "MB", 1)


def without_its_import(library: str, path: Path, threads: int) -> Cost:
    cost = once(peer("dataframes.py", library, path), threads)
    return replace(cost, ms=cost.json()["ms"])


def csv(folder: Path) -> Iterator[Comparison]:
    path = inputs.profile_csv(folder, runs=1000, operators=1000)
    command: Command = [QNNSCOPE, "profile", path, "--warmup", "0", "--json"]
    for library, threads, target in ("pandas", 1, 5), ("polars", 1, 1), ("polars", 2, 1):
        sides = partial(once, command, threads), partial(without_its_import, library, path, threads)
        ours, theirs = in_turns(*sides, runs=15)
        answers = theirs.json()["ops"]
        found = {op["name"]: op["cycles"] for op in ours.json()["graphs"][0]["ops"]}
        require(found.keys() == answers.keys(), f"the operators of {library}")
        for name, expected in answers.items():
            exact = [found[name][key] for key in ("count", "sum", "min", "max", "mean")]
            # Libraries differ in a deviation's divisor, and in how a quantile falls between two runs.
            loose = [found[name][key] for key in ("stddev", "median", "p90", "p99")]
            require(np.allclose(exact, expected[:5]) and np.allclose(loose, expected[5:], 0.03), f"{library}, {name}")
        work = f"`profile` a CSV of a million rows, {'one thread' if threads == 1 else 'two threads'}"
        yield Comparison(work, f"{library}, without its import", ours.ms, theirs.ms, "ms", target)


def etdump(folder: Path, python: Path) -> Iterator[Comparison]:
    path = folder / "big.etdp"
    subprocess.run([python, "-B", PROJECT / "tests/data/make/make_executorch_corpus.py", "big", path], check=True)
    ours = measure([QNNSCOPE, "profile", path, "--warmup", "0", "--json"])
    theirs = once(peer("inspector.py", path, python=python))
    found, means = ours.json()["graphs"][0]["ops"], theirs.json()
    require(len(found) == 1000 and all(np.isclose(op["cycles"]["mean"], means[op["name"]]) for op in found), "means")
    work = "`profile` an ETDump of 100 runs of 1,000 operators"
    yield Comparison(work, "ExecuTorch's Inspector", ours.ms, theirs.ms, "ms", 300)
    yield Comparison(f"{work}, peak memory", "ExecuTorch's Inspector", ours.mb, theirs.mb, "MB", 30)


def evict_from_page_cache(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def inspect(folder: Path) -> Iterator[Comparison]:
    # A linker leaves its output cached in large folios, which Linux maps whole: 1 to 2 MB that no later start has.
    evict_from_page_cache(QNNSCOPE)
    paths = inputs.context_binary(folder, 4 << 30), inputs.context_binary(folder)
    large, small = (measure([QNNSCOPE, "inspect", path, "--json"], runs=30) for path in paths)
    graphs = [[graph["inputs"] for graph in cost.json()["contexts"][0]["graphs"]] for cost in (large, small)]
    require(graphs[0] == graphs[1], "the two binaries' inputs")
    beside = f"our own, {paths[1].stat().st_size // 1000} KB"
    yield Comparison("`inspect` a 4 GB binary", beside, large.ms, small.ms, "ms", 0.5)
    yield Comparison("`inspect` a 4 GB binary, peak memory", "the limit", large.mb, 10, "MB", 1)


def genie_bundle(folder: Path) -> Iterator[Comparison]:
    small = PROJECT / "tests/data/onnxruntime/multi_partition/context.bin"
    bundle.write(folder)
    for command, flags in ("inspect", ["--for", "SM8650", "--runtime", "2.51"]), ("audit", []):
        ours, one = (measure([QNNSCOPE, command, path, *flags, "--json"], runs=30) for path in (folder, small))
        found = ours.json()
        if command == "inspect":
            require(found["loads"] and found["llm"]["cache_bytes"] == bundle.CACHE_BYTES, "the bundle's cache")
        else:
            require(not found["findings"] and len(found["read"]) == bundle.PARTS, "the bundle's findings")
        work = f"`{command}` a Genie bundle of 8B size"
        yield Comparison(work, f"our own, {small.stat().st_size // 1000} KB", ours.ms, one.ms, "ms", 0.1)
        yield Comparison(f"{work}, peak memory", "the limit", ours.mb, 50, "MB", 1)


def demo(folder: Path) -> Iterator[Comparison]:
    ours = min(once([QNNSCOPE, "demo", folder / str(run)]).ms for run in range(10))
    theirs = measure([sys.executable, "-c", "import numpy"], runs=10)
    yield Comparison("`demo`", '`python -c "import numpy"`', ours, theirs.ms, "ms", 1)
