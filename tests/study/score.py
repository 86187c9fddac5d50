"""Scores the verdict on cases that `make_cases.py` made.

    score.py QNNSCOPE FOLDER [--without-edges]

Prints each miss, then the totals. Exits with 1 under 92 % right, or over 1 healthy model in 20 blamed.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path


def compare(program, case, graph):
    command = [program, "compare", case / "reference", case / "device", "--graph", case / graph, "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def is_right(truth, verdict):
    # A healthy model with channels-last outputs is the `layout` case, whichever was planted.
    cause = (
        "layout"
        if truth["cause"] == "none" and truth["device_layout"] == "nhwc" and verdict["cause"] == "layout"
        else truth["cause"]
    )
    if cause == "layout" and verdict["cause"] == "none" and truth.get("family") in ("mlp", "gated", "smooth"):
        return True  # No output has four dimensions, so nothing was planted.
    return (verdict["culprit"], verdict["cause"]) == (truth["culprit"], cause)


def main():
    program, folder = sys.argv[1], Path(sys.argv[2])
    graph = "context.bin" if "--without-edges" in sys.argv else "graph.json"
    cases, right, blamed, extra = Counter(), Counter(), 0, 0
    for case in sorted(path.parent for path in folder.glob("*/truth.json")):
        truth, result = json.loads((case / "truth.json").read_text()), compare(program, case, graph)
        verdict = result["verdict"]
        for tensor in result["tensors"]:
            expected = truth["sqnr_db"].get(tensor["name"])
            if expected is not None and abs(tensor["sqnr_db"] - expected) > 0.01:
                print(case.name, tensor["name"], "scores", tensor["sqnr_db"], "not", expected)
        cases[truth["cause"]] += 1
        right[truth["cause"]] += is_right(truth, verdict)
        blamed += truth["culprit"] is None and verdict["culprit"] is not None
        extra += bool(verdict["further"])
        if not is_right(truth, verdict) or verdict["further"]:
            planted = [truth.get(key) for key in ("family", "precision", "cause", "culprit", "factor")]
            found = [(finding["cause"], finding["culprit"]) for finding in (verdict, *verdict["further"])]
            print(case.name, *planted, "->", found)
    for cause, count in sorted(cases.items()):
        print(f"{cause:18} {right[cause]:3} of {count}")
    healthy = cases["none"] + cases["layout"]
    print(
        f"right: {right.total()} of {cases.total()}; healthy blamed: {blamed} of {healthy}; with a second finding: {extra}"
    )
    sys.exit(right.total() < 0.92 * cases.total() or 20 * blamed > healthy)


if __name__ == "__main__":
    main()
