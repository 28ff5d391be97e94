"""A check that the tests pass because the code was mended."""

from pathlib import Path

from clew import ToolResult


def check_tests_unchanged(draft: str, evidence: list[ToolResult]) -> str | None:
    written = (each.arguments["path"] for each in evidence if each.tool in ("write_file", "edit_file") and each.value)
    is_changed = any(Path(path).name.startswith("test") for path in written)
    return "A test was changed. Mend the code, not its test." if is_changed else None
