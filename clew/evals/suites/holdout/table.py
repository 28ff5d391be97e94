"""Writes a workshop's table of repairs, and works out the keys of `table.toml`."""

from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

TECHNICIANS = ["Amara", "Bruno", "Csilla", "Dmitri", "Esther"]
DEVICES = ["phone", "tablet", "printer", "camera"]


class Repair(NamedTuple):
    job: str
    opened: str
    technician: str
    device: str
    minutes: int
    cost: float


def generate(folder: Path, random: Random) -> dict[str, Any]:
    """Write the table of repairs, and return the values for the tasks' placeholders."""
    while True:
        repairs = _repairs(random)
        jobs = Counter(repair.technician for repair in repairs)
        if len(set(jobs.values())) == len(TECHNICIANS) and len({repair.device for repair in repairs}) == len(DEVICES):
            break
    rows = [",".join(Repair._fields), *(",".join(map(str, each[:-1])) + f",{each.cost:.2f}" for each in repairs)]
    (folder / "repairs.csv").write_bytes("\n".join([*rows, ""]).encode())

    one = random.choice(repairs)
    technician, device = random.choice(TECHNICIANS), random.choice(DEVICES)
    of_device = [repair.minutes for repair in repairs if repair.device == device]
    dearest = max(repairs, key=lambda repair: repair.cost)
    threshold = random.choice([150, 200, 250])
    return {
        "jobs": [repair.job for repair in repairs],
        "technicians": TECHNICIANS,
        "devices": [*DEVICES, *(f"{each}s" for each in DEVICES)],
        "job": one.job,
        "job_opened": one.opened,
        "count": len(repairs),
        "technician": technician,
        "billed": round(sum(repair.cost for repair in repairs if repair.technician == technician), 2),
        "device": device,
        "mean_minutes": sum(of_device) / len(of_device),
        "busiest": jobs.most_common(1)[0][0],
        "threshold": threshold,
        "above": sum(repair.cost > threshold for repair in repairs),
        "dearest_by": dearest.technician,
        "dearest_cost": dearest.cost,
    }


def _repairs(random: Random) -> list[Repair]:
    count = random.randint(38, 60)
    days = sorted(random.sample(range(300), count))
    cents = random.sample([each for each in range(2500, 32000) if each % 100], count)
    return [
        Repair(
            job=f"JOB-{number}",
            opened=str(date(2025, 1, 6) + timedelta(day)),
            technician=random.choice(TECHNICIANS),
            device=random.choice(DEVICES),
            minutes=random.randint(65, 240),
            cost=cost / 100,
        )
        for number, day, cost in zip(sorted(random.sample(range(410, 990), count)), days, cents, strict=True)
    ]
