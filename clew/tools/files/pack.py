"""The tools that a model gets for a folder of its own."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from clew.errors import ConfigError, ToolError
from clew.plain import clean, shorten
from clew.tools.docs.passages import cut
from clew.tools.files.export import exported
from clew.tools.files.folder import Folder
from clew.tools.options import tool
from clew.tools.workbench import workbench

PART = 6000
MAX_FILES = 10_000
MAX_MATCHES = 100


def file_tools(root: Path) -> list[Callable[..., Any]]:
    if not root.is_dir():
        raise ConfigError(f"The folder {root} does not exist. Make it, or change --files, or files under [tools].")
    folder = Folder(root)

    def list_files(path: str = ".") -> list[dict[str, Any]]:
        """List the files in a folder, and in those below it."""
        if len(found := list(itertools.islice(folder.files(path), MAX_FILES + 1))) > MAX_FILES:
            raise ToolError(f"there are more than {MAX_FILES:,} files", "List one folder below it.")
        return [{"path": each, "bytes": folder.file(each).stat().st_size} for each in found]

    def read_file(path: str, part: int = 1) -> str | dict[str, Any]:
        """Read a text file. A long one comes in parts."""
        parts = cut(_readable(folder.text(path)[0]), PART)
        if not 1 <= part <= len(parts):
            raise ToolError("part not found", f"Give a part from 1 to {len(parts)}.")
        return parts[0] if len(parts) == 1 else {"part": part, "parts": len(parts), "text": parts[part - 1]}

    def search_files(text: str) -> list[dict[str, Any]]:
        """Find the lines of all files that hold a text, in any case."""
        if len(found := list(itertools.islice(_matches(folder, text.lower()), MAX_MATCHES + 1))) > MAX_MATCHES:
            return [*found[:MAX_MATCHES], {"more": "There are further matches. Search for a longer text."}]
        return found

    @tool(writes=True)
    def write_file(path: str, content: str) -> str:
        """Write a whole text file, new or not."""
        folder.write(path, content.encode())
        return f"Wrote {path}."

    @tool(writes=True)
    def edit_file(path: str, old: str, new: str) -> str:
        """Replace one piece of text in a file. It must stand there exactly once."""
        text, encoding = folder.text(path)
        # The model is shown every line ending as a newline.
        found = (
            list(re.finditer(r"(?:\r\n|\r|\n)".join(map(re.escape, _readable(old).split("\n"))), text)) if old else []
        )
        if len(found) != 1:
            raise ToolError(f"invalid old: it stands there {len(found)} times", "Copy whole lines from read_file.")
        ending = re.search(r"\r\n|\r|\n", found[0][0] + text)
        edited = (
            text[: found[0].start()]
            + _readable(new).replace("\n", ending[0] if ending else "\n")
            + text[found[0].end() :]
        )
        try:
            folder.write(path, edited.encode(encoding, "surrogateescape"))
        except UnicodeEncodeError:
            raise ToolError(f"invalid new: {path} is in {encoding}, which lacks some of its characters") from None
        return f"Edited {path}."

    @tool(writes=True)
    def export(result: str, path: str) -> str:
        """Write a whole earlier result (r1, r2, ...) to a .csv, .json, .md or .xlsx file."""
        data, count = exported(workbench.get().value(result.strip("{} ")), Path(path).suffix.lower())
        folder.write(path, data)
        return f"Wrote {count} rows to {path}."

    return [list_files, read_file, search_files, write_file, edit_file, export]


def _readable(text: str) -> str:
    return clean(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _matches(folder: Folder, wanted: str) -> Iterator[dict[str, Any]]:
    for path in folder.files("."):
        with contextlib.suppress(ToolError, OSError):  # what is not text has no lines
            for number, line in enumerate(_readable(folder.text(path)[0]).split("\n"), 1):
                if (at := line.lower().find(wanted)) >= 0:
                    yield {"path": path, "line": number, "text": shorten(line[max(0, at - 100) :], 240)}
