"""clew worker."""

import logging
import signal
from argparse import Namespace

from clew.agent import Agent
from clew.cli.options import config_of
from clew.cli.reporting import EXIT_CODES, send_traces
from clew.cli.terminal import printable
from clew.queue.worker import Stuck, Worker, log

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def worker(args: Namespace) -> int:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    at_work = Worker(Agent(config_of(args)), concurrency=args.concurrency, grace=args.grace, dead_after=args.dead_after)

    def drain(*_: object) -> None:
        for each in _SIGNALS:  # a second one ends it at once
            signal.signal(each, signal.default_int_handler)
        at_work.stop()

    for each in _SIGNALS:
        signal.signal(each, drain)
    try:
        at_work.run()
    except Stuck as error:
        log.error("%s", error)
        return EXIT_CODES["failed"]
    finally:
        send_traces()
    return 0


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record)).rstrip()
