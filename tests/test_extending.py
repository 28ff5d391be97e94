"""The examples of docs/extending.md, each put as one file in a copy of the package."""

import json
import os
import re
import shutil
from pathlib import Path

import command
import pytest

import clew

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text("utf-8")
EXAMPLES = dict(re.findall(r"```python\n# (clew/\S+\.py)\n(.*?)```", PAGE, re.S))


@pytest.fixture
def run_with(server):
    """run_with(file, *words) runs a task with a clew that has that one file more."""

    def run(file, *words):
        shutil.copytree(Path(clew.__file__).parent, "copy/clew")
        Path("copy", file).write_text(EXAMPLES[file])
        command.set_up(server)
        words = ("run", "-c", "agent.toml", *words, "--json", "Greet.")
        return json.loads(command.clew(*words, env=os.environ | {"PYTHONPATH": "copy", "ACME_API_KEY": "k"}).stdout)

    return run


@pytest.mark.parametrize(("off", "problems"), [("[]", ["placeholders"]), ('["placeholders"]', [])])
def test_a_check(run_with, server, off, problems):
    server.play("Hello, TODO.")
    result = run_with("clew/checks/builtin/placeholders.py", "--set", f"checks.off={off}")
    assert [problem["check"] for problem in result["problems"]] == problems


def test_a_provider(run_with, server):
    words = ("--model", "acme:large", "--set", f"model.base_url={server.url}/v1")
    assert run_with("clew/models/providers/acme.py", *words)["answer"] == "Done."
    assert (server.requests[0]["model"], server.headers[0]["Authorization"]) == ("large", "Bearer k")
