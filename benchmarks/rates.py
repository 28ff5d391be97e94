"""The checks' miss and false-alarm rates, on drafts that they were not tuned on: `python benchmarks/rates.py`.

A model wrote and labelled holdout.json from the checks' specification, without seeing the code. This prints only
totals. Once a fault is mended from its cases, they belong in the tests, and the figure needs a fresh file.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

from clew import Agent
from clew.testing import ScriptedModel, call


def is_flagged(world: dict[str, Any], draft: str, store: Path) -> bool:
    def look_up(name: str) -> object:
        """What is on record under one name."""
        return world["results"][name]

    model = ScriptedModel([call("look_up", name=name) for name in world["results"]], draft)
    return Agent({"store": store}, model=model, tools=[look_up]).run(world["task"]).status == "flagged"


def main() -> None:
    worlds = json.loads((Path(__file__).parent / "holdout.json").read_text("utf-8")).values()
    with tempfile.TemporaryDirectory() as folder:
        for kind, fault in (("pass", "right drafts flagged"), ("flag", "wrong drafts passed")):
            drafts = [(world, draft) for world in worlds for draft in world[kind].values()]
            faults = sum(is_flagged(*each, Path(folder) / "runs.db") != (kind == "flag") for each in drafts)
            print(f"{fault}: {faults} of {len(drafts)} ({faults / len(drafts):.1%})")


if __name__ == "__main__":
    main()
