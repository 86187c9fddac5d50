"""Checks that an example program logged the same figures as qnnscope reports.

    same_figures.py LOG KIND=REPORT.json…

The log has lines of `KIND NAME: KEY=VALUE …`. For each KIND given, the log and the report must hold the same names,
and every logged value must be the report's.
"""

import json
import math
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Figures = dict[str, Any]
Named = dict[str, Figures]

# The host's vector kernels add in another order than the scalar ones, and promise this much. The rest is exact, but
# for the last digits of a mean.
TOLERANCE = {"score": 1e-6}
LAST_DIGITS = 1e-12


def by_name(items: list[Figures], inner: str | None = None) -> Named:
    return {item["name"]: item[inner] if inner else item for item in items}


def graphs(report: Figures) -> list[Figures]:
    return [graph for context in report["contexts"] for graph in context["graphs"]]


def tensors(report: Figures) -> list[Figures]:
    return [tensor for graph in graphs(report) for tensor in graph["inputs"] + graph["outputs"]]


def operators(report: Figures) -> Named:
    return by_name(report["graphs"][0]["ops"], "cycles")


REPORTED: dict[str, Callable[[Figures], Named]] = {
    "context": lambda report: {context["build_id"]: context for context in report["contexts"]},
    "graph": lambda report: by_name(graphs(report)),
    "tensor": lambda report: by_name(tensors(report)),
    "encoding": lambda report: by_name([tensor for tensor in tensors(report) if "scale" in tensor]),
    "event": lambda report: by_name(report["graphs"][0]["events"], "stats"),
    "operator": operators,
    "baseline": operators,
    "score": lambda report: by_name(report["tensors"]),
}


def logged(log: str, kind: str) -> dict[str, dict[str, str]]:
    lines = re.findall(rf"^{kind} (.+): (\w+=.*)$", log, re.MULTILINE)
    return {name: dict(re.findall(r"(\w+)=(\[.*?\]|\S+)", figures)) for name, figures in lines}


def agrees(text: str, reported: object, tolerance: float) -> bool:
    if isinstance(reported, int | float):
        return math.isclose(float(text), reported, rel_tol=tolerance)
    return text == str(reported)


def check(log: str, kind: str, report: Figures) -> int:
    ours, theirs = logged(log, kind), REPORTED[kind](report)
    if not theirs or ours.keys() != theirs.keys():
        sys.exit(f"{kind}: the log has {sorted(ours)}, and the report has {sorted(theirs)}")
    for name, figures in ours.items():
        for key, text in figures.items():
            if not agrees(text, theirs[name][key], TOLERANCE.get(kind, LAST_DIGITS)):
                sys.exit(f"{kind} {name}: {key} is {text} in the log, and {theirs[name][key]} in the report")
    return sum(map(len, ours.values()))


def main(log: str, *pairs: str) -> None:
    reports = (pair.split("=", 1) for pair in pairs)
    total = sum(check(Path(log).read_text(), kind, json.loads(Path(path).read_text())) for kind, path in reports)
    print(f"{total} figures agree with qnnscope's")


if __name__ == "__main__":
    main(*sys.argv[1:])
