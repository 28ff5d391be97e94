"""40 records, each of which needs a call."""

import json
import shutil
from pathlib import Path
from random import Random
from typing import Any

TOWNS = ["Aldmoor", "Brenwick", "Corrin", "Dunhollow", "Eastmere"]


def generate(folder: Path, random: Random) -> dict[str, Any]:
    """Write the parcels and their tools, and return their total weight."""
    weights = {f"P-{number}": random.randint(2, 48) for number in random.sample(range(1000, 10_000), 40)}
    parcels = {id: {"weight_kg": weight, "destination": random.choice(TOWNS)} for id, weight in weights.items()}
    (folder / "parcels.json").write_text(json.dumps(parcels), "utf-8")
    shutil.copy(Path(__file__).with_name("depot.py"), folder)
    return {"total": sum(weights.values())}
