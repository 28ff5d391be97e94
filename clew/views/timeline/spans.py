"""Turning a ledger into a tree of spans: steps with their calls and checks, and workers."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from clew.config.texts.problems import call_text
from clew.ledger import entries as e
from clew.ledger.lane import CallRecord, Lane, Request
from clew.ledger.ledger import Ledger
from clew.plain import shorten, to_text
from clew.views.timeline.words import counted, duration

Kind = Literal["step", "call", "check", "worker", "note"]
State = Literal["ok", "problem", "open"]


@dataclass(eq=False)
class Step:
    """One request to a model, with its reply if it has one."""

    prompt: e.Prompt
    compacted: bool
    number: int = 0
    reply: e.Reply | None = None

    @property
    def tokens(self) -> int:
        """The prompt's size in tokens, as the server counted it or else as estimated."""
        return self.reply.input_tokens if self.reply else self.prompt.tokens


@dataclass(eq=False)
class Span:
    """One row of the timeline: a step, call, check, worker or note, with its start and end in seconds."""

    kind: Kind
    name: str
    summary: str
    start: float
    end: float
    state: State = "ok"
    about: Step | CallRecord | e.Verdict | Lane | None = None
    timed: bool = True
    """False for what took no time of its own, such as a notice or a call that never ran."""
    children: list["Span"] = field(default_factory=list)
    is_folded: bool = False
    """Whether its children are the items of a for_each, which are shown only when asked for."""

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "Span"]]:
        """Yield this span and all below it, depth first, each with its depth."""
        yield depth, self
        for child in self.children:
            yield from child.walk(depth + 1)


class Timeline:
    """The spans of a run's current task. Times are running time, so the wait between resumes leaves no gap."""

    def __init__(self, ledger: Ledger, status: str) -> None:
        """Build the timeline. `status` is shown if the run has no result: running, queued or interrupted."""
        self.ledger, self.result = ledger, ledger.main.result
        self.status = self.result.status if self.result else status
        last = ledger.entries[-1]
        self.seconds = last.clock + (max(0.0, time.time() - last.at) if self.status == "running" else 0)
        self.spans: list[Span] = []
        self.steps: list[Step] = []
        self._workers: dict[str, Span] = {}
        self._calls: dict[str, Span] = {}
        self._asking: dict[str, Step] = {}
        self._latest: dict[str, Span] = {}
        self._proposals: dict[str, Span] = {}
        self._compacted: set[str] = set()
        self._clocks: dict[str, float] = {}
        for entry in ledger.entries[ledger.main.began :]:
            self._add(entry)
            self._clocks[entry.lane] = entry.clock
        for lane, step in self._asking.items():
            self._unanswered(lane, step)
        for lane, span in self._workers.items():
            self._finish_worker(lane, span)

    def overview(self) -> list[str]:
        """Return the parts of the run's headline: its topology, model, usage and duration."""
        settings, usage = self.ledger.settings, self.ledger.usage
        # A model that was passed in code has no name in the settings, so it is taken from its replies.
        replied = (step.reply.model for step in self.steps if step.reply)
        model = settings.get("model", {}).get("name") or next(replied, "")
        spent = [counted(usage.steps, "step"), counted(usage.tool_calls, "call"), counted(usage.tokens, "token")]
        cost = f"${usage.cost:.4f}" if usage.cost else ""
        parts = (settings.get("topology", "loop"), model, *spent, cost, duration(self.seconds))
        return [part for part in parts if part]

    def request(self, step: Step) -> Request:
        """Return what the model was sent at a step, rebuilt from the differences that the ledger stores."""
        request = None
        for entry in self.ledger.entries[: step.prompt.seq]:
            if isinstance(entry, e.Prompt) and entry.lane == step.prompt.lane:
                request = Request.restore(entry, request)
        assert request
        request.reply_tokens = step.reply.reply_tokens if step.reply else request.reply_tokens
        return request

    def _add(self, entry: e.AnyEntry) -> None:
        lane = entry.lane
        match entry:
            case e.Task():
                self._workers[lane] = Span("worker", f"worker {lane}", shorten(entry.text, 200), entry.clock, 0)
                (self._calls[entry.parent].children if entry.parent else self.spans).append(self._workers[lane])
            case e.Items():
                self._items(entry)
            case e.Called():
                self._called(entry)
            case e.Steered():
                self._note(entry, "message", entry.text)
            case e.Amended():
                self._note(entry, "middleware", f"changed the arguments of {entry.call}")
            case e.Compaction():
                self._compacted.add(lane)
                self._note(entry, "compacted", f"the first {counted(entry.cut, 'turn')} left the prompt")
            case e.Prompt():
                self._asking[lane] = Step(entry, lane in self._compacted)
            case e.Reply():
                self._replied(entry)
            case e.Turn():
                self._turn(entry)
            case e.Plan() if entry.steps:
                self._latest[lane].summary = f"plans {', '.join(step.tool for step in entry.steps)}"
            case e.Split() if entry.parts and self.steps and self.steps[-1].prompt.purpose == "split":
                self._latest[lane].summary = f"splits the task into {len(entry.parts)} parts"
            case e.Verdict():
                self._verdict(entry)
            case e.Notice():
                self._note(entry, "notice", entry.text, "problem")
            case e.Halt():
                self._note(entry, entry.status, entry.reason or "for a person, or for its time", "problem")
            case e.Opened():
                self._opened(entry)

    def _opened(self, opening: e.Opened) -> None:
        before = [each for each in self.ledger.openings if each.seq < opening.seq]
        if opening.fork_of:
            self._note(opening, "forked", f"from {opening.fork_of}")
        elif opening.queued is not None:
            self._note(opening, "resumed", "through the queue")
        elif not before or before[-1].queued is None:  # else a worker only took what was queued
            self._note(opening, "resumed", "")

    def _place(self, lane: str, span: Span) -> Span:
        (self._workers[lane].children if lane else self.spans).append(span)
        return span

    def _note(self, entry: e.Entry, name: str, text: str, state: State = "ok") -> None:
        self._place(entry.lane, Span("note", name, text, entry.clock, entry.clock, state, timed=False))

    def _step(self, lane: str, step: Step, summary: str, start: float, end: float, state: State) -> Span:
        self.steps.append(step)
        step.number = len(self.steps)
        return self._place(lane, Span("step", f"step {step.number}", summary, start, end, state, step))

    def _replied(self, reply: e.Reply) -> None:
        step = self._asking.pop(reply.lane)
        step.reply = reply
        self._compacted.discard(reply.lane)
        summary = {"critique": "critiques the draft", "summary": "summarises earlier turns"}.get(reply.purpose)
        if reply.purpose == "choose":
            summary = _choice(step.prompt, reply)
        start, state = max(0.0, reply.clock - reply.seconds), _state(reply.cut_off or reply.fault)
        self._latest[reply.lane] = self._step(reply.lane, step, summary or reply.purpose, start, reply.clock, state)
        if reply.purpose == "propose":
            self._proposals[reply.lane] = self._latest[reply.lane]

    def _unanswered(self, lane: str, step: Step) -> None:
        halt = self.ledger.lanes[lane].halt
        if self.status == "running" and not halt:
            self._step(lane, step, "waiting for the model", step.prompt.clock, self.seconds, "open")
            return
        siblings = self._workers[lane].children if lane else self.spans
        was_sent = not halt or halt.status != "stopped" or halt.reason == "seconds"
        self._step(lane, step, "no reply" if was_sent else "not sent", step.prompt.clock, self._clocks[lane], "problem")
        if halt:  # the halt's note says why there is no reply, so it goes after the step
            siblings[-2:] = reversed(siblings[-2:])

    def _turn(self, turn: e.Turn) -> None:
        calls = [self._call(self.ledger.calls[call.id], turn.clock) for call in turn.calls]
        end = max((call.end for call in calls), default=turn.clock)
        if turn.planned:
            summary = counted(len(calls), "call") if calls else f"drafts: {shorten(turn.text, 200)}"
            span = self._place(turn.lane, Span("note", "as planned", summary, turn.clock, end, children=calls))
            self._latest |= {} if calls else {turn.lane: span}
            return
        step = self._proposals.pop(turn.lane, None)
        if step is None:  # in format 1, code made turns from a guided model's choices
            step = self._place(turn.lane, Span("note", "guided", "", turn.clock, end, timed=bool(calls)))
            self._latest[turn.lane] = step
        step.children += calls
        if calls:
            tools = Counter(call.tool for call in turn.calls)
            step.summary = "calls " + ", ".join(f"{tool} ×{n}" if n > 1 else tool for tool, n in tools.items())
        elif turn.correction:
            step.summary, step.state = f"sent back: {shorten(turn.correction, 200)}", "problem"
        else:
            step.summary = f"drafts: {shorten(turn.text, 200)}"

    def _call(self, record: CallRecord, proposed: float) -> Span:
        outcome, started = record.outcome, record.started
        start = started.clock if started else outcome.clock if outcome else proposed
        span = Span("call", record.call.id, self.describe(record), start, start, "problem", record, timed=bool(started))
        self._calls[record.call.id] = span
        if outcome:
            span.end = outcome.clock
            span.state = _state(outcome.status not in ("ok", "repeat", "skipped"))
        elif record.waiting:
            span.state = "open"
        elif self.status == "running":
            span.end, span.state = self.seconds if started else start, "open"
        return span

    def _items(self, items: e.Items) -> None:
        record, span = self.ledger.calls[items.call], self._calls[items.call]
        span.children, span.is_folded = [self._call(each, items.clock) for each in record.children], True
        failed = sum(each.source.status not in (None, "ok", "skipped") for each in record.children)
        ended = (worker.result for worker in record.workers if worker.name in record.ended)
        failed += sum(not result or result.status != "answered" for result in ended)
        done = f"{len(record.ended):,} of {counted(len(items.values), 'item')}" + f", {failed:,} failed" * bool(failed)
        span.summary, span.state = f"{done}: {call_text(record.call)}", "problem" if failed else span.state

    def _called(self, entry: e.Called) -> None:
        if entry.call.id not in self._calls:
            program, span = self.ledger.calls[entry.program], self._calls[entry.program]
            if not span.is_folded:
                span.summary, span.is_folded = f"{counted(len(program.reached), 'call')}: {span.summary}", True
            span.children.append(self._call(self.ledger.calls[entry.call.id], entry.clock))

    def describe(self, record: CallRecord) -> str:
        """Describe a call in one line. Any status but success comes first, where a narrow screen cannot cut it off."""
        call, outcome = call_text(record.call), record.outcome
        if outcome is None:
            words = ("running", "queued") if self.status == "running" else ("interrupted", "not run")
            if record.held and record.held.until:
                return f"sleeps until {time.ctime(record.held.until)}: {call}"
            return f"{'waits for a person' if record.waiting else words[not record.started]}: {call}"
        if outcome.status == "ok":
            return f"{call} → {shorten(to_text(outcome.value), 120)}"
        if outcome.status == "repeat":
            return f"same as {outcome.same_as}: {call}"
        return f"{outcome.status.replace('_', ' ')}: {call} → {shorten(outcome.error or outcome.hint, 200)}"

    def _verdict(self, verdict: e.Verdict) -> None:
        summary = f"passed, {counted(len(verdict.facts), 'fact')} checked" if verdict.facts else "passed"
        if verdict.problems:
            more = f" (and {len(verdict.problems) - 1} more)" if verdict.problems[1:] else ""
            summary = f"{'sent back' if verdict.send_back else 'flagged'}: {verdict.problems[0].message}{more}"
        start, state = self._clocks.get(verdict.lane, verdict.clock), _state(verdict.problems)
        span = Span("check", verdict.by, summary, start, verdict.clock, state, verdict)
        self._latest[verdict.lane].children.append(span)

    def _finish_worker(self, lane: str, span: Span) -> None:
        span.about = self.ledger.lanes[lane]
        result = span.about.result
        is_live = result is None and self.status == "running"
        span.end = self.seconds if is_live else self._clocks[lane]
        span.start = min((child.start for child in span.children), default=span.end)  # it may have waited for a slot
        span.state = "open" if is_live else _state(result is None or result.status != "answered")


def _choice(prompt: e.Prompt, reply: e.Reply) -> str:
    question = f" for: {shorten(prompt.messages[-1].text, 160)}" if prompt.messages else ""
    return f"chooses {shorten(reply.text, 60) or 'nothing'}{question}"


def _state(fault: object) -> State:
    return "problem" if fault else "ok"
