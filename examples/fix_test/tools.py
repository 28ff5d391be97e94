"""Fixing a failing test: read, edit with approval, and a check that does not take the model's word for it."""

import subprocess
import sys
from pathlib import Path

from clew import ToolError, ToolResult, tool

PROJECT = Path(__file__).with_name("project")


def _file(name: str) -> Path:
    # The name is a key, never a path, so it cannot lead out of the project.
    files = {path.name: path for path in sorted(PROJECT.glob("*.py"))}
    if name not in files:
        raise ToolError("file_not_found", hint=f"The files are: {', '.join(files)}.")
    return files[name]


@tool
def run_tests() -> dict:
    """Run the project's tests."""
    # With no bytecode, as Python can miss an edit that keeps a file's size and second.
    done = subprocess.run([sys.executable, "-B", "-m", "unittest"], cwd=PROJECT, capture_output=True, text=True)
    return {"passed": done.returncode == 0, "output": done.stderr.replace(f"{PROJECT.resolve()}/", "")[-2000:]}


@tool(examples={"Show me shapes.py.": {"name": "shapes.py"}})
def read_file(name: str) -> str:
    """Read one file of the project."""
    return _file(name).read_text()


@tool(writes=True, approve=True)
def edit_file(name: str, old: str, new: str) -> str:
    """Replace one piece of text in a file. Tests cannot be edited.

    Args:
        old: The exact text to replace. It must stand in the file once.
    """
    text = read_file(name)
    if name.startswith("test"):
        raise ToolError("invalid_file", hint="Mend the code, not its test.")
    if (count := text.count(old)) != 1:
        raise ToolError("invalid_old_text", hint=f"It stands there {count} times. Copy a whole line from read_file.")
    _file(name).write_text(text.replace(old, new))
    return f"Edited {name}."


def check_tests_pass(draft: str, evidence: list[ToolResult]) -> str | None:
    tests = run_tests()
    return None if tests["passed"] else f"The tests still fail:\n{tests['output']}"
