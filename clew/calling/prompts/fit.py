"""This module fits a lane's turns into the context window.

While there is room, a prompt starts with the one before, which is what a server's cache needs. So a note for the model
is appended to the last message, and stays there. Compaction is rare, and removes many turns at once.
"""

import bisect
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from clew.calling.prompts.conversation import Conversation, Reminded, Rendered, message_of
from clew.calling.prompts.results import digest, is_cut_short, show_result
from clew.calling.prompts.tokens import cut, estimate_messages, estimate_tokens, within
from clew.config.settings import Memory
from clew.config.texts import corrections, prompts
from clew.config.texts.escaping import escaped
from clew.evidence.index import Evidence
from clew.ledger.entries import Compaction
from clew.ledger.lane import Exchange, Lane, Request, TurnRecord
from clew.ledger.parts import Message
from clew.plain import shorten, to_json, to_text
from clew.tools.contract import Tool
from clew.tools.schemas import Schema

# Shares of the room that is left beside the system prompt, the tools and the task.
_ONE_RESULT, _ONE_TURN, _KEPT_TURNS, _DIGEST, _NOTES, _EARLIER_TASKS = 0.35, 0.6, 0.15, 0.2, 0.2, 0.25
_MOST_LISTS, _NEXT_ITEMS = 50, 10
_SMALL_WINDOW = 16_384
_TASK_DISTANCE = 1200
"""In a small window, which small models have, the task is restated once so many characters have come after it."""


class DoesNotFit(Exception):
    """A request is too long for the context window, even after compaction."""


@dataclass(frozen=True)
class Window:
    """A window is a model's context size, with the part of it that is kept for the reply."""

    size: int
    reply_tokens: int
    scale: float = 1.0
    """The ratio of the tokens that the server reported to those estimated, in the latest request."""

    @property
    def room(self) -> int:
        """The tokens that the prompt may take."""
        return int(self.size * 0.98) - min(self.reply_tokens, self.size // 2) - 16

    def tokens(self, measured: int, new: int) -> int:
        """Scale an estimate to the server's count. New text may be denser, so its estimate is never lowered."""
        return int(measured * self.scale + new * max(self.scale, 1.0))


@dataclass
class PromptParts:
    """These are the parts of a request other than the lane's turns."""

    system: str
    tools: list[Tool] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Notes for the end of the prompt, the most important first."""
    reserve: list[Tool] = field(default_factory=list)
    """Tools that are offered too, once some result is not shown whole."""
    as_text: bool = False
    """Calls and results go as plain messages, and the notes and the task end every prompt."""
    shape: Schema | None = None
    must_call: bool = False
    examples: list[Message] = field(default_factory=list)


@dataclass
class PromptBuilder:
    """A prompt builder turns one lane's history into requests, and caches the turns that it has rendered."""

    lane: Lane
    evidence: Evidence
    memory: Memory
    result_tokens: int = 600
    """The room that one result had in the latest prompt."""
    _rendered: dict[tuple[TurnRecord, int, bool], Rendered] = field(default_factory=dict)
    _reminded: Reminded = field(default_factory=dict)

    def fit(self, parts: PromptParts, window: Window, summary: str | None = None) -> tuple[Request, Compaction | None]:
        """Return the next request, and the compaction that it needs, if any."""
        lane, free = self.lane, self._free(parts, window)
        self.result_tokens = min(self.memory.result_tokens, int(free * _ONE_RESULT))
        held = lane.compaction if lane.compaction and lane.compaction.window >= window.size else None
        request = self._request(parts, window, held, free)
        if request.tokens <= window.room:
            return request, None
        earliest = max(held.cut if held else 0, len(lane.turns) - len(lane.own_turns))
        for fraction in (1, 0.6, 0.3, 0.1, 0):
            room = int(free * fraction)
            position = max(earliest, self._cut(parts, room)) if fraction > 0.1 else len(lane.turns)
            told = self._digest(position, int(room * _DIGEST), summary)
            compaction = Compaction(cut=position, digest=told, window=window.size)
            request = self._request(parts, window, compaction, room)
            if request.tokens <= window.room:
                self._rendered.clear()
                self._reminded.clear()
                return request, compaction
        task, system, tools = map(estimate_tokens, (lane.task, parts.system, to_json(request.tools)))
        raise DoesNotFit(
            f"The task (about {task:,} tokens), the instructions ({system:,}) and the tools "
            f"({tools:,}) do not fit a window of {window.size:,} tokens with "
            f"{window.reply_tokens:,} kept for the reply. Raise model.context_tokens, or shorten the largest of them."
        )

    def _free(self, parts: PromptParts, window: Window) -> int:
        """Return the room for turns. Small changes of scale are ignored, so a turn reads the same in every prompt."""
        tools = to_json(_schemas([*parts.tools, *parts.reserve]))
        fixed = estimate_tokens(parts.system + tools + self.lane.task) + estimate_messages(parts.examples)
        return max(0, int(window.room / max(1.0, int(window.scale * 4) / 4)) - fixed)

    def _cut(self, parts: PromptParts, room: int) -> int:
        """Return the index of the first turn to keep. The latest stays, with those before it that fit a small share."""
        turns, spent = self.lane.turns, 0
        for position in range(len(turns) - 1, -1, -1):
            spent += self._turn(turns[position], parts, room).tokens
            if spent > room * _KEPT_TURNS:
                return min(position + 1, len(turns) - 1)
        return 0

    def _digest(self, position: int, tokens: int, summary: str | None) -> str:
        calls = [record for turn in self.lane.turns[:position] for record in turn.calls]
        if not calls or tokens < 30:
            return ""
        if self.memory.policy == "trim":
            return prompts.TRIMMED.format(count=len(calls))
        if summary:
            return prompts.SUMMARY.format(text=cut(summary, tokens))
        progress = self._progress(position, tokens // 3)
        lines = digest(calls, self.evidence, self.lane.task, tokens - estimate_tokens(progress))
        return f"{prompts.DIGEST.format(lines=lines)}\n{progress}".strip()

    def _progress(self, position: int, tokens: int) -> str:
        """Describe how far the calls have come through each list, and the model's latest remarks beside its calls."""
        turns = (turn for turn in reversed(self.lane.turns[:position]) if turn.calls and turn.entry.text)
        remarks = (prompts.REMARK.format(call=t.calls[0].call.id, text=shorten(t.entry.text, 400)) for t in turns)
        lists = within(map(escaped, _progress_through_lists(self.evidence)), tokens // 2)
        return "\n".join((*lists, *reversed(within(remarks, tokens - estimate_tokens("\n".join(lists))))))

    def _request(self, parts: PromptParts, window: Window, compaction: Compaction | None, room: int) -> Request:
        lane = self.lane
        head = [Message(role="system", text=parts.system), *(parts.examples if room else ())]
        sections = self._sections(compaction, parts, room)
        conversation = Conversation(self._reminded)
        place = lane.place
        for seq, rendered in sections:
            conversation.add(rendered)
            if not parts.as_text and seq != place:  # that one gets its reminder now
                conversation.remind(lane.reminders.get(seq, ""))
        conversation.remind(reminder := self._reminder(parts, window, conversation, room))
        is_whole = not compaction and all(rendered.is_whole for _, rendered in sections)
        tools = _schemas([*parts.tools, *(() if is_whole else parts.reserve)])
        new = sections[-1][1].tokens + estimate_tokens(reminder)
        estimate = estimate_messages(head) + estimate_tokens(to_json(tools)) + conversation.tokens
        messages, kept = [*head, *conversation.messages], "" if parts.as_text else reminder
        sizes = window.tokens(estimate - new, new), window.size, window.reply_tokens
        return Request("propose", messages, tools, parts.shape, *sizes, parts.must_call, kept)

    def _sections(self, compaction: Compaction | None, parts: PromptParts, room: int) -> list[tuple[int, Rendered]]:
        """Render the conversation in order, each part with the seq of its entry. No compaction removes a message."""
        lane = self.lane
        made_at = (compaction.seq or math.inf) if compaction else 0  # one that is not recorded yet has no seq
        gone = bisect.bisect(lane.earlier, made_at, key=lambda exchange: exchange.ended)
        task = prompts.TASK.format(text=lane.task) if parts.examples else lane.task
        asked = [*((e.began, e.task, e.pictures) for e in lane.earlier[gone:]), (lane.began, task, lane.pictures)]
        if compaction:
            texts = *_in_brief(lane.earlier[:gone], room), compaction.digest, asked[0][1]
            asked[0] = 0, "\n\n".join(filter(None, texts)), asked[0][2]
        turns = lane.turns[compaction.cut if compaction else 0 :]
        told = [(turn.entry.seq, self._turn(turn, parts, room)) for turn in turns]
        told += ((seq, message_of("user", text, pictures=pictures)) for seq, text, pictures in asked)
        told += ((each.ended, message_of("assistant", each.answer)) for each in lane.earlier[gone:])
        told += ((each.seq, message_of("user", each.text)) for each in lane.messages)
        return sorted(told, key=lambda part: part[0])

    def _reminder(self, parts: PromptParts, window: Window, conversation: Conversation, room: int) -> str:
        """Write the prompt's last text: the last reply's correction, new notes, and the task if it lies far back."""
        task, last = self.lane.whole_task, self.lane.last_turn
        told = [last.entry.correction] if last and self._is_left_out(last, parts) and not parts.must_call else []
        fresh = (note for note in parts.notes if not any(note in earlier for earlier in conversation.reminders))
        lines = within("\n\n".join((*told, *fresh)).strip().split("\n"), int(room * _NOTES))
        farthest = max(_TASK_DISTANCE, 4 * len(task))
        latest = self.lane.messages[-1].text if self.lane.messages else task
        distance = min(conversation.length_since(each, farthest) for each in {task, latest}) + sum(map(len, lines))
        is_far = window.size <= _SMALL_WINDOW and distance > farthest
        is_sent_back = last and (last.rejection or last.entry.unclear)  # the model is to answer the task, not the check
        is_due = is_far or ((parts.as_text or is_sent_back) and distance > 0 and estimate_tokens(task) < room / 4)
        return "\n".join((*lines, *(["", prompts.TASK.format(text=task)] if is_due else []))).strip()

    def _is_left_out(self, turn: TurnRecord, parts: PromptParts) -> bool:
        """Whether a turn is hidden. A model copies its own bad reply, so it sees one only when asked what it meant."""
        is_asked = turn.entry.unclear and turn is self.lane.last_turn and not parts.must_call and not parts.shape
        return not is_asked if turn.entry.correction else turn.is_draft and not turn.rejection

    def _turn(self, turn: TurnRecord, parts: PromptParts, room: int) -> Rendered:
        if self._is_left_out(turn, parts):
            return Rendered([], 0)
        key = (turn, room, parts.as_text)
        if key not in self._rendered:
            self._rendered[key] = (self._calls if turn.calls else self._rejection)(turn, parts.as_text, room)
        return self._rendered[key]

    def _calls(self, turn: TurnRecord, as_text: bool, room: int) -> Rendered:
        """Render a turn's calls with their results. The two are kept or dropped together."""
        share = max(20, int(room * _ONE_TURN / len(turn.calls)) - 50)
        tokens = min(self.memory.result_tokens, int(room * _ONE_RESULT), share)
        results = [show_result(record, self.evidence, self.lane.task, tokens) for record in turn.calls]
        calls = turn.entry.calls
        pictures = [each for record in turn.calls if record.outcome for each in record.outcome.pictures]
        if as_text:
            written = "\n".join(to_json({"tool": call.tool, "arguments": call.arguments}) for call in calls)
            messages = [Message(role="assistant", text=written)]
            messages += message_of("user", *results, pictures=pictures).messages
        else:
            messages = [Message(role="assistant", text=cut(turn.entry.text, room // 10), calls=calls, echo=turn.echo)]
            messages += (Message(role="tool", text=text, answers=c.id) for c, text in zip(calls, results, strict=True))
            messages[-1].pictures = pictures
        return Rendered(messages, estimate_messages(messages), not any(map(is_cut_short, results)))

    def _rejection(self, turn: TurnRecord, as_text: bool, room: int) -> Rendered:
        problems = turn.rejection.problems[:8] if turn.rejection else []
        told = cut(turn.entry.correction or corrections.rejected(problems), room // 3)
        draft = cut(turn.entry.text, room // 3) or "…"
        said = to_json({"answer": draft}) if as_text else draft
        messages = [Message(role="assistant", text=said), Message(role="user", text=told)]
        return Rendered(messages, estimate_messages(messages))


def _in_brief(earlier: list[Exchange], room: int) -> list[str]:
    """Retell as many of the latest exchanges as fit. The share is rounded, so that it outlasts a change of task."""
    share = int(room * _EARLIER_TASKS)
    share -= share % 100 if share > 500 else 0
    told = (
        prompts.EARLIER_TASK.format(task=cut(each.task, share // 4), answer=cut(each.answer, share // 2))
        for each in reversed(earlier)
    )
    return within(told, share)[::-1]


def _progress_through_lists(evidence: Evidence) -> Iterator[str]:
    """Yield a line for each list for some of whose items, but not all, a tool was called. A compaction keeps it."""
    passed = evidence.passed()
    for source in itertools.islice(evidence.sources.values(), _MOST_LISTS):
        others = {tool: values for tool, values in passed.items() if tool != source.tool}
        for table in (table for table in (source.tables[:20] if others else ()) if table.counted and table.rows):
            columns = ([to_text(row.get(field)) for row in table.rows] for field in list(table.rows[0])[:3])
            keys = [column for column in columns if len(set(column)) == len(column)]
            for tool, values in others.items():
                left = min(([key for key in column if key not in values] for column in keys), key=len, default=[])
                if 0 < len(left) < (whole := len(table.rows)):
                    done, coming = whole - len(left), ", ".join(left[:_NEXT_ITEMS])
                    yield prompts.LIST_PROGRESS.format(tool=tool, done=done, whole=whole, result=source.id, next=coming)


def _schemas(tools: list[Tool]) -> list[Schema]:
    return [tool.schema for tool in dict.fromkeys(tools)]
