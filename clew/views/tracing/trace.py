"""The spans of one trace, which covers a run from its start or resume until the process stops working on it."""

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
class _ActiveNode:
    """The node that a lane is in, with the entries and the calls that it has made so far."""

    span: RunTree
    asked: datetime | None
    """When the request that has no reply yet went out."""
    entries: list[e.AnyEntry] = field(default_factory=list)
    calls: dict[str, RunTree] = field(default_factory=dict)


class Trace:
    """A listener on the ledger that opens and closes spans as the run proceeds."""

    def __init__(self, root: RunTree, ledger: Ledger) -> None:
        self.root, self._ledger = root, ledger
        self._parents = {e.MAIN: root}
        self._nodes: dict[str, _ActiveNode] = {}
        self._delegating: dict[str, RunTree] = {}
        """The spans of the calls whose workers are running. They outlast the node that opened them."""
        root.post()

    @contextmanager
    def worker(self, lane: Lane) -> Iterator[None]:
        """Keep a span open for a worker's lane during the block."""
        above = self._span_of(lane.parent) if lane.parent else self.root
        self._parents[lane.name] = _open(above, f"worker {lane.name}", inputs={"task": lane.task})
        try:
            yield
        finally:
            _close_with_result(self._parents.pop(lane.name), lane)

    def _span_of(self, record: CallRecord) -> RunTree:
        """Return the span of a call that has items or a worker. After a resume, open a new one."""
        id, node = record.call.id, self._nodes.get(record.lane)
        if id not in self._delegating:
            opened = node.calls.pop(id, None) if node else None
            self._delegating[id] = opened or self._open_call(self._parents[record.lane], id)
        return self._delegating[id]

    def end(self) -> None:
        """Close the root span with the run's result, and any call that is still open as interrupted."""
        for span in self._delegating.values():
            _close(span, error=INTERRUPTED)
        _close_with_result(self.root, self._ledger.main)

    @contextmanager
    def node(self, name: str, lane: Lane) -> Iterator[None]:
        """Keep a span open for a node of the graph during the block."""
        span = _open(self._parents[lane.name], name)
        node = self._nodes[lane.name] = _ActiveNode(span, span.start_time if name == "propose" else None)
        error = None
        try:
            with setting(call_spans, node.calls):
                yield
        except BaseException as cause:
            error = INTERRUPTED if isinstance(cause, asyncio.CancelledError) else f"{type(cause).__name__}: {cause}"
            self._no_reply(node, lane, error)
            raise
        finally:
            for record in (each for id in [*node.calls] if (each := self._ledger.calls[id]).workers or each.items):
                self._span_of(record)
            del self._nodes[lane.name]
            for call in node.calls.values():
                _close(call, error=INTERRUPTED)
            _close(span, payloads.decided(node.entries), error)

    def record(self, entry: e.AnyEntry) -> None:
        """Add a new ledger entry to the span of the node that its lane is in."""
        if (node := self._nodes.get(entry.lane)) is None:
            return
        lane = self._ledger.lanes[entry.lane]
        match entry:
            case e.Reply():
                self._reply(node, lane, entry)
            case e.Started():
                node.calls[entry.call] = self._open_call(node.span, entry.call)
            case e.Outcome():
                span = node.calls.pop(entry.call, None) or self._delegating.pop(entry.call, None)
                _close(span or self._open_call(node.span, entry.call), payloads.outcome(entry), entry.error or None)
            case e.Prompt(purpose=purpose) if purpose != "propose":  # that one is sent by the next node
                node.asked = datetime.now(UTC)
            case e.Learned():
                self._no_reply(node, lane, "The server refused the request.")
            case e.Halt(status="failed") | e.Halt(reason="seconds"):
                self._no_reply(node, lane, f"{entry.status}: {entry.reason}")
        # These have spans of their own, or are too large for one.
        if not isinstance(entry, e.Reply | e.Started | e.Outcome | e.Items | e.Picture):
            node.entries.append(entry)

    def _open_call(self, above: RunTree, call_id: str) -> RunTree:
        record = self._ledger.calls[call_id]
        above = self._span_of(record.parent) if record.parent else above
        return _open(above, record.call.tool, "tool", inputs=record.call.arguments, metadata={"call_id": call_id})

    def _reply(self, node: _ActiveNode, lane: Lane, reply: e.Reply) -> None:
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
        span = _open(node.span, reply.model, "llm", payloads.prompt(lane.request), metadata, began)
        _close(span, payloads.reply(reply) | {"usage_metadata": payloads.usage(reply)}, reply.fault or None)
        node.asked = None

    def _no_reply(self, node: _ActiveNode, lane: Lane, why: str) -> None:
        if node.asked and lane.request:
            _close(_open(node.span, "no reply", "llm", payloads.prompt(lane.request), began=node.asked), error=why)
        node.asked = None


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
