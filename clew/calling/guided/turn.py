"""A guided run's next turn: for each part of the task in order, more calls or its answer."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from clew.calling.guided import writes
from clew.calling.guided.absence import is_absent
from clew.calling.guided.aggregate import aggregate, choose_operation
from clew.calling.guided.answers import Answer
from clew.calling.guided.calls import ToolCandidate, candidate_for, choose_calls, likeliest
from clew.calling.guided.choices import Asking
from clew.calling.guided.gaps import in_vain, missed
from clew.calling.guided.matching import best_reading
from clew.calling.guided.parts import LONGEST_TASK, MOST_PARTS, Part, parts_of
from clew.calling.guided.passages import CLEAR, FAINT, quote, sentences_for
from clew.calling.guided.readings import Focus, Known, Reading
from clew.calling.guided.sheets import sheets_in
from clew.calling.replies.reader import make_calls
from clew.config.texts import problems, prompts
from clew.evidence.figures import FREE_TEXT
from clew.evidence.index import Evidence
from clew.ledger.entries import RawCall, Turn
from clew.ledger.lane import CallRecord, Lane, TurnRecord
from clew.result import Fact, Problem
from clew.text.words import roots
from clew.tools.builtin import own_tools
from clew.tools.contract import Tool

_LISTED = re.compile(r"(?::|\bone of) ((?:[^,:]{1,60}, )+[^,:]{1,60}?)\.?$")
_TURNS_A_PART = 5
_MOST_FAILURES = 5
_CERTAIN = 0.95
"""How well a sentence that was found for another part must answer this one, to spare it a search."""


@dataclass
class GuidedTurn:
    lane: Lane
    asked: str
    """The person's own task. A worker's is in a planner's words."""
    evidence: Evidence
    tools: Mapping[str, Tool]
    first_id: int
    """The number of the next call's id."""
    off: Collection[str]
    """The aids and checks that are switched off."""

    def __post_init__(self) -> None:
        calls = self.lane.own_calls
        self._made = {record.call.key for record in calls}
        refused = (v for r in calls if in_vain(r) for name, v in r.call.arguments.items() if name not in FREE_TEXT)
        self._known = Known(sheets_in(self.evidence, self.tools), roots(" ".join(map(str, refused))))
        self._known.verbs = writes.verbs(self.tools.values())
        for record in calls:
            if record.status == "error" and record.outcome and (listed := _LISTED.search(record.outcome.hint)):
                self._known.hinted[record.call.tool] = re.split(r", (?:or |and )?| or ", listed[1])

    def next_turn(self) -> Asking[Turn]:
        lines: list[str] = []
        facts: list[Fact] = []
        task = self.lane.task
        earlier = ". ".join(before.task for before in reversed(self.lane.earlier))[:LONGEST_TASK]
        parts = parts_of(task, earlier, self._known.verbs) if len(task) <= LONGEST_TASK else []
        if not 0 < len(parts) <= MOST_PARTS:
            refusal = problems.too_long(LONGEST_TASK, MOST_PARTS)
            return self._last_turn([refusal], [], [refusal])
        unheeded = writes.unheeded(task, parts, self.tools.values())
        doubts = [problems.passed_over(task, unheeded)] if unheeded else []
        for part in parts:
            outcome = yield from self._settle(part)
            if isinstance(outcome, Turn):
                return outcome
            lines += outcome.lines
            facts += outcome.facts
            doubts += outcome.doubts
            focus = self._known.focus = outcome.focus
            if part.is_premise and focus and focus.winner:
                self._known.focus = Focus(focus.sheet, [*focus.conditions, focus.winner])
            if outcome.facts and not outcome.doubts:
                self._known.accepted |= part.content
        return self._last_turn(lines, facts, doubts)

    def _last_turn(self, lines: list[str], facts: list[Fact], doubts: list[str]) -> Turn:
        lines, doubts = list(dict.fromkeys(lines)), list(dict.fromkeys(doubts))
        text = "\n".join(f"- {line}" for line in lines) if len(lines) > 1 else lines[0]
        found = [] if "coverage" in self.off else [Problem(check="coverage", message=doubt) for doubt in doubts]
        return Turn(text=text, facts=facts, doubts=found)

    def _settle(self, part: Part) -> Asking[Turn | Answer]:
        turns = self._turns_for(part)
        calls = [record for turn in turns for record in turn.calls]
        if ordered := writes.ordered(part, self.tools.values()):
            return (yield from self._write(part, ordered, calls))
        reading, sentences = best_reading(part, self._known), sentences_for(part, self.evidence)
        quotable = sentences[0].coverage if sentences and sentences[0].coverage >= FAINT else 0
        is_reckoning = reading and part.cues and reading.coverage >= 0.5 and not reading.doubts
        if reading and quotable > reading.coverage and not is_reckoning:
            reading = None
        may_call = len(turns) < _TURNS_A_PART and not (reading and reading.is_sequel)
        if may_call and (candidates := self._candidates(part, calls, reading, quotable)):
            return (
                yield from self._call(
                    part, candidates if "retrieval" in self.off else likeliest(candidates, part, reading)
                )
            )
        if reading and (operation := (yield from choose_operation(reading, "coverage" not in self.off))):
            answer = yield from aggregate(reading, operation)
            if reading.is_sequel and answer.focus and self._known.focus:
                answer.focus = replace(self._known.focus, winner=answer.focus.winner)
            if gaps := [r for r in missed(part, [*self._planned, *turns]) if r.call.tool == reading.sheet.tool.name]:
                answer.doubts.append(problems.left_out(map(_failure, gaps[:_MOST_FAILURES])))
            if answer.facts:
                return answer
        elif quotable:
            return (yield from quote(part, sentences, self.off))
        failures = [_failure(record) for record in calls if in_vain(record)]
        used = {record.call.tool for record in calls}
        has_some = reading or any(record.call.tool in used for record in missed(part, [*self._planned, *turns]))
        doubts = (
            []
            if not has_some and is_absent(part, calls, self.evidence, self.tools)
            else [problems.unanswered(part.text)]
        )
        return Answer(doubts=doubts, lines=[prompts.not_found(part.text, failures[:1])])

    def _write(self, part: Part, tools: list[Tool], calls: list[CallRecord]) -> Asking[Turn | Answer]:
        if calls:
            lines = [prompts.written(problems.call_text(r.call), _error(r)) for r in calls]
            # A call that the person denied is not done because they said so.
            failed = (line for line, r in zip(lines, calls, strict=True) if r.source.status not in ("ok", "denied"))
            return Answer(doubts=list(failed), lines=lines)
        # Narrowing is never off here: it is what keeps the model from making a value up.
        candidates = [candidate_for(tool, part, self._known, self._made, off=()) for tool in tools]
        if writes.is_plain(candidates, part, self.asked, self.tools.values()):
            return (yield from self._call(part, [candidate for candidate in candidates if candidate.choices]))
        return Answer(doubts=[problems.not_written(part.text)], lines=[prompts.not_done(part.text)])

    def _call(self, part: Part, candidates: list[ToolCandidate]) -> Asking[Turn]:
        tool, arguments = yield from choose_calls(part, candidates, self._made)
        written = [RawCall(name=tool.name, arguments=each) for each in arguments]
        return Turn(text=part.text, calls=make_calls(written, self.tools, self.first_id))

    def _candidates(
        self, part: Part, calls: list[CallRecord], reading: Reading | None, quotable: float
    ) -> list[ToolCandidate]:
        """The reads that could bring what the part still lacks. The better its answer so far, the fewer."""
        lacking = reading.missing if reading else part.content
        answered = {record.call.tool for record in calls if not in_vain(record)}
        is_open = bool(reading.doubts) if reading else not quotable

        def could_help(candidate: ToolCandidate) -> bool:
            if candidate.free and any(
                record.call.tool == candidate.tool.name for record in calls
            ):  # it would write the same
                return False
            if (
                candidate.origins == {"passage"} and not candidate.follows_up and part.span
            ):  # it would fetch the wrong ones
                return False
            if candidate.tool.name in answered and not (
                lacking & candidate.named or (is_open and candidate.follows_up)
            ):
                return False
            if reading and is_open:
                return not candidate.is_guess and bool(candidate.relevance(lacking) or candidate.follows_up)
            if reading:
                return bool(lacking & (candidate.vocabulary | candidate.named)) or (
                    candidate.searches and reading.coverage < 0.75
                )
            if quotable >= (CLEAR if calls else _CERTAIN):
                return not candidate.searches and candidate.relevance(lacking) >= (2 if part.cues else 3)
            return not quotable or (not candidate.is_guess and candidate.relevance(lacking) >= 1)

        reads = (tool for tool in own_tools(self.tools) if not tool.options.writes)
        candidates = (candidate_for(tool, part, self._known, self._made, self.off) for tool in reads)
        return [candidate for candidate in candidates if candidate.choices and could_help(candidate)]

    @property
    def _planned(self) -> list[TurnRecord]:
        """A plan's calls are not made again, so one that failed is a gap in any part that needs its tool."""
        return [turn for turn in self.lane.turns if turn.entry.planned and turn.entry.seq > self.lane.began]

    def _turns_for(self, part: Part) -> list[TurnRecord]:
        own = (turn for turn in self.lane.turns if turn.calls and turn.entry.seq > self.lane.began)
        return [turn for turn in own if turn.entry.text.rstrip(".?") == part.text.rstrip(".?")]


def _failure(record: CallRecord) -> str:
    return prompts.in_vain(problems.call_text(record.call), _error(record))


def _error(record: CallRecord) -> str:
    outcome = record.source.outcome
    return "" if outcome and outcome.status == "ok" else (outcome and outcome.error) or str(record.status)
