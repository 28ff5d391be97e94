"""Markdown tables, and results held against their targets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass
class Target:
    name: str
    measured: float
    bound: float
    unit: str = "x"

    @property
    def row(self) -> list[str]:
        verdict = "met" if self.measured <= self.bound else "**missed**"
        return [self.name, f"{self.bound:g}{self.unit}", f"{self.measured:.3g}{self.unit}", verdict]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = (f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))
    print(f"### {title}\n", *lines, "", sep="\n", flush=True)
