"""The rows that the benchmarks give, as Markdown."""

import math
from dataclasses import dataclass

COMPARISON_HEADER = "| work | beside | ours | theirs | ratio | target | met |\n|---|---|--:|--:|--:|--:|---|"
GROWTH_HEADER = "| command | grows in | usual | ten times | ratio | peak memory |\n|---|---|--:|--:|--:|--:|"


def shown(value: float, unit: str) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f} {unit}".strip()


@dataclass(frozen=True)
class Comparison:
    """Two costs of the same work. The ratio is theirs over ours, so higher is better."""

    work: str
    beside: str
    ours: float
    theirs: float
    unit: str
    target: float

    def __str__(self) -> str:
        ratio = self.theirs / self.ours
        costs = f"{shown(self.ours, self.unit)} | {shown(self.theirs, self.unit)}"
        met = "yes" if ratio >= self.target else "**no**"
        return f"| {self.work} | {self.beside} | {costs} | {shown(ratio, '')} | {self.target:g} | {met} |"


def require(agree: object, what: str) -> None:
    """A time means nothing unless both sides give the same answer."""
    if not agree:
        raise SystemExit(f"The answers differ: {what}")
