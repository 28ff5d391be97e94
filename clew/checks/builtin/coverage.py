"""An answer must not claim the whole after a part, nor come while a read is still due."""

import re

from clew.checks.actions import READING, actions
from clew.checks.check import Check, Draft
from clew.checks.claims import Statement
from clew.checks.findings import Findings
from clew.checks.partial import Part
from clew.checks.stance import CLAUSE_END, NEGATION, is_supposed
from clew.checks.unread import Unread, unread
from clew.config.texts import problems
from clew.evidence.echoes import claims_in
from clew.plain import to_json, to_text
from clew.text.numbers import NUMBER_WORDS
from clew.text.words import words
from clew.tools.builtin import own_tools
from clew.tools.enumerations import Gap, gaps

_ALL = re.compile(
    r"\b(?:all|every(?: one| single)?|each|entire|whole|full|alle[nr]?|sämtliche|tod[oa]s|tou(?:te)?s)\b"
    rf"(?: (?:of|the|your|our|l[aeo]s))*(?: (?P<count>\d[\d,.]*|{'|'.join(NUMBER_WORDS)}))?"
    r" (?P<noun>\w+(?: \w+)?)",
    re.I,
)
_MOST_OWN_WORDS, _MOST_NAMES = 15, 1000
_DERIVED = ("count", "total", "mean", "least", "greatest")
_DATA_FILE = re.compile(r"[\w./-]+\.(?:[ct]sv|jsonl?|parquet|xlsx)\b")
_FILE_READERS = ("sql", "read_file")
_DOCUMENT = re.compile(r"\w\.(?:mdx?|rst|txt|html?|pdf|docx)\b")


def check_coverage(draft: Draft, findings: Findings) -> None:
    _check_enumerations(draft, findings)
    _check_wholes(draft, findings)
    if (rest := unread(draft.lane, draft.evidence, draft.tools)) and _needs_reading(rest, draft, findings):
        findings.fails("coverage", "", rest.problem)
    if unopened := _written_from_unopened_files(draft):
        readers = [tool.name for tool in draft.tools.values() if tool.name in _FILE_READERS]
        findings.fails("coverage", "", problems.unopened(unopened, readers))
    if not draft.lane.sent_back("check") and _tells_of_unread_sources(draft):  # only once: it may be meant as it is
        tried = {record.call.tool for record in draft.lane.calls if record.status == "ok"}
        reads = (tool for tool in own_tools(draft.tools) if not tool.options.writes and tool.name not in tried)
        # One that takes an id would have the model guess, from its name, which document it needs.
        if searches := [tool.name for tool in reads if not tool.options.ids][:4]:
            findings.fails("coverage", "", f"Much of this is in no result. Look it up with {' or '.join(searches)}.")


def _needs_reading(rest: Unread, draft: Draft, findings: Findings) -> bool:
    """Not if the list itself answers, by what code derived from it or by its names, or the draft owns up to a part."""
    figures = [draft.figures.get(claim) for each in draft.statements for claim in each.of_kind("number")]
    if opened := {
        record.call.id for record in draft.lane.calls if rest.reader and record.call.tool == rest.reader.name
    }:
        is_summed = any(len(opened.intersection(fact.results)) > 1 for fact in findings.facts)
        return is_summed and not re.search(rf"\b{len(opened)}\b.*\b{len(rest.items)}\b", draft.text)
    if NEGATION.search(draft.text) or (rest.reader and rest.reader.name in draft.text):
        return True
    is_derived = all(figure and figure.how in _DERIVED and rest.result in figure.results for figure in figures)
    names = ([*item.values()] if isinstance(item, dict) else [item] for item in rest.items[:_MOST_NAMES])
    is_named = rest.reader and any(to_text(name) in draft.text for each in names for name in each)
    return not is_named and not (figures and is_derived)


def _check_wholes(draft: Draft, findings: Findings) -> None:
    claims = [(each, found) for each in draft.statements for found in _ALL.finditer(each.text)][:50]
    for part in draft.parts if claims else ():
        owns_up = rf"\b{part.done} \w+ (?:the )?{part.whole}\b|(?:other|remaining) {part.whole - part.done}\b"
        if re.search(owns_up, draft.text):
            continue
        for statement, found in claims:
            if _claims_whole(found, statement, part, draft):
                message = problems.in_part(found[0], statement.text, part.tool, part.done, part.whole)
                findings.fails("coverage", found[0], message)


def _claims_whole(found: re.Match[str], statement: Statement, part: Part, draft: Draft) -> bool:
    text, count = statement.text, (found["count"] or "").lower()
    pause = CLAUSE_END.search(text, found.end())
    is_denied = NEGATION.search(text, 0, pause.start() if pause else len(text))
    if is_denied or re.search(r"\b(?:except|but one|apart)\b", text) or is_supposed(statement, found.end()):
        return False
    done = list(actions(statement))
    is_read = part.is_unread and any(action.verb & READING for action in done)
    is_done = is_read or any(action.done_by(t for t in draft.tools.values() if t.name == part.tool) for action in done)
    if count:
        size = NUMBER_WORDS[count] if count.isalpha() else int(re.sub(r"\D", "", count)[:30])
        return size == part.whole and (is_done or (part.is_unread and (bool(done) or not draft.is_english)))
    first = found["noun"].split()[0]
    if first == "them":
        return is_done
    noun = words(first) if first.endswith("s") or not found[0].lower().startswith("all") else frozenset()
    is_implied = part.is_unread and draft.evidence.has_writes and found.start() == 0  # "Every lead is in the CRM"
    return (is_done or is_implied) and bool(noun & words(f"{part.noun} {draft.lane.task}"))


def _written_from_unopened_files(draft: Draft) -> list[str]:
    """The data files that the task names and no call opened, if a file was written with figures from nowhere."""
    calls, evidence = draft.evidence.calls, draft.evidence
    if any(record.call.tool not in ("write_file", "list_files") for record in calls):
        return []
    given = [record.call.arguments for record in calls]
    figures = {value for each in given for value in claims_in(each.get("content")) if isinstance(value, float)}
    if sum(not evidence.holds(value) for value in list(figures)[:_MOST_NAMES]) < 2:
        return []
    return [name for name in dict.fromkeys(_DATA_FILE.findall(draft.lane.task)) if name not in to_json(given)]


def _tells_of_unread_sources(draft: Draft) -> bool:
    """Whether the run has seen only the names of documents, and yet the draft has much to say."""
    results = draft.evidence.cells
    if any(cells.has_prose for cells in results) or any(r.started and r.started.writes for r in draft.lane.calls):
        return False
    if not any(_DOCUMENT.search(cells.text) for cells in results):
        return False
    known = " ".join((draft.evidence.users_words, *(cells.text[:50_000] for cells in results)))
    return len(words(draft.text) - words(known)) > _MOST_OWN_WORDS


def _check_enumerations(draft: Draft, findings: Findings) -> None:
    """A figure that spans the calls for several values of an enumeration must span those for all."""
    lane = draft.lane
    tried = [record.call for record in lane.calls if record.started]
    asked = " ".join((*(earlier.task for earlier in lane.earlier), lane.task))
    for gap in () if lane.is_worker else gaps(tried, draft.tools, asked):
        spanning = (fact for fact in findings.facts if sum(call.id in fact.results for call in gap.calls) > 1)
        if fact := next(spanning, None):
            findings.fails("coverage", fact.text, _in_part(fact.text, gap))


def _in_part(figure: str, gap: Gap) -> str:
    missing = ", ".join(map(to_json, gap.missing))
    return f"{figure} leaves out the {gap.parameter} {missing}, for which {gap.tool.name} was not called."


CHECK = Check("coverage", check_coverage)
