"""The folder that the model works in. No path or link leads out of it."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clew.config.files import encoding_of
from clew.errors import ToolError

MAX_BYTES = 20_000_000
_COPIES = ".clew/replaced"
_UTF_16_OR_32 = ("utf-16", "utf-32")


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

    def text(self, path: str) -> tuple[str, str]:
        """Return a file's text with its own line endings, and the encoding that gives its bytes back."""
        if (file := self.file(path)).stat().st_size > MAX_BYTES:
            raise ToolError(f"{path} is larger than {MAX_BYTES // 10**6} MB", "If it is a table, query it with sql.")
        encoding = encoding_of(data := file.read_bytes()).lower()
        if b"\0" in data[:8000] and not encoding.startswith(_UTF_16_OR_32):
            raise ToolError(f"{path} is not text", "If it is a table, query it with sql.")
        if encoding in _UTF_16_OR_32:  # with an explicit byte order, the BOM stays in the text
            encoding += "-le" if data.startswith(b"\xff") else "-be"
        encoding = "utf-8" if encoding in ("ascii", "utf-8-sig") else encoding
        return data.decode(encoding, "replace" if encoding.startswith(_UTF_16_OR_32) else "surrogateescape"), encoding

    def write(self, path: str, data: bytes) -> None:
        """Write a file atomically, unless it lies in `.git`."""
        if (file := self.place(path)).is_dir():
            raise ToolError(f"invalid path: {path} is a folder")
        if ".git" in map(str.lower, file.relative_to(self.root.resolve()).parts):  # git runs hooks from there
            raise ToolError(f"invalid path: {path} belongs to git", "No file tool writes into .git.")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=file.parent, prefix=".clew-") as scratch:
                (new := Path(scratch) / "new").write_bytes(data)
                if file.exists():
                    shutil.copymode(file, new)
                new.replace(file)
        except OSError as error:
            raise ToolError(f"{path} cannot be written: {error.strerror}") from None

    def keep_copy(self, path: str) -> str:
        """Copy a file that is about to be replaced, and return the copy's path."""
        file = self.file(path)
        try:
            with file.open("rb") as content:
                copy = f"{_COPIES}/{hashlib.file_digest(content, 'sha256').hexdigest()[:12]}/{file.name}"
            self.place(copy).parent.mkdir(parents=True, exist_ok=True)
            self.place(f"{_COPIES}/.gitignore").write_text("*\n")
            shutil.copy2(file, self.place(copy))
        except OSError as error:
            raise ToolError(f"{path} is not replaced, since no copy of it can be kept: {error.strerror}") from None
        return copy

    def files(self, path: str) -> Iterator[str]:
        """Yield the relative path of every file below a folder, except hidden files and caches."""
        if not (start := self.place(path)).is_dir():
            raise ToolError(f"folder not found: {path}", 'Use "." for the whole folder.')
        root = self.root.resolve()
        for parent, folders, names in os.walk(start):
            folders[:] = sorted(each for each in folders if not each.startswith((".", "__pycache__", "node_modules")))
            found = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
            inside = (each for each in found if each.is_file() and each.resolve().is_relative_to(root))
            yield from (each.relative_to(root).as_posix() for each in inside)
