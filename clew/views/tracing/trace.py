"""One trace: a run from when a process takes it up until it lets go."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from langsmith import RunTree

from clew.ledger import entries as e
from clew.ledger.lane import CallRecord, Lane
from clew.ledger.ledger import Ledger
from clew.views.tracing import payloads
from clew.views.tracing.context import call_spans, setting
from clew.views.tracing.payloads import Payload

INTERRUPTED = "Interrupted."


@dataclass
class _Visit:
    """A lane's time in one node."""

    span: RunTree
    asked: datetime | None
    """When the request that has no reply yet went out."""
    entries: list[e.AnyEntry] = field(default_factory=list)
    calls: dict[str, RunTree] = field(default_factory=dict)


class Trace:
    def __init__(self, root: RunTree, ledger: Ledger) -> None:
        self.root, self._ledger = root, ledger
        self._parents = {e.MAIN: root}
        self._visits: dict[str, _Visit] = {}
        self._delegating: dict[str, RunTree] = {}
        """The spans of the calls whose workers are at work. They outlast the node that opened them."""
        root.post()

    @contextmanager
    def worker(self, lane: Lane) -> Iterator[None]:
        above = self._span_of(lane.parent) if lane.parent else self.root
        self._parents[lane.name] = _open(above, f"worker {lane.name}", inputs={"task": lane.task})
        try:
            yield
        finally:
            _close_with_result(self._parents.pop(lane.name), lane)

    def _span_of(self, record: CallRecord) -> RunTree:
        """That of a call with items or a worker. After a resume it gets a new one."""
        id, visit = record.call.id, self._visits.get(record.lane)
        if id not in self._delegating:
            opened = visit.calls.pop(id, None) if visit else None
            self._delegating[id] = opened or self._open_call(self._parents[record.lane], id)
        return self._delegating[id]

    def end(self) -> None:
        for span in self._delegating.values():
            _close(span, error=INTERRUPTED)
        _close_with_result(self.root, self._ledger.main)

    @contextmanager
    def node(self, name: str, lane: Lane) -> Iterator[None]:
        span = _open(self._parents[lane.name], name)
        visit = self._visits[lane.name] = _Visit(span, span.start_time if name == "propose" else None)
        error = None
        try:
            with setting(call_spans, visit.calls):
                yield
        except BaseException as cause:
            error = INTERRUPTED if isinstance(cause, asyncio.CancelledError) else f"{type(cause).__name__}: {cause}"
            self._no_reply(visit, lane, error)
            raise
        finally:
            for record in (each for id in [*visit.calls] if (each := self._ledger.calls[id]).workers or each.items):
                self._span_of(record)
            del self._visits[lane.name]
            for call in visit.calls.values():
                _close(call, error=INTERRUPTED)
            _close(span, payloads.decided(visit.entries), error)

    def record(self, entry: e.AnyEntry) -> None:
        """Listens to the ledger."""
        if (visit := self._visits.get(entry.lane)) is None:
            return
        lane = self._ledger.lanes[entry.lane]
        match entry:
            case e.Reply():
                self._reply(visit, lane, entry)
            case e.Started():
                visit.calls[entry.call] = self._open_call(visit.span, entry.call)
            case e.Outcome():
                span = visit.calls.pop(entry.call, None) or self._delegating.pop(entry.call, None)
                _close(span or self._open_call(visit.span, entry.call), payloads.outcome(entry), entry.error or None)
            case e.Prompt(purpose=purpose) if purpose != "propose":  # that one is sent by the next node
                visit.asked = datetime.now(UTC)
            case e.Learned():
                self._no_reply(visit, lane, "The server refused the request.")
            case e.Halt(status="failed") | e.Halt(reason="seconds"):
                self._no_reply(visit, lane, f"{entry.status}: {entry.reason}")
        # These have spans of their own, or are too large for one.
        if not isinstance(entry, e.Reply | e.Started | e.Outcome | e.Items | e.Picture):
            visit.entries.append(entry)

    def _open_call(self, above: RunTree, call_id: str) -> RunTree:
        record = self._ledger.calls[call_id]
        above = self._span_of(record.parent) if record.parent else above
        return _open(above, record.call.tool, "tool", inputs=record.call.arguments, metadata={"call_id": call_id})

    def _reply(self, visit: _Visit, lane: Lane, reply: e.Reply) -> None:
        assert lane.request
        provider, _, model = reply.model.partition(":")
        metadata = {
            "step": self._ledger.usage.steps,
            "ls_provider": provider,
            "ls_model_name": model or provider,
            "ls_max_tokens": reply.reply_tokens,
            "usage_metadata": payloads.usage(reply),  # here, it is counted even when outputs are hidden
        }
        began = datetime.now(UTC) - timedelta(seconds=reply.seconds)
        span = _open(visit.span, reply.model, "llm", payloads.prompt(lane.request), metadata, began)
        _close(span, payloads.reply(reply) | {"usage_metadata": payloads.usage(reply)}, reply.fault or None)
        visit.asked = None

    def _no_reply(self, visit: _Visit, lane: Lane, why: str) -> None:
        if visit.asked and lane.request:
            _close(_open(visit.span, "no reply", "llm", payloads.prompt(lane.request), began=visit.asked), error=why)
        visit.asked = None


def _close_with_result(span: RunTree, lane: Lane) -> None:
    if (result := lane.result) is None:
        _close(span, error=INTERRUPTED)
    else:
        _close(span, result.model_dump(mode="json"), result.reason if result.status == "failed" else None)


def _open(
    parent: RunTree,
    name: str,
    kind: Any = "chain",
    inputs: Payload | None = None,
    metadata: Payload | None = None,
    began: datetime | None = None,
) -> RunTree:
    span = parent.create_child(name, kind, inputs=inputs, start_time=began, extra={"metadata": metadata})
    parent.child_runs.clear()  # or every prompt would stay in memory until the run ends
    span.post()
    return span


def _close(span: RunTree, outputs: Payload | None = None, error: str | None = None) -> None:
    span.end(outputs=outputs, error=error)
    span.patch(exclude_inputs=True)
