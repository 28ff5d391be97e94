"""The entry point, and its exit codes. Each command imports what it needs, so that help is quick."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from clew.cli.parser import parser
from clew.errors import ClewError, StoreError

FAILED, MISTAKE, INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, or else on the process's command line, and return its exit code."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Most of what a command allocates is its imports. They hold no garbage, so collect rarely, and not at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    words = sys.argv[1:] if argv is None else argv
    try:
        args = parser(in_full=words[:1]).parse_args(words)
        args.owns_process = argv is None
        code: int = args.command(args)
        sys.stdout.flush()
    except ClewError as error:
        from clew.cli.terminal import print_error

        print_error(error)
        return FAILED if isinstance(error, StoreError) else MISTAKE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as in `clew runs | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code
