"""Markdown tables, and results held against their targets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass
class Target:
    name: str
    measured: float
    bound: float
    unit: str = "x"
    is_floor: bool = False

    @property
    def row(self) -> list[str]:
        is_met = self.measured >= self.bound if self.is_floor else self.measured <= self.bound
        wanted = f"{'at least' if self.is_floor else 'at most'} {self.bound:g}{self.unit}"
        return [self.name, wanted, f"{self.measured:.3g}{self.unit}", "met" if is_met else "**missed**"]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = (f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))
    print(f"### {title}\n", *lines, "", sep="\n", flush=True)
