"""A draft must not say yes where the record says no, or the reverse."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from clew.checks.check import Check, Draft
from clew.checks.claims import Statement
from clew.checks.findings import Findings
from clew.checks.stance import NEGATION, is_supposed
from clew.config.texts import problems
from clew.text.words import words

_ANSWERS = {"yes": True, "true": True, "no": False, "false": False}
_HAS = re.compile(r"\b(?:is|are|has|have|offers?|provides?|includes?|features?|accepts?|allows?|supports?|takes?)\b")
_HAS_NOT = re.compile(r"(?:\bno|(?:\bnot|n['’]t)(?: \w+)?) $")
_DOUBT = re.compile(r"\b(?:lack\w*|but|however|although|whether|false|only|limited|un\w{4,}|non-?\w+|except)\b", re.I)
_MOST_FIELDS = 200


def check_flags(draft: Draft, findings: Findings) -> None:
    """Only for a field that the record has once, so that there is no doubt whose it is."""
    fields = [field for source in draft.evidence.sources.values() for field in _fields(source.data)]
    counts, asked = Counter(name for name, _ in fields), words(draft.evidence.users_words)
    for name, value in fields[:_MOST_FIELDS]:
        if value is None or counts[name] > 1 or words(name) & asked or name.startswith(("has_", "is_")):
            continue
        telling = words(name) - words(" ".join(other for other in counts if other != name)) or words(name)
        for statement in draft.statements if telling else ():
            if word := _contradiction(statement, telling, value):
                findings.fails("flags", word, problems.flag(word, statement.text, name, value))


def _contradiction(statement: Statement, field: frozenset[str], value: bool) -> str | None:
    text = statement.masked
    if not field <= words(text):
        return None
    word = next(found for found in re.finditer(r"[^\W_]+", text) if words(found[0]) & field)
    before = text[: word.start()]
    is_affirmed = _HAS.search(before) and not NEGATION.search(text) and not _DOUBT.search(text)
    is_opposite = _HAS_NOT.search(before) if value else is_affirmed
    return word[0] if is_opposite and not is_supposed(statement, word.end()) else None


def _fields(data: Any) -> Iterator[tuple[str, bool | None]]:
    """Those of a record, and of the records within it, each with its yes or no if it has one."""
    for key, value in data.items() if isinstance(data, dict) and len(data) < _MOST_FIELDS else ():
        yield key, _ANSWERS.get(str(value).lower()) if isinstance(value, str | bool) else None
        yield from _fields(value)


CHECK = Check("flags", check_flags)
