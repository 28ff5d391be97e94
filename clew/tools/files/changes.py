"""What a run's file tools changed, kept so that it can be shown and undone.

It lies in a private folder and not in the ledger, since a file may hold secrets, and is of use only on this machine.
"""

import contextlib
import json
import os
import shutil
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from clew.errors import RunError
from clew.tools.files.content import digest_of, unified_diff


@dataclass
class Change:
    """One change of one file, or several with nobody else's between them."""

    file: str
    name: str
    """The file's path within the folder."""
    before: str | None
    """The digest of what it held, or None if it was new."""
    after: str
    new_folders: list[str]


@dataclass(frozen=True)
class Changes:
    """One run's changes: a file of JSON lines, and beside it each content under its digest."""

    place: Path

    def keep(self, file: Path, name: str, data: bytes) -> None:
        """Record, on disk, that a file is about to get this content."""
        self.place.mkdir(0o700, parents=True, exist_ok=True)
        before = self._save(file.read_bytes()) if file.exists() else None
        new_folders = [str(folder) for folder in file.parents if not folder.exists()]
        with (self.place / "log").open("a", encoding="utf-8") as log:
            print(json.dumps(asdict(Change(str(file), name, before, self._save(data), new_folders))), file=log)

    def diff(self) -> str:
        """Return all the changes as a unified diff."""
        changes = (change for own in self._by_file().values() for change in own)
        return "".join(unified_diff(c.name, self._load(c.before), self._load(c.after) or b"") for c in changes)

    def undo(self) -> list[str]:
        """Put back every file that only this run has changed, and name them. Raise RunError if any is left alone."""
        undone, left = [], []
        for path, (first, *later) in reversed(self._by_file().items()):
            file = Path(path)
            try:
                if (now := digest_of(file.read_bytes()) if file.exists() else None) == first.before:
                    continue
                if later or now != first.after:
                    left.append(f"{first.name} has changed since")
                    continue
                replace_file(file, self._load(first.before) or b"") if first.before else file.unlink()
                undone.append(first.name)
            except OSError as error:
                left.append(f"{first.name} cannot be put back ({error.strerror})")
            for folder in first.new_folders:
                with contextlib.suppress(OSError):  # it is not empty
                    Path(folder).rmdir()
        if left:
            rest = f"{len(undone)} other files were put back. The old contents are in {self.place}."
            advice = "Such a file is left alone, and `clew diff` shows the run's part."
            raise RunError(f"{'; '.join(left)}. {advice} {rest}")
        return undone[::-1]

    def _by_file(self) -> dict[str, list[Change]]:
        log, found = self.place / "log", dict[str, list[Change]]()
        for line in log.read_text("utf-8").splitlines() if log.exists() else ():
            change = Change(**json.loads(line))
            own = found.setdefault(change.file, [])
            if own and change.before in (own[-1].after, own[-1].before):  # in the second case, that write failed
                own[-1].after = change.after
            else:
                own.append(change)
        return found

    def _save(self, data: bytes) -> str:
        if not (copy := self.place / digest_of(data)).exists():
            replace_file(copy, data)
        return copy.name

    def _load(self, digest: str | None) -> bytes | None:
        return (self.place / digest).read_bytes() if digest else None


def replace_file(file: Path, data: bytes) -> None:
    """Write a file whole or not at all, with the mode that it had."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".clew-") as scratch:
        with (new := Path(scratch) / "new").open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if file.exists():
            shutil.copymode(file, new)
        new.replace(file)
