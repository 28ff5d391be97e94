"""The checks' false alarms and catches on model-labelled drafts: `python benchmarks/rates.py`.

It prints only totals. A file from whose cases a fault is mended is tuned on, and a blind figure then needs a fresh one.
"""

import json
import tempfile
from collections import Counter
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

from clew import Agent, ToolError, tool
from clew.testing import ScriptedModel, call

HERE = Path(__file__).parent
TYPES = {"string": str, "integer": int, "number": float, "array": list}
World = dict[str, Any]


def recorded(world: World, name: str) -> Any:
    """A tool that gives what the world has on record for its arguments."""
    spec, made = world["tools"][name], [each for turn in world["turns"] for each in turn if each["name"] == name]

    def function(**arguments: Any) -> Any:
        found = next(each for each in made if each["arguments"] == arguments)
        if "error" in found:
            raise ToolError(found["error"])
        return found["result"]

    function.__name__, function.__doc__ = name, spec["description"]
    function.__annotations__ = {key: TYPES[kind] for key, kind in spec["parameters"].items()}
    function.__signature__ = Signature([Parameter(key, Parameter.KEYWORD_ONLY) for key in spec["parameters"]])
    return tool(writes=spec["writes"])(function)


def objections(world: World, draft: str, store: Path) -> tuple[int, int]:
    """Count the problems of the draft itself, and its unverified figures. A failed write is neither."""
    found = []
    model = ScriptedModel(*([call(c["name"], **c["arguments"]) for c in turn] for turn in world["turns"]), draft)
    config = {"store": store, "checks": {"mode": "report", "off": ["ids"]}, "aids": {"off": ["expansion"]}}
    tools = [recorded(world, name) for name in world["tools"]]
    agent = Agent(config, model=model, tools=tools, on_event=lambda event: found.extend(getattr(event, "problems", ())))
    unverified = agent.run(world["task"]).unverified
    return len(found), len(unverified)


def everyday(path: Path, store: Path) -> None:
    """A wrong draft is a right one with an error edited in. It is caught if it draws more objections than that."""
    right, wrong, listed = [], [], 0
    for world in map(json.loads, path.read_text("utf-8").splitlines()):
        twins = {style: objections(world, draft, store) for style, draft in world["right"].items()}
        right += twins.values()
        for case in world["wrong"]:
            draft = world["right"][case["of"]]
            for old, new in case["edits"]:
                draft = draft.replace(old, new)
            (problems, unverified), twin = objections(world, draft, store), twins[case["of"]]
            wrong.append((case["kind"], problems > twin[0]))
            listed += problems <= twin[0] and unverified > twin[1]
    caught, kinds = Counter(kind for kind, is_caught in wrong if is_caught), Counter(kind for kind, _ in wrong)
    stopped = f"{sum(bool(problems) for problems, _ in right)} of {len(right)} right ones stopped"
    print(f"{path.stem}: {stopped}, {caught.total()} of {len(wrong)} caught, {listed} more listed as unverified")
    print(f"  {sum(bool(unverified) for _, unverified in right)} right ones have an unverified figure")
    print("  " + ", ".join(f"{kind} {caught[kind]}/{count}" for kind, count in sorted(kinds.items())))


def short(path: Path, store: Path) -> None:
    stopped: dict[str, list[bool]] = {"pass": [], "flag": []}
    for world in json.loads(path.read_text("utf-8")).values():
        world["tools"] = {"look_up": {"description": "One record.", "parameters": {"name": "string"}, "writes": False}}
        results = world["results"].items()
        world["turns"] = [
            [{"name": "look_up", "arguments": {"name": name}, "result": value} for name, value in results]
        ]
        for kind, outcomes in stopped.items():
            outcomes += (bool(objections(world, draft, store)[0]) for draft in world[kind].values())
    right, wrong = stopped.values()
    print(f"{path.stem}: {sum(right)} of {len(right)} right ones stopped, {sum(wrong)} of {len(wrong)} caught")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        short(HERE / "drafts/short.json", Path(folder) / "runs.db")
        for path in sorted(HERE.glob("drafts/*.jsonl")):
            everyday(path, Path(folder) / "runs.db")


if __name__ == "__main__":
    main()
