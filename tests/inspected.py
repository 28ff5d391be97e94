"""A task, and a model that can do it under every topology: for the tests that inspect runs."""

import asyncio
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from clew import ToolError, tool
from clew.testing import call

STOCK = {"A-100": 1240, "B-200": 75}
TASK = "How many A-100 and B-200 are in stock?"
ANSWER = "A-100 has 1,240 units. B-200 has 75 units."
PARTS = [f"Count {sku}." for sku in STOCK]


@tool(reads=True)
async def get_stock(sku: str) -> dict:
    """Units in stock."""
    await asyncio.sleep(0.05)
    if sku not in STOCK:
        raise ToolError("sku_not_found", hint="Try A-100.")
    return {"sku": sku, "units": STOCK[sku]}


def both():
    return [call("get_stock", sku=sku) for sku in STOCK]


def worker(request):
    """Replies by what it is asked, as workers come in any order."""
    asked = [sku for sku in STOCK if f"Count {sku}." in request.text]
    if len(asked) > 1:
        return ANSWER
    has_looked = any(message.type == "tool" for message in request.messages)
    return f"{asked[0]} has {STOCK[asked[0]]:,} units." if has_looked else call("get_stock", sku=asked[0])


def script(topology):
    steps = [{"goal": "Look", "tool": "get_stock", "arguments": {"sku": sku}} for sku in STOCK]
    return {
        "loop": [both(), ANSWER],
        "plan": [json.dumps({"steps": steps}), ANSWER],
        "reflect": [both(), ANSWER, json.dumps({"verdict": "pass", "problems": []})],
        "orchestrate": [json.dumps({"parts": PARTS}), worker],
    }[topology]


def program(*names, required_by="CI"):
    """The path of a program that the test needs. Without it the test is skipped, unless that variable is set."""
    folders = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    if found := next(filter(None, (shutil.which(name, path=folders) for name in names)), None):
        return found
    return (pytest.fail if os.getenv(required_by) else pytest.skip)(f"{names[0]} is not installed")
