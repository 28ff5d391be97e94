"""The tools of `tools.files`, which list, read, search and write the files of one folder."""

import contextlib
import itertools
import re
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from clew.config.texts import corrections
from clew.config.variables import MASK
from clew.errors import ConfigError, ToolError
from clew.plain import clean, shorten, to_json
from clew.tools.adapt import as_tool
from clew.tools.docs.passages import cut
from clew.tools.files.export import exported
from clew.tools.files.folder import Folder
from clew.tools.options import Options, tool
from clew.tools.scope import current_scope

PART = 6000
MAX_FILES = 10_000
MAX_MATCHES = 100
_WRITING = threading.Lock()
"""The items of a job, and workers, may edit one file at once, and each must see the edits before it."""


def file_tools(root: Path) -> list[Any]:
    """Create the file tools for a folder."""
    if not root.is_dir():
        raise ConfigError(f"The folder {root} does not exist. Make it, or change --files, or files under [tools].")
    folder = Folder(root)

    @tool(reads=True)
    def list_files(path: str = ".") -> list[dict[str, Any]]:
        """List the files in a folder, and in those below it."""
        if len(found := list(itertools.islice(folder.files(path), MAX_FILES + 1))) > MAX_FILES:
            raise ToolError(f"there are more than {MAX_FILES:,} files", "List one folder below it.")
        return [{"path": each, "bytes": folder.file(each).stat().st_size} for each in found]

    @tool(reads=True)
    def read_file(path: str, part: int = 1) -> str | dict[str, Any]:
        """Read a text file. A long one comes in parts."""
        parts = cut(_readable(folder.text(path)[0]), PART)
        if not 1 <= part <= len(parts):
            raise ToolError("part not found", f"Give a part from 1 to {len(parts)}.")
        return parts[0] if len(parts) == 1 else {"part": part, "parts": len(parts), "text": parts[part - 1]}

    @tool(reads=True)
    def search_files(text: str) -> list[dict[str, Any]]:
        """Find the lines of all files that hold a text, in any case."""
        if len(found := list(itertools.islice(_matches(folder, text.lower()), MAX_MATCHES + 1))) > MAX_MATCHES:
            return [*found[:MAX_MATCHES], {"more": "There are further matches. Search for a longer text."}]
        return found

    def write_file(path: str, content: str) -> str:
        """Write a whole text file, new or not."""
        return f"Wrote {path}.{_replace(folder, path, content.encode())}"

    @tool(writes=True)
    def edit_file(path: str, old: str, new: str) -> str:
        """Replace one piece of text in a file. It must stand there exactly once."""
        with _WRITING:
            folder.write(path, _edited(folder, path, old, new))
        return f"Edited {path}."

    def export(result: str, path: str) -> str:
        """Write a whole earlier result (r1, r2, ...) to a .csv, .json, .md or .xlsx file."""
        scope = current_scope.get()
        value = scope.value(result.strip("{} "))
        if any(each.outcome and each.outcome.masked for each in scope.evidence.calls) and MASK in to_json(value):
            raise ToolError(*corrections.MASKED_EXPORT)
        data, count = exported(value, Path(path).suffix.lower())
        return f"Wrote {count} rows to {path}.{_replace(folder, path, data)}"

    replacing = Options(writes=True, replaces="path")
    write, deliver = (replace(as_tool(each), options=replacing) for each in (write_file, export))
    return [list_files, read_file, search_files, write, edit_file, deliver]


def _replace(folder: Folder, path: str, data: bytes) -> str:
    """Write a whole file. If the run's record lacks what it held, keep a copy first, and return a note of that."""
    with _WRITING:
        note = ""
        if (file := folder.place(path)).is_file() and file.stat().st_size and not _is_on_record(folder, path):
            note = f" What it held is kept in {folder.keep_copy(path)}."
        folder.write(path, data)
    return note


def _is_on_record(folder: Folder, path: str) -> bool:
    try:
        text = _readable(folder.text(path)[0])
    except ToolError:
        return False
    calls = current_scope.get().evidence.calls
    return any(text in (each.outcome and each.outcome.value, each.call.arguments.get("content")) for each in calls)


def _edited(folder: Folder, path: str, old: str, new: str) -> bytes:
    text, encoding = folder.text(path)
    # The model is shown every line ending as a newline.
    pattern = r"(?:\r\n|\r|\n)".join(map(re.escape, _readable(old).split("\n")))
    if len(found := list(re.finditer(pattern, text)) if old else []) != 1:
        raise ToolError(f"invalid old: it stands there {len(found)} times", "Copy whole lines from read_file.")
    ending = re.search(r"\r\n|\r|\n", found[0][0] + text)
    edited = (
        text[: found[0].start()] + _readable(new).replace("\n", ending[0] if ending else "\n") + text[found[0].end() :]
    )
    try:
        return edited.encode(encoding, "surrogateescape")
    except UnicodeEncodeError:
        raise ToolError(f"invalid new: {path} is in {encoding}, which lacks some of its characters") from None


def _readable(text: str) -> str:
    return clean(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _matches(folder: Folder, wanted: str) -> Iterator[dict[str, Any]]:
    for path in folder.files("."):
        with contextlib.suppress(ToolError, OSError):  # what is not text has no lines
            for number, line in enumerate(_readable(folder.text(path)[0]).split("\n"), 1):
                if (at := line.lower().find(wanted)) >= 0:
                    yield {"path": path, "line": number, "text": shorten(line[max(0, at - 100) :], 240)}
