"""Starting and ending a run's trace: its root span and metadata, and the feedback on its result."""

import hashlib
import json
import logging
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from langsmith import RunTree

from clew.config import load
from clew.config.packs import variable
from clew.config.secrets import secrets_of, storable
from clew.config.settings import Config
from clew.ledger.entries import Opened
from clew.ledger.lane import Lane
from clew.ledger.ledger import Ledger
from clew.registry import CHECKS
from clew.threads import in_thread
from clew.version import __version__
from clew.views.tracing.context import caller
from clew.views.tracing.outbox import Outbox, outbox_for
from clew.views.tracing.revision import commit
from clew.views.tracing.spans import OLDEST, Span
from clew.views.tracing.trace import Trace


@asynccontextmanager
async def traced(
    ledger: Ledger, opening: Opened, config: Config, model: str, own_checks: list[str]
) -> AsyncIterator[None]:
    """Trace a run from an opening that is about to be appended. Only warn if LangSmith's own settings are unusable."""
    context = caller() | ({"client": None, "parent": None} if config.langsmith.base_url else {})
    try:
        outbox = outbox_for(config.langsmith, context["client"])
    except Exception as error:
        logging.getLogger("clew").warning("This run is not traced: %s", error)
        outbox = None
    if outbox is None:
        yield
        return

    outbox.masker.learn(ledger.secrets)
    metadata = (context["metadata"] or {}) | await in_thread(lambda: _metadata(ledger, opening, config, model))
    parent: RunTree | None = context["parent"]
    project = (parent.session_name if parent else config.langsmith.project or context["project_name"]) or _project()
    root = Span.root(project, time.time() - 0.001, parent.dotted_order if parent else "")
    opening.trace = root.project, root.order
    if not opening.fork_of:
        _end_after_kill(ledger, outbox)
    trace = Trace(ledger, root, outbox, metadata)
    tags = context["tags"]
    ledger.listeners.append(lambda entry: trace.begin(tags) if entry.kind == "opened" else trace.record(entry))
    ledger.span_of = trace.span_of
    outbox.find_link(root, ledger.run_id)
    try:
        yield
    finally:
        trace.end(time.time())
        _rate(outbox, root, ledger.main, config, own_checks)


def send_again(stored: Ledger, config: Config) -> bool:
    """Send a run's current task from its ledger, as one new trace. Return whether all of it arrived."""
    entries, outbox = stored.entries[stored.main.began :], outbox_for(config.langsmith)
    began = stored.entries[stored.main.began - 1].at
    shift = 0 if time.time() - began < OLDEST else time.time() - stored.entries[-1].at
    own, ledger = load.validate(stored.settings), Ledger(stored.run_id, stored.entries[: stored.main.began])
    about = _metadata(stored, stored.openings[-1], own, own.model.name or "") | {"began": time.ctime(began)}
    project = config.langsmith.project or own.langsmith.project or _project()
    root = Span.root(project, max(began + shift, time.time() - OLDEST))
    trace = Trace(ledger, root, outbox, about, shift)
    outbox.masker.learn(secrets_of(config))
    outbox.find_link(root, stored.run_id)
    trace.begin()
    ledger.listeners += [trace.record, lambda entry: outbox.wait(backlog=2000)]
    ledger.replay(entries)
    trace.end()
    _rate(outbox, root, ledger.main, own, [])
    return outbox.wait()


def _end_after_kill(stored: Ledger, outbox: Outbox) -> None:
    """End the spans of the last process, if it did not finish. LangSmith would show them as running for ever."""
    last = next((each for each in reversed(stored.openings) if each.queued is None), None)
    if not last or not last.trace or any(each.kind == "end" and not each.lane for each in stored.entries[last.seq :]):
        return
    ledger = Ledger(stored.run_id, stored.entries[: last.seq])
    trace = Trace(ledger, Span(last.trace[1], last.trace[0]), None, {})
    ledger.listeners.append(trace.record)
    ledger.replay(stored.entries[last.seq :])
    trace.client = outbox
    trace.end()


def _rate(outbox: Outbox, root: Span, lane: Lane, config: Config, own_checks: list[str]) -> None:
    status = lane.result.status if lane.result else "interrupted"
    outbox.add_feedback(root, "status", status == "answered", status)
    for check, problems in _verdicts(lane, config, own_checks).items():
        outbox.add_feedback(root, f"check.{check}", not problems, comment="\n".join(problems))


def _project() -> str:
    return variable("PROJECT", "SESSION") or "default"


def _metadata(ledger: Ledger, opening: Opened, config: Config, model: str) -> dict[str, Any]:
    settings = storable(config.model_dump(mode="json", exclude={"langsmith"}))
    known = {
        "thread_id": opening.thread or ledger.thread,
        "clew_run_id": ledger.run_id,
        "clew_version": __version__,
        "topology": Path(config.topology).name,
        "model": model,
        "config_hash": hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:12],
        "revision_id": variable("REVISION_ID") or commit(),
    }
    return {name: value for name, value in known.items() if value}


def _verdicts(lane: Lane, config: Config, own_checks: Iterable[str]) -> dict[str, list[str]]:
    """Return, for each check that the answer went through, the problems that it left open."""
    if not (lane.final and lane.result and lane.last_turn):
        return {}
    ran = [name for name in (*CHECKS.names, "arithmetic") if name not in config.checks.off]
    ran += ["output"] if config.output else []
    ran += own_checks if not any(problem.check == "output" for problem in lane.result.problems) else []
    ran += ["critic"] if lane.last_turn.critique else []
    ran += ["workers"] if lane.gathered else []
    verdicts: dict[str, list[str]] = {name: [] for name in ran}
    for problem in lane.result.problems:
        verdicts.setdefault(problem.check, []).append(problem.message)
    return verdicts
