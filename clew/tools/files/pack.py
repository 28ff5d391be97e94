"""The tools of `tools.files`, which list, read, search and write the files of one folder."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from os.path import relpath
from pathlib import Path
from typing import Annotated, Any

import regex as patterns  # unlike `re`, it can give up on a pattern that takes for ever
from pathspec import GitIgnoreSpec
from pydantic import Field

from clew.config.texts import corrections
from clew.config.variables import MASK
from clew.errors import ConfigError, ToolError
from clew.plain import shorten, to_json
from clew.tools.adapt import as_tool
from clew.tools.contract import Tool
from clew.tools.files.changes import Changes
from clew.tools.files.content import Content, digest_of, unified_diff
from clew.tools.files.export import exported
from clew.tools.files.folder import Folder
from clew.tools.options import Options, tool
from clew.tools.scope import Detailed, current_scope

MAX_FILES = 10_000
MAX_MATCHES = 100
_PATTERN_SECONDS = 5
_WRITING = threading.Lock()
"""The items of a job, and workers, may edit one file at once, and each must see the edits before it."""

Positive = Annotated[int, Field(ge=1)]


def file_tools(root: Path, approve: bool) -> list[Any]:
    """Create the file tools for a folder. With `approve`, each write waits for a person."""
    if not root.is_dir():
        raise ConfigError(f"The folder {root} does not exist. Make it, or change --files, or files under [tools].")
    folder = Folder(root)

    @tool(reads=True)
    def list_files(path: str = ".", glob: str = "") -> list[dict[str, Any]]:
        """List the files in a folder and below it, or those that match a glob such as *.py."""
        matches, start = GitIgnoreSpec.from_lines([glob or "*"]).match_file, folder.place(path)
        wanted = (f for f in folder.files(path) if matches(f) or matches(relpath(root.resolve() / f, start)))
        if len(found := list(itertools.islice(wanted, MAX_FILES + 1))) > MAX_FILES:
            raise ToolError(f"there are more than {MAX_FILES:,} files", "List one folder below it.")
        return [{"path": each, "bytes": folder.file(each).stat().st_size} for each in found]

    @tool(reads=True)
    def read_file(path: str, start: Positive = 1, lines: Positive = 2000) -> Detailed:
        """Read a text file, or some of its lines."""
        content = folder.content(path)
        every = patterns.findall(r"[^\n]*\n|[^\n]+", content.text)
        if start > max(1, len(every)):
            raise ToolError(f"invalid start: {path} has {len(every)} lines")
        seen = {str(folder.place(path)): digest_of(content.data)}
        return Detailed("".join(every[start - 1 : start - 1 + lines]), lines=(start, len(every)), seen=seen)

    @tool(reads=True)
    def search_files(text: str, path: str = ".", regex: bool = False) -> Detailed:
        """Find the lines that hold a text, in any case, or that match a regular expression."""
        try:
            pattern = patterns.compile(text) if regex else patterns.compile(patterns.escape(text), patterns.I)
            found = list(itertools.islice(_matches(folder, path, pattern), MAX_MATCHES + 1))
        except (patterns.error, TimeoutError) as error:
            raise ToolError(f"invalid pattern: {error}", "Write a simpler one, or set regex to false.") from None
        return Detailed(found[:MAX_MATCHES], hint=corrections.MORE_MATCHES * (len(found) > MAX_MATCHES))

    def write_file(path: str, content: str) -> bytes:
        """Write a whole text file, new or not."""
        return Content(_bytes_in(folder, path) or b"").rewritten(content)

    def edit_file(path: str, old: str, new: str) -> bytes:
        """Replace one piece of text in a file. It must stand there exactly once."""
        return folder.content(path).edited(old, new)

    def export(result: str, path: str) -> bytes:
        """Write a whole earlier result (r1, r2, ...) to a .csv, .json, .md or .xlsx file."""
        scope = current_scope.get()
        value = scope.value(result.strip("{} "))
        if any(each.outcome and each.outcome.masked for each in scope.evidence.calls) and MASK in to_json(value):
            raise ToolError(*corrections.MASKED_EXPORT)
        return exported(value, Path(path).suffix.lower())

    writers = (_writer(folder, each, approve, each is not edit_file) for each in (write_file, edit_file, export))
    return [list_files, read_file, search_files, *writers]


def _writer(folder: Folder, new_content: Callable[..., bytes], approve: bool, is_whole: bool) -> Tool:
    """Make a tool of a function that works out a file's new content. `is_whole` says that it keeps none of the old."""
    made = as_tool(new_content)

    def preview(arguments: dict[str, Any]) -> str:
        return unified_diff(arguments["path"], _bytes_in(folder, arguments["path"]), new_content(**arguments))

    def write(arguments: dict[str, Any], key: str) -> Detailed:
        path, scope = arguments["path"], current_scope.get()
        with _WRITING:
            file, before = str(folder.place(path)), _bytes_in(folder, path)
            known = (each.outcome.seen.get(file) for each in reversed(scope.evidence.calls) if each.outcome)
            is_stale = before is not None and next(filter(None, known), None) not in (None, digest_of(before))
            if is_stale and is_whole:  # an edit keeps what others wrote
                raise ToolError(f"{path} has changed since you read it", "Read it again, and keep what is new.")
            assert scope.changes
            folder.write(path, data := new_content(**arguments), Changes(scope.changes))
        seen = {} if is_stale else {file: digest_of(data)}
        return Detailed(f"{'Wrote' if is_whole else 'Edited'} {path}.", seen=seen)

    options = Options(writes=True, approve=approve, replaces="path" * is_whole, preview=preview)
    return replace(made, invoke=write, options=options)


def _bytes_in(folder: Folder, path: str) -> bytes | None:
    return file.read_bytes() if (file := folder.place(path)).is_file() else None


def _matches(folder: Folder, start: str, pattern: Any) -> Iterator[dict[str, Any]]:
    for path in folder.files(start):
        text = ""
        with contextlib.suppress(ToolError, OSError):  # what is not text has no lines
            text = folder.content(path).text
        for number, line in enumerate(text.split("\n"), 1):
            if found := pattern.search(line, timeout=_PATTERN_SECONDS):
                yield {"path": path, "line": number, "text": shorten(line[max(0, found.start() - 100) :], 240)}
