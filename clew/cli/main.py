"""The entry point, and its exit codes. Each command imports what it needs, so that help is quick."""

import atexit
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from clew.cli.grammar import parser
from clew.errors import ClewError, StoreError

FAILED, MISTAKE, INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    args.owns_process = argv is None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Most of what a command allocates is its imports. Searching those for garbage, also at exit, finds none.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    module, name = args.command
    try:
        code: int = getattr(importlib.import_module(f"clew.cli.{module}"), name)(args)
        sys.stdout.flush()
    except ClewError as error:
        from clew.cli.terminal import printable

        print(f"clew: {printable(str(error))}", file=sys.stderr)
        return FAILED if isinstance(error, StoreError) else MISTAKE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as in `clew runs | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code
