"""Turning a ledger's entries into the spans of a trace, as they are appended or long after."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from langsmith import Client, RunTree

from clew.ledger import entries as e
from clew.ledger.lane import CallRecord, Lane
from clew.ledger.ledger import Ledger
from clew.views.tracing import payloads
from clew.views.tracing.payloads import Payload
from clew.views.tracing.spans import Span

INTERRUPTED = "Interrupted."
MOST_SPANS = 20_000
"""LangSmith takes 25,000 in one trace. After so many, further work goes into a new trace of the same thread."""


@dataclass
class _Work:
    """A lane's open spans."""

    span: Span
    node: Span | None = None
    entries: list[e.AnyEntry] = field(default_factory=list)
    """What the node has appended so far, other than what has a span of its own."""
    latest: float = 0.0
    asked: float | None = None
    """When the request that has no reply yet was made."""
    reply: tuple[Span, e.Reply] | None = None
    """A reply that waits for its turn, which has the ids of its calls."""


class Trace:
    """A listener on a ledger, which covers a run from its start or resume until its process stops working on it.

    Args:
        client: Where the spans go. With None they are only kept track of.
        shift: Seconds to add to every time.
    """

    def __init__(self, ledger: Ledger, root: Span, client: Client | None, metadata: Payload, shift: float = 0) -> None:
        self.root, self.client = root, client
        self._ledger, self._metadata, self._shift = ledger, metadata, shift
        self._lanes = {e.MAIN: _Work(root)}
        self._calls: dict[str, Span] = {}
        self._parts = [root]
        self._sizes: Counter[str] = Counter()
        self._now, self._seq = root.start.timestamp(), 0

    def begin(self, tags: list[str] | None = None) -> None:
        """Send the root span."""
        kind = {"ls_agent_type": "subagent" if "." in self.root.order else "root"}
        self._send_start(self.root, "clew", "chain", {"task": self._ledger.main.task}, kind, tags)

    def span_of(self, call: str) -> RunTree:
        """Return a running call's span, as a parent for what its tool traces."""
        span, extra = self._calls[call], {"metadata": self._metadata}
        return RunTree(name="call", id=span.id, extra=extra, ls_client=self.client, replicas=[], **span.fields)

    def record(self, entry: e.AnyEntry) -> None:
        """Open and close the spans that an entry stands for."""
        self._now, self._seq, lane = entry.at + self._shift, entry.seq, self._ledger.lanes[entry.lane]
        if entry.node:
            self._enter(lane, entry.node[0], self._now - entry.node[1])
        elif isinstance(entry, e.Reply | e.Started) and lane.name not in self._lanes:  # format 1 has no nodes
            self._enter(lane, "work", self._now)
        if (work := self._lanes.get(lane.name)) is None:
            return
        self._close_reply(work, entry if isinstance(entry, e.Turn) else None)
        match entry:
            case e.Prompt():
                work.asked = self._now
            case e.Reply():
                self._open_reply(work, lane, entry)
            case e.Started():
                self._call(self._ledger.calls[entry.call])
            case e.Outcome():
                self._close(self._call(self._ledger.calls[entry.call]), payloads.outcome(entry), entry.error or None)
                del self._calls[entry.call]
            case e.Learned():
                self._no_reply(work, lane, "The server refused the request.")
            case e.Halt(status="failed") | e.Halt(reason="seconds" | "cancelled"):
                self._no_reply(work, lane, f"{entry.status}: {entry.reason}")
            case e.Halt() | e.Steered():
                work.asked = None
        work.latest = self._now
        if not isinstance(entry, e.Reply | e.Started | e.Outcome | e.Items | e.Called | e.Picture):
            work.entries.append(entry)
        if isinstance(entry, e.End) and lane.is_worker:
            self._leave(lane)

    def end(self, at: float | None = None) -> None:
        """Close every span that is still open, the root with the run's result and the others as interrupted."""
        self._now = max(self._now, at or 0)
        for name in reversed([*self._lanes]):
            self._leave(self._ledger.lanes[name])
        for span in self._calls.values():
            self._close(span, error=INTERRUPTED)
        for span in self._parts[1:]:
            self._close(span)

    def _enter(self, lane: Lane, node: str, at: float) -> None:
        if lane.name not in self._lanes:
            above = self._with_room(self._call(lane.parent) if lane.parent else self.root)
            self._lanes[lane.name] = _Work(self._open(above, f"worker {lane.name}", at, {"task": lane.task}))
        self._close_node(work := self._lanes[lane.name])
        work.node = self._open(work.span if lane.is_worker else self._with_room(self.root), node, at, {})

    def _leave(self, lane: Lane) -> None:
        work, result = self._lanes[lane.name], lane.result
        if work.asked and lane.unsent and not result:
            self._enter(lane, "propose", work.asked)
            work.latest = self._now
        self._no_reply(work, lane, INTERRUPTED)
        self._close_node(self._lanes.pop(lane.name))
        error = (result.reason if result.status == "failed" else None) if result else INTERRUPTED
        self._close(work.span, result.model_dump(mode="json") if result else None, error)

    def _close_node(self, work: _Work) -> None:
        self._close_reply(work, None)
        if work.node:
            self._close(work.node, payloads.decided(work.entries), at=work.latest)
        work.node, work.entries = None, []

    def _call(self, record: CallRecord) -> Span:
        """Return a call's span, and open it if this trace has none."""
        if (id := record.call.id) not in self._calls:
            work = self._lanes.get(record.lane, self._lanes[e.MAIN])
            above = self._with_room(self._call(record.parent)) if record.parent else work.node or work.span
            about = {"call_id": id, "tool_call_id": id}
            self._calls[id] = self._open(above, record.call.tool, self._now, record.call.arguments, "tool", **about)
        return self._calls[id]

    def _with_room(self, span: Span) -> Span:
        if self._sizes[span.order[:58]] < MOST_SPANS:
            return span
        if self._sizes[self._parts[-1].order[:58]] >= MOST_SPANS:
            self._parts.append(Span.root(span.project, self._now, id=self.root.child(str(len(self._parts)), 0).id))
            about = {"ls_agent_type": "subagent", "continues": str(self.root.id)}
            name = f"clew, part {len(self._parts)}"
            self._send_start(self._parts[-1], name, "chain", {"task": self._ledger.main.task}, about)
        return self._parts[-1]

    def _open_reply(self, work: _Work, lane: Lane, reply: e.Reply) -> None:
        sent = payloads.prompt(lane.request) if lane.request and self.client else {}
        about = payloads.model_metadata(reply) | {"step": self._ledger.usage.steps}
        span = self._open(work.node or work.span, reply.model, self._now - reply.seconds, sent, "llm", **about)
        work.reply, work.asked = (span, reply), None

    def _close_reply(self, work: _Work, turn: e.Turn | None) -> None:
        if work.reply:
            (span, reply), work.reply = work.reply, None
            self._close(span, payloads.reply(reply, turn), reply.fault or None, reply.at + self._shift)

    def _no_reply(self, work: _Work, lane: Lane, why: str) -> None:
        if work.asked and lane.request:
            sent, about = payloads.prompt(lane.request), {"ls_message_format": "completions"}
            self._close(self._open(work.node or work.span, "no reply", work.asked, sent, "llm", **about), error=why)
        work.asked = None

    def _open(self, above: Span, name: str, at: float, inputs: Payload, kind: str = "chain", **about: Any) -> Span:
        # Spans of one millisecond stay in order.
        span = above.child(f"{self._seq} {name}", at + self._seq % 1000 / 1e6)
        self._send_start(span, name, kind, inputs, about)
        return span

    def _send_start(
        self, span: Span, name: str, kind: Any, inputs: Payload, about: Payload, tags: list[str] | None = None
    ) -> None:
        self._sizes[span.order[:58]] += 1
        if self.client:
            extra = {"metadata": self._metadata | about}
            self.client.create_run(name, inputs, kind, id=span.id, extra=extra, tags=tags, **span.fields)

    def _close(self, span: Span, outputs: Payload | None = None, error: str | None = None, at: float = 0) -> None:
        if self.client:
            end = max(span.start, datetime.fromtimestamp(at or self._now, UTC))
            self.client.update_run(span.id, outputs=outputs, error=error, end_time=end, **span.fields)
