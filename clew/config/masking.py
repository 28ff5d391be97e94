"""Masking secrets in data, also where they are escaped, URL-encoded or cut short."""

import functools
import json
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, quote_plus

from clew.config.variables import MASK

_PREFIX = 6
"""A secret that was cut short is still masked if at least this many of its first characters are left."""
_LONG_LINE = 12


def mask(data: Any, secrets: Sequence[str]) -> Any:
    """Return JSON data with each secret replaced by the mask, in keys and values at every depth."""
    if isinstance(data, dict):
        return {mask(key, secrets): mask(value, secrets) for key, value in data.items()}
    if isinstance(data, list):
        return [mask(value, secrets) for value in data]
    if isinstance(data, str):
        for form in _forms(tuple(secrets)):
            data = _without(form, data) if form[:_PREFIX] in data else data
    return data


def may_hold(json_text: str, secrets: Sequence[str]) -> bool:
    """Whether some JSON may contain a secret. This test is much faster than `mask`, and few texts pass it."""
    return any(start in json_text for start in _starts(tuple(secrets)))


def _without(form: str, text: str) -> str:
    def unless_other_text(found: re.Match[str]) -> str:
        return MASK if form.startswith(found[0]) else found[0]

    rest = f"[{re.escape(''.join(set(form)))}]{{0,{len(form)}}}?"
    cut_short = rf"{re.escape(form[:_PREFIX])}{rest}(?=…|\.\.\.)"
    return re.sub(cut_short, unless_other_text, text.replace(form, MASK))


@functools.lru_cache(maxsize=16)
def _forms(secrets: tuple[str, ...]) -> list[str]:
    forms: set[str] = set()
    for secret in filter(str.strip, secrets):
        in_addresses = quote(secret), quote(secret, safe=""), quote_plus(secret)
        escaped = json.dumps(secret)[1:-1], json.dumps(secret)[1:-1].replace("/", "\\/"), repr(secret)[1:-1]
        forms.update((secret, " ".join(secret.split()), *in_addresses, *escaped))
        forms.update(re.sub(r"%[0-9A-F]{2}", lambda code: code[0].lower(), each) for each in in_addresses)
        forms.update(line for line in map(str.strip, secret.splitlines()) if len(line) >= _LONG_LINE)
    return sorted(forms, key=len, reverse=True)


@functools.lru_cache(maxsize=16)
def _starts(secrets: tuple[str, ...]) -> set[str]:
    return {json.dumps(form[:_PREFIX], ensure_ascii=False)[1:-1] for form in _forms(secrets)}
