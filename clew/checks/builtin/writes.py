"""An action that is reported as done must be one that a call made."""

import re

from clew.checks.actions import ANY_VERB, READING, Action, actions
from clew.checks.check import Check, Draft
from clew.checks.findings import Findings
from clew.checks.mentions import Mention
from clew.checks.stance import NEGATION
from clew.config.texts import problems
from clew.evidence.figures import name_key
from clew.evidence.outcomes import succeeded
from clew.ledger.lane import CallRecord
from clew.plain import to_json
from clew.text.words import roots, words
from clew.tools.builtin import own_tools

_UNTOUCHED = re.compile(r"\b(?:still|remains?|unchanged|already|skipped|left|will|is|has)\b|\?", re.I)


def check_writes(draft: Draft, findings: Findings) -> None:
    made = [record for record in draft.evidence.calls if succeeded(record)]
    in_doubt = {record.call.tool for record in draft.evidence.calls if record.status == "unconfirmed"}
    for action in (action for statement in draft.statements for action in actions(statement)):
        missing = _unmade(action, made, draft)
        if in_doubt.intersection(missing or ()):  # neither a second call nor "it was not done" would be right
            findings.fails("writes", action.text, problems.not_known(action.text, action.statement.text))
        elif missing is not None:
            findings.fails("writes", action.text, problems.unmade(action.text, action.statement.text, missing))


def _unmade(action: Action, made: list[CallRecord], draft: Draft) -> list[str] | None:
    """The tools that could do an action, if no call did."""
    if action.verb & READING and not action.verb & roots("open"):
        return None
    written = [record for record in made if record.outcome and record.outcome.writes]
    writers = action.done_by(tool for tool in own_tools(draft.tools) if tool.options.writes)
    ran = [draft.tools[name] for name in {record.call.tool for record in made} & draft.tools.keys()]
    # A write may not be marked as one, and the record may tell of what was done before the run.
    if any(not tool.options.writes for tool in action.done_by([*ran, *writers])):
        return None
    calls = [record for record in written if draft.tools.get(record.call.tool) in writers]
    named = {mention.key for mention in action.statement.mentions if _is_id(mention.key)}
    if (named or not calls) and _is_on_record(action, named, draft):
        return None
    alike = (r.call for r in written if r.call.tool in draft.tools and action.may_be(draft.tools[r.call.tool]))
    if named and any(named <= {name_key(str(value)) for value in call.arguments.values()} for call in alike):
        return None  # "exchanged", of the order that `modify_items` was given
    if not writers:
        return [] if action.is_outward and not written else None
    if not calls and written and action.verb & ANY_VERB and len(writers) > 1:
        return None  # its words are too vague to tell which write is meant
    written_ids = {record.call.id for record in written}
    said = (cells.text[:5000] for cells in draft.evidence.cells if cells.source.id in written_ids)
    if not calls and any(action.verb & roots(text) for text in said):
        return None  # another write did it on the side
    return None if calls and not _is_for_another(action, calls, draft) else [tool.name for tool in writers]


def _is_on_record(action: Action, named: set[str], draft: Draft) -> bool:
    """Whether a result says so of the thing that the sentence names."""
    if action.by_me or action.verb & ANY_VERB:
        return False
    places = draft.evidence.matching(rf"{re.escape(action.text.split()[-1].lower()[:-2])}l?..\b")
    return any(f.how != "given" and (not named or named & {name.key for name in f.owners}) for f in places)


def _is_for_another(action: Action, calls: list[CallRecord], draft: Draft) -> bool:
    """Whether it is said of a thing like those that these calls were made for, and for which none was."""
    firsts = (next(iter(record.call.arguments.values()), None) for record in calls)
    passed = {name_key(value) for value in firsts if isinstance(value, str) and _is_id(value)}
    kinds = {kind for key in passed for kind in draft.evidence.kinds(key)}

    def things(mentions: list[Mention]) -> list[Mention]:
        return [m for m in mentions if m.kinds & kinds and len(m.key) in map(len, passed) and _is_id(m.key)]

    if named := things(action.statement.mentions) or things(action.statement.above):
        return not any(mention.key in passed for mention in named)
    # Else the lines after it may each begin with one.
    after = draft.statements[draft.statements.index(action.statement) + 1 :][:40]
    lines = (each for each in after if not NEGATION.search(each.text) and not _UNTOUCHED.search(each.text))
    any_write = to_json([r.call.arguments for r in draft.evidence.calls if r.started and r.started.writes]).lower()
    return any(
        m.key not in any_write
        for each in lines
        for m in things(each.mentions)
        if re.fullmatch(r"(?:\w+:? ){0,2}#?", each.text[: m.start]) and words(each.text[m.end :])
    )


def _is_id(text: str) -> bool:
    return (
        len(text) > 3 and " " not in text and not text.isdecimal() and (any(map(str.isdigit, text)) or text.isupper())
    )


CHECK = Check("writes", check_writes)
