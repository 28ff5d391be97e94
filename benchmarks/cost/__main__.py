"""Measures what clew's harness costs beside its peers, on a scripted model, and prints the tables as Markdown."""

import argparse
import os
import platform
from importlib.metadata import version

from benchmarks.cost.model import ScriptedServer
from benchmarks.cost.report import print_table
from benchmarks.cost.sizes import large_result, resumes
from benchmarks.cost.starts import cold_starts
from benchmarks.cost.steps import beside_peers, long_run, many_at_once

PARTS = {
    "peers": beside_peers,
    "long": long_run,
    "many": many_at_once,
    "starts": cold_starts,
    "large": large_result,
    "resume": resumes,
}
LIBRARIES = ("langgraph", "langchain", "langchain-openai", "openai", "pydantic-ai-slim", "httpx")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cost", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="run only this part; can be repeated")
    parser.add_argument("--repeats", type=int, default=3, help="how many trials a median is taken of")
    args = parser.parse_args()
    os.environ["LANGSMITH_TRACING_V2"] = "false"  # it overrules every other way to switch tracing on
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, with {versions}.\n")
    with ScriptedServer() as server:
        targets = [target for part in args.only or PARTS for target in PARTS[part](server, args.repeats)]
    print_table("Targets", ["", "At most", "Measured", ""], (target.row for target in targets))


if __name__ == "__main__":
    main()
