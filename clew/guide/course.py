"""A guided run's next turn: for each part of the task in order, more calls or its answer."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from clew.config.texts import problems, prompts
from clew.evidence.figures import FREE_TEXT
from clew.evidence.index import Evidence
from clew.guide.calls import Lead, choose_calls, lead_to
from clew.guide.choices import Asking
from clew.guide.offers import Offer
from clew.guide.parts import Part, names, parts_of
from clew.guide.passages import CLEAR, FAINT, quote, sentences_for
from clew.guide.readings import Known, Reading, best_reading
from clew.guide.reckon import Answer, choose_operation, reckon
from clew.guide.sheets import sheets_in
from clew.guide.vocabulary import roots
from clew.ledger.entries import RawCall, Turn
from clew.ledger.lane import CallRecord, Lane, TurnRecord
from clew.plain import to_text
from clew.prompts.results import found_nothing
from clew.replies.reader import make_calls
from clew.result import Fact, Problem
from clew.tools.builtin import own_tools
from clew.tools.contract import Tool

_TURNS_A_PART = 5


@dataclass
class Course:
    lane: Lane
    evidence: Evidence
    tools: Mapping[str, Tool]
    first_id: int
    """The number of the next call's id."""
    off: Collection[str]
    """The aids and checks that are switched off."""

    def __post_init__(self) -> None:
        calls = self.lane.own_calls
        self._made = {record.call.key for record in calls}
        refused = (v for r in calls if _in_vain(r) for name, v in r.call.arguments.items() if name not in FREE_TEXT)
        self._known = Known(sheets_in(self.evidence, self.tools), roots(" ".join(map(str, refused))))

    def next_turn(self) -> Asking[Turn]:
        lines: list[str] = []
        facts: list[Fact] = []
        doubts: list[str] = []
        for part in parts_of(self.lane.task, ". ".join(task for task, _ in reversed(self.lane.earlier))):
            outcome = yield from self._settle(part)
            if isinstance(outcome, Turn):
                return outcome
            lines += outcome.lines or [prompts.not_found(part.text, self._failures(part))]
            facts += outcome.facts
            doubts += outcome.doubts
            self._known.focus = outcome.focus
        lines = list(dict.fromkeys(lines))
        text = "\n".join(f"- {line}" for line in lines) if len(lines) > 1 else lines[0]
        found = [] if "coverage" in self.off else [Problem(check="coverage", message=doubt) for doubt in doubts]
        return Turn(text=text, facts=facts, doubts=found)

    def _settle(self, part: Part) -> Asking[Turn | Answer]:
        turns = self._turns_for(part)
        calls = [record for turn in turns for record in turn.calls]
        if writes := [record for record in calls if self.tools[record.call.tool].options.writes]:
            return Answer([], lines=list(map(_written, writes)), focus=self._known.focus)
        reading, sentences = best_reading(part, self._known), sentences_for(part, self.evidence)
        quotable = sentences[0].coverage if sentences and sentences[0].coverage >= FAINT else 0
        if (
            reading
            and quotable > reading.coverage
            and not (part.cues and reading.coverage >= 0.5 and not reading.doubts)
        ):
            reading = None
        if len(turns) < _TURNS_A_PART and (leads := self._leads(part, calls, reading, quotable)):
            tool, arguments = yield from choose_calls(part, leads, self._made)
            written = [RawCall(name=tool.name, arguments=each) for each in arguments]
            return Turn(text=part.text, calls=make_calls(written, self.tools, self.first_id))
        if self._writes_asked_for(part):
            return Answer([], [problems.not_written(part.text)], lines=[prompts.not_done(part.text)])
        if reading and (operation := (yield from choose_operation(reading, "coverage" not in self.off))):
            answer = yield from reckon(reading, operation)
            if answer.facts:
                return answer
        elif quotable:
            return (yield from quote(part, sentences, "retrieval" not in self.off))
        is_absent = calls and (all(map(_in_vain, calls)) or any(self._is_unknown(name) for name in names(part.text)))
        return Answer([], [] if is_absent else [problems.unanswered(part.text)])

    def _leads(self, part: Part, calls: list[CallRecord], reading: Reading | None, quotable: float) -> list[Lead]:
        """The calls that could bring what the part still lacks, the likeliest first."""
        for tool in self._writes_asked_for(part):
            lead = lead_to(tool, part, self._known, self._made, self.off)
            lead.ways = [way for way in lead.ways if all(map(_is_safe_to_write, way.values()))]
            if lead.ways:
                return [lead]
        reads = (tool for tool in own_tools(self.tools) if not tool.options.writes)
        leads = [lead for tool in reads if (lead := lead_to(tool, part, self._known, self._made, self.off)).ways]
        lacking = reading.missing if reading else part.content
        answered = {record.call.tool for record in calls if not _in_vain(record)}
        leads = [
            lead for lead in leads if lead.tool.name not in answered or (lacking & lead.named and not lead.searches)
        ]
        if reading and not reading.doubts:
            leads = [e for e in leads if lacking & (e.vocabulary | e.named) or (e.searches and reading.coverage < 0.75)]
        elif reading:
            leads = [lead for lead in leads if not lead.is_guess and (lead.relevance(lacking) or lead.follows_up)]
        elif quotable >= (CLEAR if calls else 0.95):
            leads = [lead for lead in leads if lead.relevance(lacking) >= 3 - bool(part.cues) and not lead.searches]
        if "retrieval" in self.off:
            return leads
        asked = lacking.union(*(cue.measures for cue in part.cues))
        merit = {lead.tool: (lead.relevance(asked) + 0.1) * (0.5 if lead.is_guess else 1) for lead in leads}
        ranked = sorted(leads, key=lambda lead: -merit[lead.tool])
        return [lead for lead in ranked[:3] if merit[lead.tool] >= 0.4 * merit[ranked[0].tool]]

    def _writes_asked_for(self, part: Part) -> list[Tool]:
        """A write is offered only for a part that begins with the tool's own verb."""
        writes = (tool for tool in self.tools.values() if tool.options.writes)
        asked = [t for t in writes if part.verb & roots(f"{t.name.partition('_')[0]} {t.description.split()[:1]}")]
        return sorted(asked, key=lambda tool: -len(roots(f"{tool.name} {tool.description}") & part.content))

    def _turns_for(self, part: Part) -> list[TurnRecord]:
        own = (turn for turn in self.lane.turns if turn.calls and turn.entry.seq > self.lane.began)
        return [turn for turn in own if turn.entry.text == part.text]

    def _is_unknown(self, name: str) -> bool:
        """Whether every tool that was asked about a name found nothing, and no result has it."""
        asked = [record for record in self.lane.own_calls if name in record.call.arguments.values()]
        shown = (to_text(source.data) for source in self.evidence.sources.values())
        return bool(asked) and all(map(_in_vain, asked)) and not any(name in text for text in shown)

    def _failures(self, part: Part) -> list[str]:
        failed = [record for turn in self._turns_for(part) for record in turn.calls if _in_vain(record)]
        return [prompts.in_vain(problems.call_text(r.call), r.outcome.error) for r in failed[:1] if r.outcome]


def _in_vain(record: CallRecord) -> bool:
    return record.source.status != "ok" or found_nothing(record.source)


def _is_safe_to_write(offer: Offer) -> bool:
    """Code never spreads a write over rows that it picked itself, and never guesses at one."""
    return offer.origin == "task" or (offer.origin == "result" and len(offer.values) == 1)


def _written(record: CallRecord) -> str:
    outcome = record.source.outcome
    assert outcome
    return prompts.written(problems.call_text(record.call), outcome.status == "ok", outcome.error)
