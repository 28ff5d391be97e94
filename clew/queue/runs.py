"""The handler for jobs that are runs."""

import time

from langgraph.errors import GraphDrained
from langgraph.runtime import RunControl

from clew.config import load
from clew.config.secrets import secrets_of
from clew.config.settings import Config
from clew.errors import ClewError, Disconnected, StoreError
from clew.graph.request import RunRequest
from clew.graph.runner import Runner
from clew.graph.settings import with_topology_of
from clew.ledger.entries import MAIN, Halt, Opened, Reply, Task
from clew.ledger.ledger import Ledger
from clew.ledger.store.postgres.store import PostgresStore
from clew.queue.claimed import ClaimedJob, HandedBack
from clew.queue.jobs import Jobs
from clew.queue.submitted import allowed_in_queue, fail, queue_opening, queued_settings
from clew.result import Result
from clew.threads import wait_for
from clew.tools.errors import describe

_HANDOVER_SECONDS = 3
_SHORTEST_DELAY, _LONGEST_DELAY = 2, 60


def run_job(jobs: Jobs, runner: Runner, outage: float, claimed: ClaimedJob) -> str:
    """Lock the job's run, continue it from its ledger, and return how it ended. Requeue it if its model is down."""
    store, run_id = runner.store, claimed.job.key
    assert isinstance(store, PostgresStore)
    # The worker that has the job may evict whoever holds the run's lock: that process is frozen or disconnected.
    # But this worker may itself have been frozen since it took the job, so it checks that the job still exists.
    with store.own(run_id, _HANDOVER_SECONDS, may_evict=lambda: jobs.exists(claimed.job)):
        if not jobs.exists(claimed.job):
            raise HandedBack
        try:
            ledger = store.open(run_id)
        except Disconnected:
            raise
        except StoreError as error:  # no worker could read it, and whoever waits for it is told the same
            return f"is dropped from the queue. {error}"
        ledger.secrets = secrets_of(runner.config)
        before = ledger.main.result
        result = before if before and not before.due else _continue_run(runner, ledger, claimed)
        if result.due and not claimed.revoked:
            delay = 0 if store.unread(run_id) else result.due.timestamp() - time.time()
            raise HandedBack(f"It sleeps until {result.due}.", delay, is_asleep=True)
        if (down_for := _down_for(ledger)) is not None and down_for < outage and not claimed.revoked:
            ledger.append(MAIN, queue_opening(ledger, {}).model_copy(update={"after_outage": True}))
            raise HandedBack(result.reason or "", delay=min(max(down_for / 2, _SHORTEST_DELAY), _LONGEST_DELAY))
    return f"{result.status} ({result.reason})" if result.reason else result.status


def _continue_run(runner: Runner, ledger: Ledger, claimed: ClaimedJob) -> Result:
    if claimed.job.given_up:
        return fail(ledger, claimed.job.given_up)
    control = RunControl()
    try:
        driving = runner.drive(RunRequest(ledger, _config_for(ledger, runner.config)), control)
        return wait_for(claimed.supervise(driving, control.request_drain, lambda: _is_writing(ledger)))
    except (GraphDrained, HandedBack):
        raise HandedBack from None
    except Disconnected:
        raise
    except Exception as error:  # a retry would fail alike, so the job is requeued only if recording this fails too
        if (ended := ledger.main.result) and not ended.due:
            return ended
        return fail(ledger, str(error) if isinstance(error, ClewError) else describe(error))


def _is_writing(ledger: Ledger) -> bool:
    return any(not (record.outcome or record.held) for record in list(ledger.in_doubt.values()))


def _down_for(ledger: Ledger) -> float | None:
    """If the run has just failed because its model is down, return the seconds since that outage was first seen."""
    since = None
    for entry in reversed(ledger.entries) if ledger.main.halt and ledger.main.halt.outage else ():
        was_queued_anew = isinstance(entry, Opened) and entry.queued is not None and not entry.after_outage
        if was_queued_anew or isinstance(entry, Reply | Task):
            break
        if isinstance(entry, Halt) and entry.outage:
            since = entry.at
    return None if since is None else time.time() - since


def _config_for(ledger: Ledger, own: Config) -> Config:
    """Return the worker's config, overridden by what the run carries. Of stored settings, only the topology counts."""
    config = load.validate(load.merge(load.explicit(own), allowed_in_queue(queued_settings(ledger) or {})))
    has_begun = any(opening.queued is None for opening in ledger.openings)
    config = with_topology_of(ledger, config, {}) if has_begun else config
    if config.topology != own.topology:  # a file that the store names is never run
        allowed_in_queue({"topology": config.topology})
    return config
