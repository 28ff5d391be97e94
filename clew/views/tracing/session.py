"""Starting and ending a run's trace: its root span and metadata, and the feedback on its result."""

import hashlib
import json
import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

from langsmith import RunTree

from clew.config.secrets import storable
from clew.config.settings import Config
from clew.config.tracing import variable
from clew.ledger.lane import Lane
from clew.ledger.ledger import Ledger
from clew.registry import CHECKS
from clew.threads import in_thread
from clew.version import __version__
from clew.views.tracing.context import caller
from clew.views.tracing.outbox import Outbox, outbox_for
from clew.views.tracing.revision import commit
from clew.views.tracing.trace import Trace


@asynccontextmanager
async def traced(ledger: Ledger, config: Config, model: str, own_checks: list[str]) -> AsyncIterator[Trace | None]:
    """Trace a run that has been opened. Warn and yield None if LangSmith's own settings are unusable."""
    metadata = await in_thread(lambda: _metadata(ledger, config, model))
    try:
        outbox = outbox_for(config.langsmith)
        outbox.masker.learn(ledger.secrets)
        trace = Trace(_root(outbox, ledger, config, metadata), ledger)
    except Exception as error:
        logging.getLogger("clew").warning("This run is not traced: %s", error)
        trace = None
    if trace is None:
        yield None
        return
    outbox.find_link(trace.root)
    ledger.listeners.append(trace.record)
    try:
        yield trace
    finally:
        trace.end()
        status = ledger.main.result.status if ledger.main.result else "interrupted"
        outbox.add_feedback(trace.root, "status", status == "answered", value=status)
        for check, problems in _verdicts(ledger.main, config, own_checks).items():
            outbox.add_feedback(trace.root, f"check.{check}", not problems, comment="\n".join(problems))


def _root(outbox: Outbox, ledger: Ledger, config: Config, metadata: dict[str, Any]) -> RunTree:
    """Create the root span. It goes under the caller's span if there is one, as in an experiment or another graph."""
    context = caller()
    parent: RunTree | None = context["parent"]
    project = config.langsmith.project or context["project_name"] or variable("PROJECT", "SESSION") or "default"
    return RunTree(
        name="clew",
        inputs={"task": ledger.main.task},
        extra={"metadata": {**(context["metadata"] or {}), **metadata}},
        tags=context["tags"],
        parent_run=parent,
        project_name=parent.session_name if parent else project,
        ls_client=outbox,
        replicas=[],
    )


def _metadata(ledger: Ledger, config: Config, model: str) -> dict[str, Any]:
    settings = storable(config.model_dump(mode="json", exclude={"langsmith"}))
    known = {
        "thread_id": ledger.thread,
        "clew_run_id": ledger.run_id,
        "clew_version": __version__,
        "topology": config.topology,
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
