"""A suite through clew and through langchain's create_agent, with the same model, tools and limits.

    python benchmarks/versus.py everyday --model ollama:qwen3:8b --out everyday.jsonl

Each run is a line of the --out file. Runs that it already holds are not made again.
"""

import argparse
import asyncio
import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from clew import Agent, Config, Result, ToolError
from clew.config import load
from clew.evals import statistics
from clew.evals.batch import Graded
from clew.evals.suite import Suite, load_suite
from clew.evidence.index import Evidence
from clew.plain import to_text
from clew.result import Usage
from clew.tools.contract import Tool
from clew.tools.execute import result_of
from clew.tools.load import Toolset, load_toolset
from clew.tools.scope import Detailed, ToolScope, current_scope


async def through_clew(task: str, config: Config) -> Result:
    return await Agent(config).arun(task)


async def through_create_agent(task: str, config: Config) -> Result:
    async with AsyncExitStack() as stack:
        tools = (await load_toolset(config, Toolset([], []), stack, lambda notice: None)).tools
        changes = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        current_scope.set(ToolScope(Evidence(task), folder=config.tools.files, changes=changes))  # for the file tools
        return await create_agent_with(tools, task, config)


async def create_agent_with(tools: list[Tool], task: str, config: Config) -> Result:
    from langchain.agents import create_agent
    from langchain.chat_models import init_chat_model
    from langgraph.errors import GraphRecursionError

    model, limits = config.model, config.limits
    options: dict[str, Any] = {"base_url": model.base_url, "temperature": model.temperature}
    options["num_predict" if model.provider == "ollama" else "max_tokens"] = limits.reply_tokens
    if model.api_key or (model.provider == "openai" and model.base_url):
        options["api_key"] = model.api_key or "unused"
    chat = init_chat_model(model.name, **{name: value for name, value in options.items() if value is not None})
    result = Result(run_id="create_agent", status="answered")
    agent = create_agent(chat, list(map(as_langchain_tool, tools)), system_prompt=config.instructions or None)
    try:
        async for update in agent.astream({"messages": [("user", task)]}, {"recursion_limit": 2 * limits.steps}):
            for reply in update.get("model", {}).get("messages", []):
                result.answer = reply.text
                add_usage(result.usage, reply)
    except GraphRecursionError:
        result.status = "stopped"
    except Exception as error:  # such as a conversation that outgrew the window
        result.status, result.answer = "failed", str(error)
    return result


def as_langchain_tool(tool: Tool) -> Any:
    """Its errors go to the model, where create_agent would by default let them end the run."""
    from langchain_core.tools import StructuredTool

    async def run(**arguments: Any) -> str:
        try:
            result = await result_of(tool, arguments, "")
            return to_text(result.value if isinstance(result, Detailed) else result)
        except ToolError as error:
            return f"Error: {error.error}. {error.hint}"
        except Exception as error:
            return f"Error: {error}"

    return StructuredTool(name=tool.name, description=tool.description, args_schema=tool.parameters, coroutine=run)


def add_usage(usage: Usage, reply: Any) -> None:
    usage.steps += 1
    usage.tool_calls += len(reply.tool_calls)
    usage.input_tokens += reply.usage_metadata["input_tokens"]
    usage.output_tokens += reply.usage_metadata["output_tokens"]


HARNESSES = {"create_agent": through_create_agent, "clew": through_clew}


async def graded(harness: str, suite: Suite, task: str, seed: int, settings: load.Settings) -> Graded:
    with suite.case(task, seed) as case:
        began = time.monotonic()
        config = load.load(load.merge(case.settings, settings, {} if harness in HARNESSES else {"topology": harness}))
        result = await HARNESSES.get(harness, through_clew)(case.task, config)
        result.usage.seconds = round(time.monotonic() - began, 1)
        grade = case.grade(result)
    ended = result.model_dump(include={"run_id", "status", "answer", "usage"})
    return Graded(task=task, seed=seed, question=case.task, key=case.key, fits_key=grade.right, why=grade.why, **ended)


def row(harness: str, runs: list[Graded]) -> str:
    """The intervals are 95%, and clustered by task."""

    def sample(value: Callable[[Graded], float]) -> statistics.Sample:
        by_task = defaultdict(list)
        for run in runs:
            by_task[run.task].append(value(run))
        return list(by_task.values())

    def share(outcome: str) -> str:
        rate = statistics.rate(sample(lambda run: run.outcome == outcome))
        low, high = rate.similar_tasks or rate.these_tasks
        return f"{sum(run.outcome == outcome for run in runs)} ({rate.value:.0%}; {low:.0%} to {high:.0%})"

    each = statistics.per_right(sample(lambda run: run.usage.tokens), sample(lambda run: run.outcome == "right"))
    tokens = "{:,.0f} ({:,.0f} to {:,.0f})".format(each.value, *each.similar_tasks or each.these_tasks) if each else ""
    return f"| {harness} | {len(runs)} | {share('right')} | {share('silently_wrong')} | {tokens} |"


async def compare(args: argparse.Namespace, store: Path) -> None:
    suite = load_suite(args.suite)
    settings = load.merge({"model": args.model, "store": str(store)}, load.from_pairs(args.set))
    tasks = [task.id for task in suite.tasks if args.split in (None, task.split) and task.id in (args.task or task.id)]
    lines = map(json.loads, args.out.read_text("utf-8").splitlines()) if args.out.exists() else ()
    runs = {(line["harness"], line["task"], line["seed"]): Graded.model_validate(line) for line in lines}
    wanted = {
        harness: [(harness, task, seed) for seed in range(1, args.repeats + 1) for task in tasks]
        for harness in args.only or HARNESSES
    }
    for harness, task, seed in (key for keys in wanted.values() for key in keys if key not in runs):
        runs[harness, task, seed] = run = await graded(harness, suite, task, seed, settings)
        with args.out.open("a", encoding="utf-8") as out:
            print(json.dumps({"harness": harness, **run.model_dump(mode="json")}), file=out)
    print("| | Runs | Right | Silently wrong | Tokens for each right answer |\n|---|---|---|---|---|")
    for harness, keys in wanted.items():
        print(row(harness, [runs[key] for key in keys]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", help="a suite's file, or the name of a bundled one")
    parser.add_argument("--model", required=True, help="any that both can reach, such as openai:NAME or ollama:NAME")
    parser.add_argument("--out", required=True, type=Path, help="the file of the runs")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="any of clew's settings")
    parser.add_argument("--split", choices=("tuning", "holdout"))
    parser.add_argument("--task", action="append", help="only this task; can be repeated")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--only", action="append", help="create_agent, clew, or a topology; can be repeated")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(compare(parser.parse_args(), Path(folder) / "runs.db"))


if __name__ == "__main__":
    main()
