"""Naming a process so that another can tell whether it has ended. A lost connection does not prove that."""

import os
import socket
from contextlib import suppress
from pathlib import Path


def this_one() -> str:
    return f"{_machine()} {os.getpid()}"


def is_gone(process: str) -> bool:
    """Whether it has ended for certain. Only its own machine can know."""
    machine, _, pid = process.rpartition(" ")
    if machine == _machine() and os.name == "posix":
        try:
            os.kill(int(pid), 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
    return False


def _machine() -> str:
    """The scope of a process id. Clones share a host name, and containers a kernel."""
    with suppress(OSError):
        boot, namespace = Path("/proc/sys/kernel/random/boot_id").read_text().strip(), Path("/proc/self/ns/pid")
        return f"{socket.gethostname()} {boot} {namespace.readlink()}"
    return socket.gethostname()
