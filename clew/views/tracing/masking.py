"""Keeping secrets out of what is sent."""

import re
from collections.abc import Iterable
from typing import Any

from langsmith.anonymizer import create_secret_anonymizer

from clew.config.masking import mask
from clew.config.variables import MASK
from clew.plain import MAX_DEPTH

_SECRET_FIELD = re.compile(r"(?:api.?key|access.?key|private.?key|token|secret|password|authorization)$", re.I)
# The SDK's patterns take quadratic time over one long word: minutes for an encoded file, with the GIL held.
_LONG_WORD = re.compile(r"[A-Za-z0-9_.+-]{256,}")
_KEPT_OF_WORD = 100
_SHORTEST_SECRET = 12


class Masker:
    """Takes JSON data, and gives it without the known secrets, or anything shaped or named like one."""

    def __init__(self) -> None:
        self._known: list[str] = []
        self._by_shape = create_secret_anonymizer(max_depth=2 * MAX_DEPTH)

    def learn(self, secrets: Iterable[str]) -> None:
        real = (secret for secret in secrets if len(secret) >= _SHORTEST_SECRET)
        self._known = sorted({*self._known, *real}, key=len, reverse=True)

    def __call__(self, data: Any) -> Any:
        return self._by_shape(_screened(mask(data, self._known)))


def _screened(data: Any, field: str = "") -> Any:
    if isinstance(data, dict):
        return {key: _screened(value, key) for key, value in data.items()}
    if isinstance(data, list):
        return [_screened(item) for item in data]
    if isinstance(data, str):
        return MASK if _SECRET_FIELD.search(field) else _LONG_WORD.sub(_cut, data)
    return data


def _cut(word: re.Match[str]) -> str:
    return f"{word[0][:_KEPT_OF_WORD]}[{len(word[0]) - _KEPT_OF_WORD:,} more characters]"
