"""The folder that the model works in. No path or link leads out of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clew.errors import ToolError
from clew.tools.files.changes import Changes, replace_file
from clew.tools.files.content import Content
from clew.tools.walking import walk

MAX_BYTES = 20_000_000


@dataclass(frozen=True)
class Folder:
    """A folder whose files can be read and written only by paths that stay inside it."""

    root: Path

    def place(self, path: str) -> Path:
        """Resolve a path within the folder. Raise ToolError if it leads outside."""
        root = self.root.resolve()
        try:
            found = (root / path).resolve()
        except (OSError, ValueError, RuntimeError):
            raise ToolError("invalid path", "Use a path from list_files.") from None
        if not found.is_relative_to(root):
            raise ToolError(f"invalid path: {path} lies outside the folder", "Give a path within the folder.")
        return found

    def file(self, path: str) -> Path:
        """Resolve the path of an existing file. Raise ToolError if there is none."""
        if not (found := self.place(path)).is_file():
            raise ToolError(f"file not found: {path}", "list_files shows what there is.")
        return found

    def content(self, path: str) -> Content:
        """Read a text file. Raise ToolError if it is missing, too large or no text."""
        if (file := self.file(path)).stat().st_size > MAX_BYTES:
            raise ToolError(f"{path} is larger than {MAX_BYTES // 10**6} MB", "If it is a table, query it with sql.")
        if not (content := Content(file.read_bytes())).is_text:
            raise ToolError(f"{path} is not text", "If it is a table, query it with sql.")
        return content

    def write(self, path: str, data: bytes, changes: Changes) -> None:
        """Write a file, unless it lies in `.git`. What it held is kept in `changes` first."""
        if (file := self.place(path)).is_dir():
            raise ToolError(f"invalid path: {path} is a folder")
        if ".git" in map(str.lower, file.relative_to(self.root.resolve()).parts):  # git runs hooks from there
            raise ToolError(f"invalid path: {path} belongs to git", "No file tool writes into .git.")
        try:
            changes.keep(file, file.relative_to(self.root.resolve()).as_posix(), data)
            replace_file(file, data)
        except OSError as error:
            raise ToolError(f"{path} cannot be written: {error.strerror}") from None

    def files(self, path: str) -> Iterator[str]:
        """Yield the relative path of a file, or of every file below a folder that is neither hidden nor ignored."""
        if not (start := self.place(path)).exists():
            raise ToolError(f"folder not found: {path}", 'Use "." for the whole folder.')
        root = self.root.resolve()
        found = [start] if start.is_file() else map(Path, walk(start, top=root))
        inside = (each for each in found if each.is_file() and each.resolve().is_relative_to(root))
        yield from (each.relative_to(root).as_posix() for each in inside)
