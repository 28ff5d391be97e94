"""This module renders calls and their results for the model. It may shorten them, but the ledger keeps them whole."""

from typing import Any

from clew.calling.prompts.tokens import both_ends, cut, estimate_tokens, within
from clew.config.texts import corrections, prompts
from clew.config.texts.escaping import escaped
from clew.config.texts.problems import call_text
from clew.evidence.index import Evidence
from clew.evidence.passages import passages_in
from clew.ledger.lane import CallRecord, Lane
from clew.plain import is_empty, shorten, to_text

_MOST_FACTS = 10
_FIRST_ROWS = 400
"""The tokens shown of a job's table that does not fit. They show its shape, and more could be taken for all of it."""
_LATEST_CALLS = 4


def show_result(record: CallRecord, evidence: Evidence, task: str, tokens: int) -> str:
    """Render one call's outcome for the model, in about `tokens`."""
    outcome, source = record.outcome, record.source
    assert outcome and source.outcome
    if outcome.status in ("held_back", "skipped"):
        return escaped(outcome.hint)
    same = record.same_result_as if record.started and not record.started.writes else None
    if same and same.turn == record.turn:
        return corrections.TWIN.format(original=same.call.id)
    id, value = source.call.id, source.outcome.value
    notes = [corrections.REPEAT.format(original=same.call.id)] if same else []
    if source.status != "ok":
        error = cut(prompts.error(source.outcome.error, source.outcome.hint), max(tokens, 60))
        so_far = "" if value is None else both_ends(to_text(value), tokens - estimate_tokens(error))
        body = escaped(f"{error}\n{so_far}".strip())
        return "\n".join((prompts.RESULT.format(id=record.call.id, tool=record.call.tool, body=body), *notes))
    if lines := within(facts_of(id, evidence, task), tokens // 2):
        notes.append(prompts.facts(lines))
    notes += [source.outcome.hint] if source.outcome.hint else [corrections.NOTHING_FOUND] * found_nothing(source)
    notes += [prompts.CITE] * bool(passages_in(value))
    text, room = _start_of(value, tokens * 4 + 1), tokens - estimate_tokens(" ".join(notes))
    shown = cut(text, room)
    if source.outcome.lines:
        shown, rest = _numbered(value, *source.outcome.lines, room)
        notes += rest
    elif source.outcome.is_output:
        text = "\n".join(f"{k}: {to_text(v)}" for k, v in value.items()) if isinstance(value, dict) else to_text(value)
        shown = both_ends(text, room)
        notes += [prompts.MIDDLE_LEFT_OUT.format(id=id)] * (shown != text)
    elif len(shown) < len(text) and source.items and source.workers:  # the model has no need to read the items again
        shown = cut(to_text([row | {"item": shorten(to_text(row["item"]), 30)} for row in value[:10]]), _FIRST_ROWS)
        notes.append(prompts.FIRST_ROWS.format(count=len(value)))
    elif len(shown) < len(text):
        shown = cut(shown, _FIRST_ROWS) if source.items else shown
        notes.append(prompts.CAPPED.format(id=id, shape=escaped(_shape(value))))
    return "\n".join((prompts.RESULT.format(id=id, tool=source.call.tool, body=escaped(shown)), *notes))


def _numbered(text: str, first: int, total: int, tokens: int) -> tuple[str, list[str]]:
    """Number as many of a file's lines as fit, and return them with a note of those that remain, if any."""
    lines = [f"{number}\t{line}" for number, line in enumerate(text.removesuffix("\n").split("\n"), first) if text]
    shown = within(lines, tokens - 30) or [cut(line, tokens - 50) for line in lines[:1]]
    if shown[:1] != lines[:1]:
        return shown[0], [prompts.LONG_LINE.format(line=first)]
    last = first + len(shown) - 1
    notes = [prompts.LINES_LEFT.format(first=first, last=last, total=total, next=last + 1)] if last < total else []
    return "\n".join(shown), notes


def is_cut_short(shown: str) -> bool:
    """Whether `show_result` gave only the start of a result."""
    return shown.endswith(prompts.HOW_TO_READ_ON)


def found_nothing(record: CallRecord) -> bool:
    """Whether a call that is not a write succeeded with an empty result."""
    outcome = record.outcome
    return outcome is not None and outcome.status == "ok" and not outcome.writes and is_empty(outcome.value)


def facts_of(id: str, evidence: Evidence, task: str, most: int = _MOST_FACTS) -> list[str]:
    """List the facts that code derived from one result, such as its counts and totals."""
    source = evidence.sources.get(id)
    if not source or not evidence.shows_facts:
        return []
    return [escaped(line) for line in evidence.derived.of(source).lines(task, most)]


def _shape(value: Any) -> str:
    if isinstance(value, list):
        return f"a list of {len(value):,} items"
    size = f"{len(to_text(value)):,} characters"
    if isinstance(value, dict):
        return f"a record of {size} with the fields {shorten(', '.join(value), 200)}"
    return f"a text of {size}"


def _start_of(value: Any, characters: int) -> str:
    """Return at least the first `characters` of a value's text. A list's item takes three characters or more."""
    return to_text(value[: characters // 3 + 2] if isinstance(value, list) else value)


def brief(record: CallRecord, evidence: Evidence, task: str, tokens: int) -> str:
    """Describe a call and how it ended, on one line."""
    outcome = record.source.outcome
    if outcome is None:
        ending = "not finished"
    elif outcome.status == "ok":
        facts = "; ".join(within(facts_of(record.source.call.id, evidence, task, 4), tokens // 2))
        text = shorten(_start_of(outcome.value, tokens * 16), tokens * 4)
        start = cut(text, tokens - estimate_tokens(facts))
        ending = f"{start}{'…' * (start != text)}" + (f" [{facts}]" if facts else "")
    else:
        ending = f"{outcome.status}: {shorten(outcome.error, 160)}"
    return escaped(f"{record.call.id} {call_text(record.call, 100)} → {ending}")


def _number(record: CallRecord) -> int:
    return int(record.call.id[1:].partition(".")[0])


def digest(calls: list[CallRecord], evidence: Evidence, task: str, tokens: int) -> str:
    """Summarise calls in about `tokens`, with no model. Writes get room first, and then the latest results."""
    ran = [record for record in calls if record.started or record.status in ("denied", "refused")]
    ranked = sorted(ran, key=lambda r: (not (r.started and r.started.writes), -_number(r)))[: tokens // 20]
    each = min(200, max(25, tokens // max(1, len(ranked)) - 25))
    kept = within((brief(record, evidence, task, each) for record in ranked), tokens - 8)
    lines = [line for _, line in sorted(zip(ranked, kept, strict=False), key=lambda pair: _number(pair[0]))]
    return "\n".join([prompts.LEFT_OUT.format(count=len(ran) - len(kept))] * (len(kept) < len(ran)) + lines)


def inherited_effects(calls: list[CallRecord], evidence: Evidence, tokens: int) -> str:
    """Describe, in about `tokens`, the calls that an earlier try at the task made. Writes come first."""
    ranked = sorted(calls, key=lambda record: not (record.started and record.started.writes))
    lines = within((brief(record, evidence, "", 40) for record in ranked), tokens)
    lines += [prompts.LEFT_OUT.format(count=len(calls) - len(lines))] * (len(lines) < len(calls))
    return "\n".join((prompts.ALREADY_MADE, "<result>", *lines, "</result>"))


def latest_calls(lane: Lane) -> list[str]:
    """Return a note with the number of calls and the status of the latest ones, or no note before the first call."""
    latest = (f"{r.call.id} {call_text(r.call, 60)} {r.status}" for r in lane.calls[-_LATEST_CALLS:])
    return [escaped(prompts.PROGRESS.format(count=len(lane.calls), latest="; ".join(latest)))] if lane.calls else []


def facts_across(evidence: Evidence, task: str) -> list[str]:
    """Return notes of the facts derived across each tool's several results, such as totals, the latest tool first."""
    notes = []
    for tool, derived in reversed(evidence.derived.across().items()) if evidence.shows_facts else ():
        lines = [escaped(line) for line in derived.lines(task, _MOST_FACTS)]
        if len(lines) > 1:  # the number of calls alone says nothing new
            notes.append(prompts.facts(lines, tool))
    return notes
