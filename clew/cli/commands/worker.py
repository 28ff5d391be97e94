"""clew worker: carry out queued runs until stopped."""

import functools
import logging
import signal
from argparse import ArgumentParser
from typing import TYPE_CHECKING

from clew.agent import Agent
from clew.cli.options import Arguments, add_repeatable, positive
from clew.cli.reporting import EXIT_CODES, send_traces
from clew.cli.terminal import printable
from clew.config.settings import Config
from clew.queue import batch
from clew.queue.worker import LoopBlocked, Worker, add_handler, log
from clew.views.tracing.revision import commit

if TYPE_CHECKING:
    from clew.evals.worker import EvalWorker

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew worker`."""
    parser.add_argument("--concurrency", type=positive, default=4, metavar="N", help="runs at once; 4 unless given")
    add_repeatable(parser, "--suite", "FILE", help="a suite for `clew eval --queue`; can be repeated")
    for flag, default, meaning in (
        ("--grace", 20, "time for a step to end on SIGTERM"),
        ("--dead-after", 30, "silence after which another worker's runs are taken over"),
        ("--outage", 900, "how long a run whose model is down stays queued"),
    ):
        described = f"{meaning}; {default} unless given"
        parser.add_argument(flag, type=float, default=default, metavar="SECONDS", help=described)


def main(args: Arguments) -> int:
    """Run a worker until it gets SIGINT or SIGTERM."""
    handler = logging.StreamHandler()
    handler.setFormatter(_PrintableFormatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    agent = Agent(args.config)
    worker = Worker(agent, **{name: getattr(args, name) for name in ("concurrency", "grace", "dead_after", "outage")})
    _take_evaluations(worker, agent.config, args.suite)

    def drain(*_: object) -> None:
        for each in _SIGNALS:  # a second signal ends the worker at once
            signal.signal(each, signal.default_int_handler)
        worker.stop()

    for each in _SIGNALS:
        signal.signal(each, drain)
    try:
        worker.run()
    except LoopBlocked as error:
        log.error("%s", error)
        return EXIT_CODES["failed"]
    finally:
        send_traces()
    return 0


def _take_evaluations(worker: Worker, config: Config, suites: list[str]) -> None:
    revision = commit()  # read now, since the checkout may change while this code stays loaded

    @functools.cache
    def eval_worker() -> "EvalWorker":
        from clew.evals.worker import EvalWorker  # imported late, since most workers never need it

        return EvalWorker(config, suites, revision)

    async def run_item(item: object) -> object:
        outcome = await eval_worker().run_item(item)
        if outcome.error:
            log.warning("An evaluation cannot run here. %s", outcome.error)
        return outcome

    if suites:  # load them now, so that a mistake in one shows at the start
        eval_worker()
    add_handler(worker, batch.EVAL, batch.handler_for(config, run_item))


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record)).rstrip()
