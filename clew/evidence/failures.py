"""Recognising a call that returned, but whose result says that it failed."""

import re

from clew.evidence.values import as_data
from clew.ledger.lane import CallRecord
from clew.plain import shorten, to_text

_ERROR_TEXT = re.compile(r"\W*(?:error|failed|failure|fehler|erreur)\s*(?:[:!(–-]|\d{3}\b|to\b|$)", re.I)


def reported_error(record: CallRecord) -> str:
    """Return what a call's result says went wrong. That may flag a run, but never lets a write run again."""
    value = as_data(record.outcome.value) if record.outcome and record.status == "ok" else None
    if isinstance(value, dict):
        said = value.get("error") or any(value.get(key) is False for key in ("ok", "success"))
        is_error = said or value.get("status") in ("error", "failed", "rejected")
    else:
        is_error = isinstance(value, str) and _ERROR_TEXT.match(value)
    return shorten(to_text(value), 200) if is_error else ""


def succeeded(record: CallRecord) -> bool:
    """Whether a call returned, and its result reports no error."""
    return record.status == "ok" and not reported_error(record)
