"""A check that does not take the model's word for it that the tests pass."""

import subprocess
import sys
from pathlib import Path

from clew import ToolResult

PROJECT = Path(__file__).with_name("project")


def check_tests_pass(draft: str, evidence: list[ToolResult]) -> str | None:
    written = (each.arguments["path"] for each in evidence if each.tool in ("write_file", "edit_file") and each.value)
    if any(Path(path).name.startswith("test") for path in written):
        return "A test was changed. Mend the code, not its test."
    # With no bytecode, as Python can miss an edit that keeps a file's size and second.
    done = subprocess.run([sys.executable, "-B", "-m", "unittest"], cwd=PROJECT, capture_output=True, text=True)
    return f"The tests still fail:\n{done.stderr[-2000:]}" if done.returncode else None
