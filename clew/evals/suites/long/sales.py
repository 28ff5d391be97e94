"""A join of two tables, with a file as the deliverable."""

import csv
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Any

from clew import Result

REGIONS = ["North", "South", "East", "West", "Islands"]


def generate(folder: Path, random: Random) -> dict[str, Any]:
    """Write the tables of customers and orders, and return each region's total."""
    regions = {f"C-{number}": random.choice(REGIONS) for number in random.sample(range(100, 1000), 60)}
    orders = [(f"O-{5000 + n}", random.choice(list(regions)), random.randint(5, 400)) for n in range(500)]
    _write(folder / "customers.csv", [("customer_id", "region"), *regions.items()])
    _write(folder / "orders.csv", [("order_id", "customer_id", "amount"), *orders])
    totals: Counter[str] = Counter()
    for _, customer, amount in orders:
        totals[regions[customer]] += amount
    return {"totals": dict(totals)}


def _write(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def grade(result: Result, values: dict[str, Any]) -> bool:
    """The file has one row for each region, with its total, whatever the columns' names and order."""
    path = Path(values["folder"]) / "regions.csv"
    rows = list(csv.reader(path.read_text("utf-8-sig").splitlines())) if path.is_file() else []
    cells = [{cell.strip().removesuffix(".00").removesuffix(".0") for cell in row} for row in rows]
    return all(
        [str(total) in row for row in cells if region in row] == [True] for region, total in values["totals"].items()
    )
