"""Where traces and experiments are sent, and what is masked or hidden before they go."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from langsmith.anonymizer import create_secret_anonymizer

from clew.config.masking import mask
from clew.config.packs import Tracing, variable
from clew.config.secrets import without_login
from clew.config.variables import MASK
from clew.plain import MAX_DEPTH, shorten

_SECRET_FIELD = re.compile(r"(?:api.?key|access.?key|private.?key|token|secret|password|authorization)$", re.I)
# The SDK's patterns take quadratic time over one long word: minutes for an encoded file, with the GIL held.
_LONG_WORD = re.compile(r"[A-Za-z0-9_.+-]{256,}")
_KEPT_OF_WORD = 100
_SHORTEST_SECRET = 12


class Destination(NamedTuple):
    """A LangSmith server, its key, and whether inputs and outputs are hidden from it."""

    url: str | None
    key: str | None
    hide_inputs: bool
    hide_outputs: bool

    @classmethod
    def of(cls, settings: Tracing) -> Self:
        """Read the destination from the settings, and what they leave unset from the environment."""
        return cls(
            settings.base_url or variable("ENDPOINT"),
            settings.api_key.get_secret_value() if settings.api_key else variable("API_KEY"),
            settings.hide_inputs or variable("HIDE_INPUTS") == "true",
            settings.hide_outputs or variable("HIDE_OUTPUTS") == "true",
        )


class Masker:
    """A function that masks JSON data: the known secrets, and anything that is shaped or named like a secret."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._known: list[str] = []
        self.learn(secrets)
        self._by_shape = create_secret_anonymizer(max_depth=2 * MAX_DEPTH)

    def learn(self, secrets: Iterable[str]) -> None:
        """Add secrets to mask. Short ones are ignored."""
        real = (secret for secret in secrets if len(secret) >= _SHORTEST_SECRET)
        self._known = sorted({*self._known, *real}, key=len, reverse=True)

    def __call__(self, data: Any) -> Any:
        return self._by_shape(_screened(mask(data, self._known)))


def cause_of(error: Exception | str, masker: Masker) -> str:
    """Return an error's first sentence, masked. The SDK's messages go on with request ids and a part of the key."""
    return shorten(masker(without_login(str(error))).split(". ")[0], 200)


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
