"""This module lists the writes that did not happen, whatever the draft says."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import PurePath
from typing import Any

from clew.calling.replies.reader import begun_calls, make_calls
from clew.config.texts import corrections, problems
from clew.errors import ToolError
from clew.evidence.failures import reported_error, succeeded
from clew.evidence.index import Evidence
from clew.ledger.lane import CallRecord, Lane
from clew.ledger.ledger import Ledger
from clew.nodes.made_before import is_outdated
from clew.nodes.run import Run
from clew.nodes.screening import refused
from clew.plain import to_text
from clew.result import Problem
from clew.tools.contract import Tool
from clew.tools.items import items_of
from clew.tools.scope import ToolScope

ToolOf = Callable[[CallRecord], Tool | None]
"""A function that finds the tool that does a call's work, if that is known."""


def open_writes(calls: list[CallRecord], ledger: Ledger, evidence: Evidence, tool_of: ToolOf) -> list[Problem]:
    """List the writes that did not happen or are not confirmed, and that no later turn made good."""
    every = [each for record in calls for each in (record, *record.below())]
    made = [each for each in dict.fromkeys(every) if each.may_have_effects and succeeded(each)]
    made_good = {record.call.key: record.turn for record in made}
    failed = {record.call.key for record in calls if record.started and not succeeded(record)}
    later_calls = _Corrections([record for record in made if record.call.key not in failed], ledger, evidence, tool_of)
    found: dict[str, str] = {}
    for record in calls:
        key = record.call.key or record.call.tool
        if made_good.get(key, 0) > record.turn or key in found or not (ending := _ending(record, calls)):
            continue
        if correction := later_calls.correction_of(record):
            made_good[key] = correction.turn
        else:
            found[key] = problems.write(record.call, *ending)
    return [Problem(check="writes", message=message) for message in found.values()]


def _ending(record: CallRecord, calls: list[CallRecord]) -> tuple[str, str] | None:
    """Return the status and the error of a call that is an open write unless something made it good."""
    outcome, first = record.outcome, record.original
    if outcome is None:
        is_asking = record.held and record.held.why == "question" and not (record.started and record.started.writes)
        return ("uncertain", "") if record.may_have_effects and not is_asking else None
    if outcome.status == "held_back" and first and not (record.parent and record.parent.items):
        if first.turn == record.turn:  # it may have been meant twice
            return "twin", ""
        return ("held_back", "") if first.status != "ok" and first not in calls else None
    if outcome.status in ("denied", "unconfirmed") or (outcome.writes and outcome.status in ("error", "refused")):
        return outcome.status, outcome.error
    return ("error", said) if outcome.writes and (said := reported_error(record)) else None


def cut_off_writes(lane: Lane, run: Run) -> Iterator[CallRecord]:
    """Yield the writes in a lane's replies that were cut off, as if each had been refused."""
    for turn in (turn for turn in lane.without_calls if turn.entry.cut_at):
        for call in make_calls(begun_calls(turn.reply, run.tools) if turn.reply else [], run.tools, 1):
            record = CallRecord(call, lane.name, turn.entry.seq)
            record.outcome = refused(run, record, corrections.REPLY_CUT_OFF, "")
            yield from [record] * record.outcome.writes


def not_run_again(calls: list[CallRecord], ledger: Ledger) -> Iterator[str]:
    """Describe the repeats that did not run and are no failure, but that a reader could take for done.

    Either the first was made for another task, or a write came between the two and may have undone it.
    """
    last_start = {record.call.key: record.turn for record in calls if record.started}
    for record in calls:
        if record.status == "held_back" and not _ending(record, calls):
            assert record.original
            may_mislead = record.original not in calls or is_outdated([record.original], record, calls)
            if may_mislead and last_start.get(record.call.key, 0) <= record.turn:
                yield problems.MADE_BEFORE.format(problems.call_text(record.call))
        done = [item.source for item in record.children if item.status == "repeat"]
        if done and is_outdated(done, record, ledger.calls.values()):
            yield problems.ITEMS_MADE_BEFORE.format(len(done), record.call.id)
        for worker in record.workers if record.items and record.outcome else ():
            yield from not_run_again(worker.calls, ledger)


@dataclass
class _Corrections:
    """This class finds the later call, with other arguments, that makes a failed write good."""

    made: list[CallRecord]
    ledger: Ledger
    evidence: Evidence
    tool_of: ToolOf
    _used: set[tuple[CallRecord, int]] = field(default_factory=set)

    def correction_of(self, failed: CallRecord) -> CallRecord | None:
        """Find the call that corrects a failed one. It may correct tries in several turns, but only one in each."""
        if failed.status not in ("ok", "error", "refused") or (failed.held and not failed.started):
            return None  # a call that was held was valid until its tool changed
        for later in (each for each in self.made if each.turn > failed.turn):
            if self._replaces_its_file(later, failed):
                return later
            if (later, failed.turn) not in self._used and self._is_another_try(later, failed):
                self._used.add((later, failed.turn))
                return later
        return None

    def _replaces_its_file(self, later: CallRecord, failed: CallRecord) -> bool:
        tool, other = self.tool_of(later), self.tool_of(failed)
        if not tool or not other or not (name := tool.options.replaces) or tool.origin != other.origin:
            return False
        return len({PurePath(str(each.call.arguments.get(name))) for each in (later, failed)}) == 1

    def _made_one_by_one(self, job: CallRecord, tool: str) -> bool:
        """Whether each item of a refused `for_each` has since been in a call of its tool."""
        later = (each.call for each in self.made if each.call.tool == tool and each.turn > job.turn)
        named = {to_text(value) for call in later for value in call.arguments.values()}
        try:
            items, _ = items_of(job.call.arguments.get("items", ""), ToolScope(self.evidence), len(self.made))
        except ToolError:
            return False
        return all(named & set(map(to_text, each.values() if isinstance(each, dict) else [each])) for each in items)

    def _is_another_try(self, later: CallRecord, failed: CallRecord) -> bool:
        lanes, tool = self.ledger.lanes, self.tool_of(failed)
        name, old = (tool.name if tool else failed.call.tool), failed.call.arguments
        if later.call.tool != name or lanes[later.lane].task != lanes[failed.lane].task:
            return False
        if name != failed.call.tool and not later.parent and not self._made_one_by_one(failed, name):
            return False
        new = later.call.arguments
        blames_arguments = failed.outcome and (failed.status != "error" or failed.outcome.cause == "argument")
        kept = sum(new.get(name) == value for name, value in old.items())
        if not blames_arguments and kept < max(2, len(old) / 2):
            return False
        if sorted(map(to_text, old.values())) == sorted(map(to_text, new.values())):  # they were in the wrong order
            return True
        return not any(_are_two_items(old[name], new[name], self.evidence) for name in old.keys() & new.keys())


def _are_two_items(old: Any, new: Any, evidence: Evidence) -> bool:
    """Whether two values are two things of one sort, so that the later call is the next item and no correction."""
    a, b = to_text(old), to_text(new)
    if re.sub(r"[\W_]", "", a).lower() == re.sub(r"[\W_]", "", b).lower():
        return False
    if bool(re.search(r"[\d@]", a)) != bool(re.search(r"[\d@]", b)):  # a name may stand for an id or an address
        return False
    return bool(_places(old, evidence) & _places(new, evidence))


def _places(value: Any, evidence: Evidence) -> set[str]:
    """Name the places where a value occurs: the task, or fields of the results."""
    if type(value) is int:
        found = evidence.between(size := Decimal(abs(value)), size)
    else:
        found = evidence.places_of(to_text(value))
    first = itertools.islice(found, 200)
    given = (figure for figure in first if figure.how == "given" or figure.results[0] in evidence.sources)
    return {"the task" if figure.how == "given" else figure.series for figure in given}
