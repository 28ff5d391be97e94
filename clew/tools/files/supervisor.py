"""A program that runs one shell command, and ends all that the command started once it or clew has ended.

Its standard input is a pipe from clew, which the system closes however clew ends. It imports nothing of clew.
"""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading
import uuid

import psutil

_SET_CHILD_SUBREAPER = 36
_MARK = "CLEW_COMMAND"


def main(command: str) -> int:
    """Run the command, and return its exit code as a shell would."""
    if sys.platform == "linux":  # a process whose parent has ended becomes this one's child, so none can hide
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    mark = uuid.uuid4().hex
    environment = os.environ | {_MARK: mark}
    bash = shutil.which("bash") if os.name == "posix" else None
    shell = subprocess.Popen(
        command, shell=True, executable=bash, stdin=subprocess.DEVNULL, env=environment, start_new_session=True
    )

    def end_with_clew() -> None:
        os.read(0, 1)
        _end_all(shell.pid, mark)

    threading.Thread(target=end_with_clew, daemon=True).start()
    code = shell.wait()
    if _end_all(shell.pid, mark):
        print("\n[What the command left running in the background has been ended. Start and use it in one command.]")
    return code if code >= 0 else 128 - code


def _end_all(group: int, mark: str) -> bool:
    """End what the command started, and return whether anything was still running."""
    was_running = any([*map(_kill, left := _started(mark))])
    with contextlib.suppress(OSError, AttributeError):
        os.killpg(group, signal.SIGKILL)
    while sum(map(_kill, left)):
        left = _started(mark)
    return was_running


def _started(mark: str) -> list[psutil.Process]:
    """List the descendants. Where orphans are not adopted, add whatever still has the command's environment."""
    others = () if sys.platform == "linux" else psutil.process_iter(["environ"])
    marked = (each for each in others if (each.info["environ"] or {}).get(_MARK) == mark)
    return [*psutil.Process().children(recursive=True), *marked]


def _kill(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        if process.status() != psutil.STATUS_ZOMBIE:
            process.kill()
            return True
    return False


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
