"""WorkBench's office tasks through clew's topologies and create_agent, beside doing nothing.

    python benchmarks/office.py FOLDER --model ollama:qwen3:8b --out office.jsonl --only create_agent --only loop

FOLDER holds WorkBench's data (Styles et al., 2024), and a module `office.py` with its tools and its grader. Only the
final state of the databases counts. Each run is a line of the --out file, and runs that it holds are not made again.
"""

import argparse
import asyncio
import json
import random
import tempfile
from collections import defaultdict
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from versus import create_agent_with

from clew import Agent, Result, tool
from clew.config import load
from clew.evals import statistics
from clew.tools.adapt import as_tool
from clew.tools.load import module_at


def sample(office: Any, count: int, skip: int) -> list[Any]:
    """Draw tasks of one domain, a template at a time. Those of a domain stay together, for the server's cache."""
    by_template, shuffler = defaultdict(list), random.Random(1)
    for task in (each for each in office.tasks() if len(each.domains) == 1):
        by_template[task.template].append(task)
    groups = [
        shuffler.sample(tasks, len(tasks)) for tasks in shuffler.sample([*by_template.values()], len(by_template))
    ]
    drawn = [*filter(None, chain(*zip_longest(*groups)))][skip : skip + count]
    return sorted(drawn, key=lambda task: task.domains)


async def run(office: Any, harness: str, task: Any, settings: load.Settings) -> dict[str, Any]:
    world = office.Office()
    tools = [tool(**{"writes" if f.__name__ in office.WRITES else "reads": True})(f) for f in world.tools(task.domains)]
    settings = load.merge(settings, {"instructions": office.INSTRUCTIONS})
    if harness == "nothing":
        result = Result(run_id="", status="answered")
    elif harness == "create_agent":
        result = await create_agent_with([*map(as_tool, tools)], task.text, load.load(settings))
    else:
        result = await Agent(settings | {"topology": harness}, tools=tools).arun(task.text)
    verdict = office.grade(task, world, finished=result.status in ("answered", "flagged"), any_order=True)
    ended = result.model_dump(include={"run_id", "status", "answer"}) | {"tokens": result.usage.tokens}
    return {"harness": harness, "task": task.id, "template": task.template, "verdict": verdict, **ended}


def row(harness: str, runs: list[dict[str, Any]]) -> str:
    """The intervals are 95%, and clustered by template."""

    def share(verdict: str) -> str:
        by_template = defaultdict(list)
        for each in runs:
            by_template[each["template"]].append(each["verdict"] == verdict)
        rate = statistics.rate(list(by_template.values()))
        low, high = rate.similar_tasks or rate.these_tasks
        return f"{sum(each['verdict'] == verdict for each in runs)} ({low:.0%} to {high:.0%})"

    tokens = sum(each["tokens"] for each in runs) / len(runs)
    return f"| {harness} | {len(runs)} | {share('right')} | {share('harmful')} | {tokens:,.0f} |"


async def compare(args: argparse.Namespace, store: Path) -> None:
    office = module_at(args.folder.resolve() / "office.py")
    settings = load.merge({"model": args.model, "store": str(store)}, load.from_pairs(args.set))
    tasks, harnesses = sample(office, args.tasks, args.skip), ["nothing", *(args.only or ["create_agent", "loop"])]
    lines = map(json.loads, args.out.read_text("utf-8").splitlines()) if args.out.exists() else ()
    runs = {(line["harness"], line["task"]): line for line in lines}
    for harness, task in ((each, task) for each in harnesses for task in tasks if (each, task.id) not in runs):
        runs[harness, task.id] = await run(office, harness, task, settings)
        with args.out.open("a", encoding="utf-8") as out:
            print(json.dumps(runs[harness, task.id]), file=out)
    print("| | Tasks | Right | Harmful | Tokens a task |\n|---|---|---|---|---|")
    for harness in harnesses:
        print(row(harness, [runs[harness, task.id] for task in tasks]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", required=True, help="any that both can reach, such as openai:NAME or ollama:NAME")
    parser.add_argument("--out", required=True, type=Path, help="the file of the runs")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="any of clew's settings")
    parser.add_argument("--only", action="append", help="create_agent, or a topology; can be repeated")
    parser.add_argument("--tasks", type=int, default=60, help="how many to draw")
    parser.add_argument("--skip", type=int, default=0, help="leave out the first so many, to tune on other tasks")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(compare(parser.parse_args(), Path(folder) / "runs.db"))


if __name__ == "__main__":
    main()
