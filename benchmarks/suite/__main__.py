"""Measures qnnscope beside its peers, and prints the tables of docs/performance.md."""

import argparse
import os
import re
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from . import commands, growth, kernels, mending, package, page
from .process import BUILT, PROJECT
from .table import COMPARISON_HEADER, GROWTH_HEADER


def machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [os.uname().machine]
    peers = ", ".join(
        f"{name} {version(name)}" for name in (PROJECT / "benchmarks/requirements.txt").read_text().split()
    )
    return f"{models[0]}, {len(os.sched_getaffinity(0))} processors; {peers}."


def main() -> None:
    groups: dict[str, Callable[[Path], Iterator[object]]] = {
        "compare": lambda _: kernels.compare(),
        "convert": lambda _: kernels.convert(),
        "layout": commands.layout,
        "trees": commands.trees,
        "etdump": lambda folder: commands.etdump(folder, arguments.executorch),
        "csv": commands.csv,
        "inspect": commands.inspect,
        "bundle": commands.genie_bundle,
        "memory": growth.peaks,
        "demo": commands.demo,
        "page": page.rows,
        "python": lambda _: package.rows(),
        "fix": lambda folder: mending.rows(folder, arguments.aimet, arguments.model),
        "growth": growth.rows,
    }
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(groups)}; all by default")
    parser.add_argument(
        "--executorch", type=Path, metavar="PYTHON", help="the full path of a Python that has ExecuTorch, for etdump"
    )
    parser.add_argument("--aimet", type=Path, metavar="PYTHON", help="the same with aimet-onnx, for fix")
    parser.add_argument(
        "--model",
        type=Path,
        action="append",
        metavar="DIR",
        help="the full path of a folder with float.onnx, a8.onnx and inputs.txt, for fix; repeatable",
    )
    arguments = parser.parse_args()
    has_its_needs = {"etdump": arguments.executorch, "fix": arguments.aimet and arguments.model, "page": page.CHROMIUM}
    available = [name for name in groups if has_its_needs.get(name, True)]
    if refused := set(arguments.rows) - set(available):
        parser.error(
            f"cannot run {', '.join(refused)}; choose from {', '.join(available)} "
            "(etdump needs --executorch, fix --aimet and --model, and page chromium on the PATH)"
        )

    print(machine())
    header = None
    for name in (name for name in available if name in (arguments.rows or available)):
        if header != (header := GROWTH_HEADER if name == "growth" else COMPARISON_HEADER):
            print(f"\n{header}")
        with TemporaryDirectory(dir=BUILT.parent) as folder:
            for row in groups[name](Path(folder)):
                print(row, flush=True)


main()
