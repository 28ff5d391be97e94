"""This check requires that each action which a draft reports as done was made by a call."""

import re

from clew.checks.actions import ANY_VERB, READING, Action, actions
from clew.checks.check import Draft, Findings
from clew.config.texts import problems
from clew.evidence.failures import succeeded
from clew.evidence.words import roots
from clew.ledger.lane import CallRecord
from clew.tools.builtin import own_tools


def check(draft: Draft, findings: Findings) -> None:
    """Match each action that the draft reports with the tools that could do it, and those with the calls made."""
    if not (reported := [(action, statement) for statement in draft.statements for action in actions(statement)]):
        return
    made = [record for record in draft.evidence.calls if succeeded(record)]
    in_doubt = {record.call.tool for record in draft.evidence.calls if record.status == "unconfirmed"}
    for action, statement in reported:
        missing = _unmade(action, made, draft)
        if in_doubt.intersection(missing or ()):  # neither a second call nor "it was not done" would be right
            findings.fails("writes", action.text, problems.not_known(action.text, statement.text))
        elif missing is not None:
            findings.fails("writes", action.text, problems.unmade(action.text, statement.text, missing))


def _unmade(action: Action, made: list[CallRecord], draft: Draft) -> list[str] | None:
    """Name the tools that could do an action, if no call did it. Return None if one did, or code cannot tell."""
    written = [record for record in made if record.outcome and record.outcome.writes]
    writers = action.done_by(tool for tool in own_tools(draft.tools) if tool.options.writes)
    ran = [draft.tools[name] for name in {record.call.tool for record in made} & draft.tools.keys()]
    # An unmarked tool may have done it, or another write in other words.
    others = (tool for tool in action.done_by([*ran, *writers]) if not tool.options.writes)
    if action.verb & READING or any(others) or any(tool in writers or action.may_be(tool) for tool in ran):
        return None
    if _is_on_record(action, written, draft):
        return None
    if not writers:
        return [] if action.is_outward and not written else None
    is_vague = written and action.verb & ANY_VERB and len(writers) > 1
    return None if is_vague else [tool.name for tool in writers]


def _is_on_record(action: Action, written: list[CallRecord], draft: Draft) -> bool:
    """Whether a result tells of the action: as another write's side effect, or as done before the run."""
    ids = {record.call.id for record in written}
    if any(action.verb & roots(cells.text[:5000]) for cells in draft.evidence.cells if cells.source.id in ids):
        return True
    places = draft.evidence.matching(rf"{re.escape(action.text.split()[-1].lower()[:-2])}l?..\b")
    return not (action.by_me or action.verb & ANY_VERB) and any(figure.how != "given" for figure in places)
