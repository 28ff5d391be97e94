"""`run_command`. It is no sandbox: a command can do whatever its user can."""

import asyncio
import dataclasses
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import IO

from clew.config.secrets import without_secrets
from clew.config.settings import Config
from clew.errors import ConfigError
from clew.threads import in_thread
from clew.tools.adapt import as_tool
from clew.tools.contract import Tool
from clew.tools.options import Options
from clew.tools.scope import Detailed

_START, _END = 500_000, 500_000
"""The bytes that are kept of a long output."""
_GRACE_SECONDS = 10
# Plain words, and quotes within which the shell expands nothing.
_SINGLE_COMMAND = re.compile(r"""(?:[\w@%+=:,./*?\[\]^ -]|'[^']*'|"[^"$`\\]*")+""")
_SUPERVISOR = Path(__file__).with_name("supervisor.py")


def shell_tool(config: Config) -> Tool:
    """Create the `run_command` tool, which runs commands in the folder of `tools.files`."""
    if config.tools.files is None:
        raise ConfigError("Commands need a folder to run in. Set --files, or files under [tools].")

    async def run_command(command: str) -> Detailed:
        """Run a shell command in the folder, and get its exit code and output."""
        code, output = await run_in_folder(command, config)
        if code is None:
            error = f"it was stopped after {config.tools.timeout:g} seconds, and may have done a part of its work"
            return Detailed(output, status="error", error=error)
        return Detailed({"exit_code": code, "output": output}, is_output=True)

    def needs_approval(command: str) -> bool:
        words = shlex.split(command) if _SINGLE_COMMAND.fullmatch(command.strip()) else []
        return not any(start and words[: len(start)] == start for start in map(str.split, config.tools.shell_allow))

    # The tool stops its command before this timeout, so a slow command does not leave the write in doubt.
    timeout, approve = config.tools.timeout + _GRACE_SECONDS, config.tools.shell != "unattended" and needs_approval
    options = Options(writes=True, repeatable=True, shell="command", approve=approve, timeout=timeout)
    return dataclasses.replace(as_tool(run_command), options=options)


async def run_in_folder(command: str, config: Config) -> tuple[int | None, str]:
    """Run a command, and return its exit code and output. The code is None if it outlasted `tools.timeout`."""
    process = subprocess.Popen(
        [sys.executable, "-P", _SUPERVISOR, command],
        cwd=config.tools.files,
        # Python can miss an edit that keeps a file's size and second, and run the old bytecode.
        env={"PYTHONDONTWRITEBYTECODE": "1"} | without_secrets(os.environ, config),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # so that the supervisor survives a signal to clew's process group
    )
    lifeline, pipe = process.stdin, process.stdout
    assert lifeline and pipe
    output = asyncio.ensure_future(in_thread(lambda: _read(pipe)))
    ending = asyncio.ensure_future(in_thread(process.wait))
    with lifeline:
        has_ended, _ = await asyncio.wait([ending], timeout=config.tools.timeout)
    code = await ending
    return code if has_ended else None, await output


def _read(pipe: IO[bytes]) -> str:
    with pipe:
        start, end, length = pipe.read(_START), b"", 0
        while chunk := pipe.read(_END):
            end, length = (end + chunk)[-_END:], length + len(chunk)
    gap = f"\n[{length - len(end):,} bytes left out]\n".encode() if length > len(end) else b""
    return (start + gap + end).decode(errors="replace")
