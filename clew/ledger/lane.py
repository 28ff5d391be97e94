"""The state of one lane, which is the run's own line of work or a worker's, as built from its entries."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from clew.config.texts import prompts
from clew.ledger import entries as e
from clew.ledger.parts import Call, Echo, Message
from clew.result import Problem, Result

STEERED = "steered"
"""The reason why a worker stops when a person sends the run a message."""
GOAL = "command"
"""The name of the check that runs `checks.command`."""


@dataclass
class Request:
    """Exactly what a model is sent."""

    purpose: e.Purpose
    messages: list[Message]
    tools: list[dict[str, Any]] = field(default_factory=list)
    shape: dict[str, Any] | None = None
    """A JSON Schema that the reply is decoded under."""
    tokens: int = 0
    """An estimate of its size."""
    window: int = 0
    reply_tokens: int = 0
    must_call: bool = False
    """The reply must be a call, if the server can enforce that."""
    reminder: str = ""
    pictures: Mapping[str, e.Picture] = field(default_factory=dict)
    """The pictures that the model may be shown, by their digests."""

    def after(self, previous: "Request | None") -> e.Prompt:
        """Return this request as an entry that holds only what differs from the previous request."""
        before = previous.messages if previous else []
        pairs = enumerate(zip(before, self.messages, strict=False))
        shared = next((i for i, (a, b) in pairs if a is not b and a != b), min(len(before), len(self.messages)))
        return e.Prompt(
            purpose=self.purpose,
            shared=shared,
            messages=self.messages[shared:],
            tools=None if previous and previous.tools == self.tools else self.tools,
            shape=self.shape,
            must_call=self.must_call,
            reminder=self.reminder,
            tokens=self.tokens,
            window=self.window,
            reply_tokens=self.reply_tokens,
        )

    @classmethod
    def restore(cls, prompt: e.Prompt, previous: "Request | None") -> "Request":
        """Rebuild a request from its entry and the previous request. This is the reverse of `after`."""
        messages = (previous.messages[: prompt.shared] if previous else []) + prompt.messages
        tools = previous.tools if previous and prompt.tools is None else prompt.tools or []
        sizes = prompt.tokens, prompt.window, prompt.reply_tokens
        return cls(prompt.purpose, messages, tools, prompt.shape, *sizes, prompt.must_call, prompt.reminder)


@dataclass(eq=False)
class CallRecord:
    """The state of one tool call, gathered from all the entries about it."""

    call: Call
    lane: str
    turn: int
    """The seq of the turn that proposed it."""
    started: e.Started | None = None
    held: e.Held | None = None
    decision: e.Decision | None = None
    """A person's decision on the call. It is cleared when the call starts."""
    approved_as: str | None = None
    """The signature of the tool that a person approved it for."""
    note: str = ""
    """What the person said with their approval or denial."""
    replies: list[Any] = field(default_factory=list)
    """A person's answers to the questions that its tool asked."""
    outcome: e.Outcome | None = None
    original: "CallRecord | None" = None
    """The earlier call that this one repeats."""
    same_result_as: "CallRecord | None" = None
    """The lane's previous call with the same arguments, if this one ran and brought the same."""
    is_insisted: bool = False
    """It is a write that was held back, and then asked for again."""
    is_progress: bool = False
    """The call brought its lane something new."""
    edited: Call | None = None
    """The call as a person left it, if they changed its arguments."""
    parent: "CallRecord | None" = None
    """The `for_each` that it is an item of, or the program that made it."""
    asked: Call | None = None
    """The call as it was proposed, if a person or middleware has changed its arguments."""
    replaced: "CallRecord | None" = None
    """The call that was the run's latest with this key, before this one."""
    reached: "list[CallRecord]" = field(default_factory=list)
    """A program's calls in the order in which it made them. Its other children come from rehearsals."""
    items: e.Items | None = None
    children: "list[CallRecord]" = field(default_factory=list)
    workers: "list[Lane]" = field(default_factory=list)
    """A `for_each` has a call or a worker for each item, and a specialist has one worker."""
    ended: set[str] = field(default_factory=set)
    """The ids of the children, and the names of the workers, that have ended."""

    def below(self) -> "Iterator[CallRecord]":
        """Yield every call that was made on this call's behalf, at any depth."""
        for each in (*self.children, *(record for worker in self.workers for record in worker.calls)):
            yield each
            yield from each.below()

    @property
    def may_have_effects(self) -> bool:
        """Whether the call started and is not a declared read. One that delegates has no effects of its own."""
        return self.started is not None and not self.started.reads and not (self.items or self.workers)

    @property
    def is_guess(self) -> bool:
        """Whether the call was refused for a value that is in neither the task nor a result."""
        return self.outcome is not None and (self.status, self.outcome.cause) == ("refused", "argument")

    @property
    def waiting(self) -> bool:
        """Whether the call waits for a person's decision, or for its time."""
        return self.held is not None and self.decision is None and self.outcome is None

    @property
    def status(self) -> str | None:
        """The status of the call's outcome, or None if it has not ended."""
        return self.outcome.status if self.outcome else None

    @property
    def source(self) -> "CallRecord":
        """The call whose result answers this one."""
        return self.original.source if self.original and self.status == "repeat" else self


@dataclass(eq=False)
class TurnRecord:
    """One turn, with its calls, the reply that it came from, and the verdicts on its draft."""

    entry: e.Turn
    calls: list[CallRecord]
    reply: e.Reply | None = None
    """None for a turn that code made."""
    verdict: e.Verdict | None = None
    critique: e.Verdict | None = None

    @property
    def echo(self) -> Echo | None:
        """The data that the server wants sent back with this turn's calls, if any."""
        return self.reply.echo if self.reply else None

    @property
    def is_draft(self) -> bool:
        """Whether the turn is a draft answer, and neither calls nor a correction."""
        return not self.calls and not self.entry.correction

    @property
    def open_calls(self) -> list[CallRecord]:
        """The turn's calls that have no outcome yet."""
        return [record for record in self.calls if record.outcome is None]

    @property
    def unmet_goal(self) -> list[Problem]:
        """The problem of a draft at which `checks.command` failed."""
        return [each for each in self.verdict.problems if each.check == GOAL] if self.verdict else []

    @property
    def rejection(self) -> e.Verdict | None:
        """The verdict that sent this draft back."""
        return next((v for v in (self.verdict, self.critique) if v and v.send_back), None)


class Exchange(NamedTuple):
    """A task that was followed up, with the seqs between which it was worked on."""

    task: str
    answer: str
    began: int
    ended: int
    pictures: list[str]


@dataclass(eq=False)
class Lane:
    """The state of one line of work. A run has a main lane, and each worker a lane of its own."""

    name: str
    task: str = ""
    began: int = 0
    """The seq of the task."""
    earlier: list[Exchange] = field(default_factory=list)
    turns: list[TurnRecord] = field(default_factory=list)
    without_calls: list[TurnRecord] = field(default_factory=list)
    """The turns that are drafts or unusable replies. They are few, however long the run."""
    calls: list[CallRecord] = field(default_factory=list)
    latest: dict[str, CallRecord] = field(default_factory=dict)
    """For each call key, the latest call that ran for the current task."""
    inherited: list[CallRecord] = field(default_factory=list)
    """The calls with effects that an earlier try at its task made. Its model is told of them."""
    chose_at: int = 0
    """The seq of the model's latest reply to a closed question."""
    compaction: e.Compaction | None = None
    request: Request | None = None
    """The latest request."""
    reminders: dict[int, str] = field(default_factory=dict)
    """The note that each prompt ended with, by the lane's `place` at that time."""
    unsent: bool = False
    """The latest request asks for the next turn, and has had no reply."""
    plans: list[e.Plan] = field(default_factory=list)
    split: e.Split | None = None
    gathered: bool = False
    halt: e.Halt | None = None
    result: Result | None = None
    parent: CallRecord | None = None
    """For a worker that a call started, that call."""
    account: str = e.MAIN
    """The lane whose limits on steps and calls it uses up: each item has its own."""
    pictures: list[str] = field(default_factory=list)
    """The digests of the task's pictures."""
    messages: list[e.Steered] = field(default_factory=list)
    """What a person has sent since the task."""
    prompted_at: int = 0
    read_until: int = 0
    """The seqs of the latest prompt for a turn, and of the latest one that got its reply."""

    @property
    def has_unread(self) -> bool:
        """Whether a person's message is newer than all that the model has replied to."""
        return bool(self.messages) and self.messages[-1].seq > self.read_until

    @property
    def whole_task(self) -> str:
        """The task, followed by the person's later messages."""
        return "\n\n".join((self.task, *(prompts.LATER_MESSAGE.format(text=each.text) for each in self.messages)))

    @property
    def is_worker(self) -> bool:
        """Whether this is a worker's lane, and not the main one."""
        return self.name != e.MAIN

    @property
    def is_item(self) -> bool:
        """Whether the lane works on one item of a `for_each`."""
        return self.parent is not None and self.parent.items is not None

    @property
    def leads(self) -> bool:
        """Whether the lane is an agent's own line of work: the run's main lane, or a specialist's."""
        return not self.is_worker or (self.parent is not None and not self.is_item)

    @property
    def shared_halt(self) -> e.Halt | None:
        """The lane's halt, if that holds up the whole run and not only this worker."""
        halt = self.halt
        if not halt or halt.reason in ("repeats", "reply_tokens", STEERED):
            return None
        is_its_own = halt.reason in ("steps", "tool_calls") or (halt.status == "failed" and not halt.outage)
        return None if self.is_item and is_its_own else halt

    @property
    def stops_others(self) -> bool:
        """Whether the lane's halt stops the other workers. Waiting does not, so a person can decide for all at once."""
        return (halt := self.shared_halt) is not None and halt.status != "waiting"

    @property
    def last_turn(self) -> TurnRecord | None:
        """The latest turn, if there is one."""
        return self.turns[-1] if self.turns else None

    @property
    def final(self) -> bool:
        """Whether the lane has a result that no resume will change."""
        return self.result is not None and self.result.status in ("answered", "flagged")

    @property
    def own_calls(self) -> list[CallRecord]:
        """The calls made for the current task, and not for one that it follows up."""
        return self.calls[bisect.bisect(self.calls, self.began, key=lambda record: record.turn) :]

    @property
    def effects(self) -> list[CallRecord]:
        """The current task's calls that may have had effects, including those made on their behalf."""
        return [each for record in self.own_calls for each in (record, *record.below()) if each.may_have_effects]

    @property
    def own_turns(self) -> list[TurnRecord]:
        """The turns of the current task, and not of one that it follows up."""
        return self.turns[bisect.bisect(self.turns, self.began, key=lambda turn: turn.entry.seq) :]

    @property
    def place(self) -> int:
        """The seq of the latest part of the conversation: the task, a message, or a turn that was not unusable."""
        usable = (turn.entry.seq for turn in reversed(self.turns) if not turn.entry.correction)
        return max(self.began, next(usable, 0), *(each.seq for each in self.messages[-1:]))

    def idle_turns(self, reply_tokens: int) -> list[TurnRecord]:
        """Return the latest turns in a row that brought nothing new, the latest first."""
        since = self.messages[-1].seq if self.messages else self.began

        def is_idle(turn: TurnRecord) -> bool:
            # A draft has its own bound, and a reply that was cut off may fit the limit that holds now.
            is_fresh = turn.entry.seq < since or (turn.entry.cut_at or reply_tokens) < reply_tokens
            is_progress = turn.entry.lane != self.name or any(record.is_progress for record in turn.calls)
            return not ((turn.is_draft and not turn.unmet_goal) or is_fresh or is_progress)

        return list(itertools.takewhile(is_idle, reversed(self.turns)))

    def sent_back(self, by: str) -> int:
        """Count the drafts of the current task that "check" or "critic" sent back, other than for an unmet goal."""
        bounded = (turn.rejection for turn in self.without_calls if not turn.unmet_goal)
        return sum(rejection is not None and rejection.by == by for rejection in bounded)

    def begin_task(self, task: e.Task) -> None:
        """Begin a task. After an earlier one, keep its calls as evidence, and its compaction."""
        if self.task:
            answer = self.result.answer if self.result else ""
            self.earlier.append(Exchange(self.whole_task, answer, self.began, task.seq - 1, self.pictures))
        self.task, self.began, self.pictures = task.text, task.seq, task.pictures
        if self.compaction:
            cut = sum(bool(turn.calls) for turn in self.turns[: self.compaction.cut])
            self.compaction = self.compaction.model_copy(update={"cut": cut})
        self.turns = [turn for turn in self.turns if turn.calls]
        self.plans, self.without_calls, self.messages, self.latest, self.gathered = [], [], [], {}, False
        self.split = self.halt = self.result = None

    def add_turn(self, turn: TurnRecord) -> None:
        """Add a turn and its calls to the lane."""
        self.turns.append(turn)
        self.calls.extend(turn.calls)
        if not turn.calls:
            self.without_calls.append(turn)


def unfinished(workers: list[Lane]) -> list[Lane]:
    """Return the workers that have no result yet, or none at all if one has halted in a way that stops the others."""
    return [] if any(each.stops_others for each in workers) else [each for each in workers if each.result is None]


def first_halt(workers: Iterable[Lane]) -> e.Halt | None:
    """Return the halt that holds the workers up. Waiting for a person comes first, since no setting resolves that."""
    return min(filter(None, (each.shared_halt for each in workers)), key=lambda h: h.status != "waiting", default=None)
