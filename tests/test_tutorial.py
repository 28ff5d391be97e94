"""docs/tutorial.md from top to bottom, as its reader would follow it, with a scripted model."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import command
import pytest
from collector import Collector
from markdown_it import MarkdownIt
from server import Say, calls

PAGE = MarkdownIt().parse((Path(__file__).parents[1] / "docs/tutorial.md").read_text("utf-8"))
BLOCKS = [token for token in PAGE if token.type == "fence" and token.info != "text"]
LOOK_UP = [calls("get_stock", item_id="A-101"), "There are 42 units."]
PLAN = [{"goal": "look", "tool": "get_stock", "arguments": {"item_id": id}} for id in ("A-101", "A-102")]
REPLIES = [
    *LOOK_UP,
    *[calls("reorder", item_id="A-101", units=50), "It is ordered."],
    *[Say(calls=[("count_shelf", {"shelf": shelf}) for shelf in "AB"]), "Shelf A has 7 boxes, and shelf B has 12."],
    *[json.dumps({"steps": PLAN}), "There are 121 units in total."],
    *[calls("list_items"), calls("for_each", items="r1", tool="get_stock"), "The total is 9,920 units."],
    *[calls("reorder", item_id="A-102", units=20), "It is ordered."],
    *LOOK_UP,
]


def follow(line):
    match shlex.split(line):
        case ["pip", "install", _]:
            pass
        case ["export", *pairs]:
            os.environ.update(pair.split("=") for pair in pairs)
        case ["python", script]:
            subprocess.run([sys.executable, script], input="y\n", text=True, check=True)
        case ["clew", "run", *words] if "count" in words:
            process = command.start("run", *words)
            command.wait_until(lambda: command.stored('"boxes":7'), process)
            process.kill()
            process.communicate()
        case ["clew", *words]:
            assert command.clew(*words).returncode == (5 if words[0] == "run" and "order" in words else 0), line
        case _:
            raise AssertionError(f"{line} is not known")


@pytest.mark.slow
def test_the_tutorial_works_from_top_to_bottom(server):
    server.play(*REPLIES)
    with Collector() as collector:
        os.environ.update(CLEW_MODEL="openai:m", OPENAI_BASE_URL=f"{server.url}/v1", LANGSMITH_ENDPOINT=collector.url)
        for block in BLOCKS:
            if block.info == "sh":
                for line in block.content.splitlines():
                    follow(line)
            else:
                with Path(re.match(r"# ([\w.]+)", block.content)[1]).open("a", encoding="utf-8") as file:
                    file.write(block.content)
        assert [root["name"] for root in collector.roots] == ["clew"]
    assert [run["status"] for run in command.result_of("runs")] == ["answered"] * 7
    assert (Path("orders.txt").read_text(), len(server.requests)) == ("A-101 50\nA-102 20\n", len(REPLIES))
    assert command.result_of("resume", "count")["usage"]["tool_calls"] == 2
