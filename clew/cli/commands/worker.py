"""clew worker: carry out queued runs until stopped."""

import functools
import logging
import signal
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from clew.agent import Agent
from clew.cli.options import add_common, config_of, positive
from clew.cli.reporting import EXIT_CODES, send_traces
from clew.cli.terminal import printable
from clew.config.settings import Config
from clew.queue import batch
from clew.queue.worker import Stuck, Worker, add_work, log
from clew.views.tracing.revision import commit

if TYPE_CHECKING:
    from clew.evals.worker import EvalWorker

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def add_arguments(parser: ArgumentParser) -> None:
    add_common(parser, json=False)
    parser.add_argument("--concurrency", type=positive, default=4, metavar="N", help="runs at once; 4 unless given")
    parser.add_argument(
        "--suite", metavar="FILE", action="append", default=[], help="a suite for `clew eval --queue`; can be repeated"
    )
    parser.add_argument(
        "--grace", type=float, default=20, metavar="SECONDS", help="time for a step to end on SIGTERM; 20 unless given"
    )
    parser.add_argument(
        "--dead-after",
        type=float,
        default=30,
        metavar="SECONDS",
        help="silence after which another worker's runs are taken over; 30 unless given",
    )
    parser.add_argument(
        "--outage",
        type=float,
        default=900,
        metavar="SECONDS",
        help="how long a run whose model is down stays queued; 900 unless given",
    )


def main(args: Namespace) -> int:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    agent = Agent(config_of(args))
    at_work = Worker(
        agent, concurrency=args.concurrency, grace=args.grace, dead_after=args.dead_after, outage=args.outage
    )
    _take_evaluations(at_work, agent.config, args.suite)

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


def _take_evaluations(at_work: Worker, config: Config, suites: list[str]) -> None:
    revision = commit()  # now, since the folder may move on while this code stays loaded

    @functools.cache
    def eval_worker() -> "EvalWorker":
        from clew.evals.worker import EvalWorker  # late, since most workers never need it

        return EvalWorker(config, suites, revision)

    async def examine(item: object) -> object:
        outcome = await eval_worker().examine(item)
        if outcome.error:
            log.warning("An evaluation cannot run here. %s", outcome.error)
        return outcome

    if suites:  # a mistake in one shows at the start
        eval_worker()
    add_work(at_work, batch.EVAL, batch.work_of(config, examine))


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record)).rstrip()
