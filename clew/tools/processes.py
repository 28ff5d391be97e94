"""Telling whether the process that began a write, or a child of it, can still finish it. A free lock does not tell."""

import contextlib
import functools
import os
import socket
from pathlib import Path

from pydantic import BaseModel

_VARIABLE = "CLEW_PARENTS"
"""Every process that a tool starts inherits this variable, even one that leaves its process group."""


class _Process(BaseModel):
    host: str
    boot: str
    namespace: str
    """A process id is unique within a host, boot and namespace. Clones share a host name, and containers a kernel."""
    id: int
    group: int
    created: float

    @property
    def mark(self) -> str:
        return f"{self.id}@{self.created}"


def this_process() -> str:
    """Return a text that identifies this process, and mark the processes that it starts from now on."""
    process = _this(os.getpid())
    if process.mark not in (marks := os.getenv(_VARIABLE, "")):
        os.environ[_VARIABLE] = f"{marks} {process.mark}".strip()
    return process.model_dump_json()


def has_ended(name: str, was_on_this_machine: bool) -> bool:
    """Return whether a process and all that it started have certainly ended. Only its own machine can know."""
    import psutil

    if not name or os.name != "posix":
        return False
    old, here = _Process.model_validate_json(name), _this(os.getpid())
    if old.boot != here.boot:
        return was_on_this_machine
    if (old.host, old.namespace) != (here.host, here.namespace):
        return False
    ours = {each.pid for each in (psutil.Process(), *psutil.Process().parents())} - {old.id}
    for other in psutil.process_iter():
        with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
            if other.pid in ours or other.status() == psutil.STATUS_ZOMBIE or other.create_time() < old.created - 1:
                continue
            if other.pid == old.id or _is_orphan_of(old, other.pid, other.ppid()):
                return False
            with contextlib.suppress(psutil.AccessDenied):
                if old.mark in other.environ().get(_VARIABLE, "").split():
                    return False
    return True


def _is_orphan_of(old: _Process, pid: int, parent: int) -> bool:
    """Recognise an orphan by its process group, since a fork or a child with its own environment shows no mark."""
    return os.getpgid(pid) == old.group != pid and (parent <= 1 or os.getpgid(parent) != old.group)


@functools.cache
def _this(pid: int) -> _Process:
    import psutil

    boot = namespace = ""
    with contextlib.suppress(OSError):  # only Linux tells
        boot, namespace = Path("/proc/sys/kernel/random/boot_id").read_text(), str(Path("/proc/self/ns/pid").readlink())
    group = os.getpgrp() if os.name == "posix" else 0
    created = psutil.Process().create_time()
    return _Process(host=socket.gethostname(), boot=boot, namespace=namespace, id=pid, group=group, created=created)
