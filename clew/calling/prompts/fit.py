"""Fitting a lane's turns into the window. Compaction is rare and large, so that prompts keep their prefix."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from clew.calling.prompts.results import digest, show_result
from clew.calling.prompts.tokens import cut, weigh, weigh_messages
from clew.config.settings import Memory
from clew.config.texts import corrections, prompts
from clew.evidence.index import Evidence
from clew.ledger.entries import Compaction, Message
from clew.ledger.lane import Lane, Request, TurnRecord
from clew.plain import to_json

# Shares of the room that is left beside the system prompt, the tools and the task.
_ONE_RESULT, _ONE_TURN, _KEPT_TURNS, _DIGEST, _STATUS = 0.35, 0.6, 0.15, 0.2, 0.2


class DoesNotFit(Exception):
    pass


@dataclass(frozen=True)
class Window:
    size: int
    reply_tokens: int
    scale: float = 1.0
    """Reported tokens for each estimated one, in the latest request."""

    @property
    def room(self) -> int:
        return int(self.size * 0.98) - self.reply_tokens - 16

    def tokens(self, measured: int, new: int) -> int:
        """Text that the server has not yet counted may be of a denser kind, and gets no discount."""
        return int(measured * self.scale + new * max(self.scale, 1.0))


@dataclass
class Frame:
    """What a prompt holds besides the turns."""

    system: str
    tools: list[dict[str, Any]]
    as_text: bool
    """Calls and results go as plain messages, for a model with no tool calling."""
    status: Callable[[int], str]
    """What has been done so far, in at most so many tokens."""
    examples: list[Message] = field(default_factory=list)


@dataclass
class Fitter:
    lane: Lane
    evidence: Evidence
    memory: Memory
    _shown: dict[tuple[TurnRecord, int, bool], tuple[list[Message], int]] = field(default_factory=dict)

    def fit(self, frame: Frame, window: Window, summary: str | None = None) -> tuple[Request, Compaction | None]:
        """The next request, and the compaction that it needs, if any."""
        lane = self.lane
        free = self._free(frame, window)
        current = lane.compaction or Compaction(cut=0, digest="")
        request = self._request(frame, window, current, free)
        if request.tokens <= window.room:
            return request, None
        for squeeze in (1, 0.6, 0.3, 0.1, 0):
            room = int(free * squeeze)
            position = max(current.cut, self._cut(frame, room)) if squeeze > 0.1 else len(lane.turns)
            compaction = Compaction(cut=position, digest=self._digest(position, int(room * _DIGEST), summary))
            request = self._request(frame, window, compaction, room)
            if request.tokens <= window.room:
                self._shown.clear()
                return request, compaction
        raise DoesNotFit(
            f"The task (about {weigh(lane.task):,} tokens), the instructions ({weigh(frame.system):,}) and the tools "
            f"({weigh(to_json(frame.tools)):,}) do not fit a window of {window.size:,} tokens with "
            f"{window.reply_tokens:,} kept for the reply. Raise model.context_tokens, or shorten the largest of them."
        )

    def _free(self, frame: Frame, window: Window) -> int:
        """The room for turns. It ignores small changes of scale, so that a turn reads the same in every prompt."""
        fixed = weigh(frame.system + to_json(frame.tools) + self.lane.task) + weigh_messages(frame.examples)
        return max(0, int(window.room / max(1.0, int(window.scale * 4) / 4)) - fixed)

    def result_tokens(self, frame: Frame, window: Window) -> int:
        return min(self.memory.result_tokens, int(self._free(frame, window) * _ONE_RESULT))

    def _cut(self, frame: Frame, room: int) -> int:
        """Where the turns that stay begin: the latest one, and those before it that fit a small share."""
        turns, spent = self.lane.turns, 0
        for position in range(len(turns) - 1, -1, -1):
            spent += self._turn(turns[position], frame, room)[1]
            if spent > room * _KEPT_TURNS:
                return min(position + 1, len(turns) - 1)
        return 0

    def _digest(self, position: int, tokens: int, summary: str | None) -> str:
        calls = [record for turn in self.lane.turns[:position] for record in turn.calls]
        if not calls or tokens < 30:
            return ""
        if self.memory.policy == "trim":
            return prompts.trimmed(len(calls))
        if summary:
            return prompts.summary(cut(summary, tokens))
        return prompts.digest(digest(calls, self.evidence, self.lane.task, tokens))

    def _request(self, frame: Frame, window: Window, compaction: Compaction, room: int) -> Request:
        lane = self.lane
        turns = [self._turn(turn, frame, room) for turn in lane.turns[compaction.cut :]]
        earlier = [prompts.earlier_task(cut(a, room // 30), cut(b, room // 15)) for a, b in lane.earlier[-2:] if room]
        task = prompts.task(lane.task)
        # The task opens the conversation too, unless it is long or is a follow-up to what comes next.
        opening = [] if not turns else earlier or [task if weigh(task) < room / 8 else prompts.TASK_AT_THE_END]
        ending = [frame.status(int(room * _STATUS)), task]
        head = [Message(role="system", text=frame.system), *(frame.examples if room else ())]
        head.append(_user(*(opening if turns else earlier), compaction.digest))
        tail = [_user(*ending)]
        messages = _merged([*head, *(message for shown, _ in turns for message in shown), *tail])
        new = weigh_messages(tail) + (turns[-1][1] if turns else 0)
        measured = weigh_messages(head) + weigh(to_json(frame.tools)) + sum(weight for _, weight in turns[:-1])
        tokens = window.tokens(measured, new)
        return Request("propose", messages, frame.tools, None, tokens, window.size, window.reply_tokens)

    def _turn(self, turn: TurnRecord, frame: Frame, room: int) -> tuple[list[Message], int]:
        key = (turn, room, frame.as_text)
        if key not in self._shown:
            messages = self._calls(turn, frame.as_text, room) if turn.calls else self._rejection(turn, frame, room)
            self._shown[key] = messages, weigh_messages(messages)
        return self._shown[key]

    def _calls(self, turn: TurnRecord, as_text: bool, room: int) -> list[Message]:
        """A turn's calls with their results: the two are kept or dropped together."""
        share = max(20, int(room * _ONE_TURN / len(turn.calls)) - 50)
        tokens = min(self.memory.result_tokens, int(room * _ONE_RESULT), share)
        results = [show_result(record, self.evidence, self.lane.task, tokens) for record in turn.calls]
        calls = turn.entry.calls
        if as_text:
            written = "\n".join(to_json({"tool": call.tool, "arguments": call.arguments}) for call in calls)
            return [Message(role="assistant", text=written), _user(*results)]
        answers = (Message(role="tool", text=text, answers=call.id) for call, text in zip(calls, results, strict=True))
        return [Message(role="assistant", text=cut(turn.entry.text, room // 10), calls=calls), *answers]

    def _rejection(self, turn: TurnRecord, frame: Frame, room: int) -> list[Message]:
        problems = turn.rejection.problems[:8] if turn.rejection else []
        told = _user(cut(turn.entry.correction or corrections.rejected(problems), room // 3))
        said = cut(turn.entry.text, room // 3)
        if frame.as_text and said:
            said = to_json({"answer": said})
        return [Message(role="assistant", text=said), told] if said else [told]


def _user(*parts: str) -> Message:
    return Message(role="user", text="\n\n".join(part for part in parts if part))


def _merged(messages: list[Message]) -> list[Message]:
    """Without two user messages in a row, which some chat templates refuse."""
    merged: list[Message] = []
    for message in messages:
        if merged and merged[-1].role == message.role == "user":
            merged[-1] = _user(merged[-1].text, message.text)
        else:
            merged.append(message)
    return merged
