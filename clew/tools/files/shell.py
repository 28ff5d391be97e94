"""`run_command`. It is no sandbox: a command can do whatever its user can."""

import asyncio
import contextlib
import dataclasses
import os
import signal
import subprocess
import uuid
from pathlib import Path
from typing import IO, Any

import psutil

from clew.config.secrets import without_secrets
from clew.config.settings import Config
from clew.errors import ConfigError
from clew.threads import in_thread
from clew.tools.adapt import as_tool
from clew.tools.contract import Tool

_START, _END = 4000, 16_000
"""The bytes that are kept of a long output."""
_GRACE_SECONDS = 10
_MARK = "CLEW_COMMAND"


def shell_tool(config: Config) -> Tool:
    if (folder := config.tools.files) is None:
        raise ConfigError("Commands need a folder to run in. Set --files, or files under [tools].")

    async def run_command(command: str) -> dict[str, Any]:
        """Run a shell command in the folder, and get its exit code and output."""
        return await _run(command, folder, without_secrets(os.environ, config), config.tools.timeout)

    made = as_tool(run_command)
    # It ends its command by itself, and then nothing is in doubt.
    timeout, approve = config.tools.timeout + _GRACE_SECONDS, config.tools.shell != "unattended"
    options = dataclasses.replace(made.options, writes=True, repeatable=True, approve=approve, timeout=timeout)
    return dataclasses.replace(made, options=options)


async def _run(command: str, folder: Path, environment: dict[str, str], seconds: float) -> dict[str, Any]:
    mark = uuid.uuid4().hex
    process = subprocess.Popen(
        command,
        shell=True,
        cwd=folder,
        env=environment | {_MARK: mark},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    pipe = process.stdout
    assert pipe
    output, ending = asyncio.ensure_future(in_thread(lambda: _read(pipe))), {}
    try:
        await asyncio.wait_for(in_thread(process.wait), seconds)
    except TimeoutError:
        ending = {"stopped": f"It was stopped after {seconds:g} seconds."}
    finally:
        _end_all(process, mark)
    return {"exit_code": await in_thread(process.wait), "output": await output, **ending}


def _read(pipe: IO[bytes]) -> str:
    with pipe:
        start, end, length = pipe.read(_START), b"", 0
        while chunk := pipe.read(_END):
            end, length = (end + chunk)[-_END:], length + len(chunk)
    gap = f"\n[{length - len(end):,} bytes left out]\n".encode() if length > len(end) else b""
    return (start + gap + end).decode(errors="replace")


def _end_all(process: subprocess.Popen[bytes], mark: str) -> None:
    """Its whole group, and whatever left the group but still has its environment."""
    with contextlib.suppress(OSError, AttributeError):
        os.killpg(process.pid, signal.SIGKILL)
    for other in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if other.environ().get(_MARK) == mark:
                other.kill()
