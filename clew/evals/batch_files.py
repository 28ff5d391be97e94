"""Batches on disk: one file of JSON lines each, which is only ever appended to."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import filelock
import platformdirs
from pydantic import Field, TypeAdapter

from clew.errors import ConfigError, RunError, StoreError
from clew.evals.batch import FORMAT, Batch, BatchStart, Plan, Record

_LATER_LINE: TypeAdapter[BatchStart | Record] = TypeAdapter(Annotated[BatchStart | Record, Field(discriminator="kind")])
_BATCH_ID = re.compile(r"\w[\w.-]{0,59}")


class BatchStore:
    """The batch files of one store. They are in a folder beside a SQLite file, or else in the user's data folder."""

    def __init__(self, store: str | None) -> None:
        data = platformdirs.user_data_path("clew")
        self.folder = data / "evals" if "://" in (store or "") else Path(f"{store or data / 'runs.db'}.evals")

    def ids(self) -> list[str]:
        """Return the ids of all batches, the most recently written first."""
        with self._guarded():
            files = sorted(self.folder.glob("*.jsonl"), key=lambda file: file.stat().st_mtime_ns, reverse=True)
        return [file.stem for file in files]

    def find(self, name: str) -> str:
        """Return the id that `name` stands for. It may be an id, the unique beginning of one, or `last`."""
        ids = self.ids()
        found = [name] if name in ids else ids[:1] if name == "last" else [id for id in ids if id.startswith(name)]
        if not found:
            raise RunError(f"There is no batch {name} in {self.folder}. `clew batches` lists them.")
        if len(found) > 1:
            raise RunError(f"{name} begins several batch ids: {', '.join(found[:6])}. Give more of it.")
        return found[0]

    def open(self, batch_id: str) -> Batch:
        """Read a batch from its file. An unfinished last line is ignored."""
        # The lock is checked before the file is read, so a batch that ends in between is not shown as interrupted.
        is_running, file = self._is_owned(batch_id), self._file(batch_id)
        with self._guarded():
            *lines, _unfinished = file.read_bytes().split(b"\n")
        number = 1
        try:
            head = json.loads(lines[0])
            if head["format"] > FORMAT:
                raise StoreError(f"{file} has format {head['format']}, and this clew reads {FORMAT}. Upgrade clew.")
            plan, later = Plan.model_validate(head | {"id": batch_id}), []
            for number in range(2, max(len(lines), 2) + 1):
                later.append(_LATER_LINE.validate_json(lines[number - 1]))
        except (ValueError, LookupError, TypeError):
            fix = "If it held a run, delete it and resume the batch. Other batches are not affected."
            raise StoreError(f"Line {number} of {file} is damaged. {fix}") from None
        starts = [line for line in later if isinstance(line, BatchStart)]
        return Batch(plan, starts, [line for line in later if isinstance(line, Record)], is_running)

    @contextmanager
    def own(self, batch_id: str, timeout: float = 0.3) -> Iterator[None]:
        """Lock the batch for writing during the block. The system frees the lock if the process dies."""
        with self._guarded():
            lock = filelock.FileLock(self.folder / "locks" / self._file(batch_id).stem)
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            try:
                held = lock.acquire(timeout=timeout)  # a reader takes it for an instant, to see whether it is free
            except filelock.Timeout:
                raise RunError(f"Batch {batch_id} is being worked on elsewhere. Wait, or stop that process.") from None
        with held:
            yield

    def create(self, plan: Plan, start: BatchStart) -> Batch:
        """Write the file of a new batch, and return the batch."""
        file = self._file(plan.id)
        if file.exists():
            raise RunError(f"The batch id {plan.id} is taken. Go on with --resume {plan.id}, or choose another id.")
        with self._guarded():
            draft = file.with_suffix(".new")  # so that no batch is ever seen without its first lines
            draft.unlink(missing_ok=True)
            _append(draft, plan, start)
            draft.rename(file)
        return Batch(plan, [start])

    def resume(self, batch: Batch, start: BatchStart) -> None:
        """Append a start to the batch, in place of any unfinished last line that a killed process has left."""
        with self._guarded():
            file = self._file(batch.plan.id)
            os.truncate(file, file.read_bytes().rfind(b"\n") + 1)
            _append(file, start)
        batch.starts.append(start)

    def add(self, batch: Batch, record: Record) -> None:
        """Append a graded run to the batch, on disk and in memory."""
        with self._guarded():
            _append(self._file(batch.plan.id), record)
        batch.records.append(record)

    def discard(self, batch_id: str) -> None:
        """Delete a batch's file."""
        with self._guarded():
            self._file(batch_id).unlink()

    def _is_owned(self, batch_id: str) -> bool:
        try:
            with self.own(batch_id, timeout=0):
                return False
        except RunError:
            return True
        except StoreError:  # a read-only copy, which nobody is writing
            return False

    def _file(self, batch_id: str) -> Path:
        if not _BATCH_ID.fullmatch(batch_id) or batch_id == "last":
            raise ConfigError(f"{batch_id!r} cannot be a batch id. Use up to 60 letters, digits and the signs _ . -")
        return self.folder / f"{batch_id}.jsonl"

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"The batches in {self.folder} cannot be used: {error.strerror}.") from error


def _append(file: Path, *lines: Plan | BatchStart | Record) -> None:
    with file.open("ab") as stream:
        stream.write("".join(f"{line.model_dump_json()}\n" for line in lines).encode())
        stream.flush()
        os.fsync(stream.fileno())
