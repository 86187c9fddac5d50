"""Times whole processes."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parents[2]
BUILT = PROJECT / "target/benchmarks/release"
QNNSCOPE = PROJECT / "target/release/qnnscope"

Command = list[str | Path]


@dataclass(frozen=True)
class Cost:
    """The best time and the worst peak of several runs, and what the last one printed."""

    ms: float
    mb: float
    stdout: str

    def json(self) -> Any:
        return json.loads(self.stdout)


def peer(script: str, *arguments: str | Path, python: str | Path = sys.executable) -> Command:
    return [python, PROJECT / "benchmarks/peers" / script, *arguments]


@contextmanager
def confined_to(processors: int | None) -> Iterator[None]:
    """Every side sizes its pool of threads by the processors that it may use."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:processors])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def measure(command: Command, *, runs: int = 5, threads: int | None = None) -> Cost:
    return _best([once(command, threads) for _ in range(runs)])


def in_turns(*sides: Callable[[], Cost], runs: int) -> list[Cost]:
    """Runs each side as often, and by turns, so that a busy moment costs all alike."""
    turns = [[side() for side in sides] for _ in range(runs)]
    return [_best(list(costs)) for costs in zip(*turns, strict=True)]


def _best(costs: list[Cost]) -> Cost:
    return Cost(min(cost.ms for cost in costs), max(cost.mb for cost in costs), costs[-1].stdout)


def once(command: Command, threads: int | None = None) -> Cost:
    with confined_to(threads):
        done = subprocess.run([BUILT / "measure", *command], capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    seconds, kib = map(float, done.stderr.split()[-2:])
    return Cost(seconds * 1e3, kib * 1024 / 1e6, done.stdout)
