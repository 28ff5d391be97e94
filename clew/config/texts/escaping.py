"""Escaping the tags and control tokens with which a tool's text could pose as a part of the prompt."""

import re

_TAG = r"(?=\s*/?\s*(?:result|facts|tool_(?:call|response)|function|(?:start|end)_of_turn)\b|[|｜]\S)"
_TOKEN = r"(?=/?(?:INST|TOOL_[A-Z]+)\])"
_FORGERY = re.compile(rf"<{_TAG}|\[{_TOKEN}", re.I)
_ESCAPED = re.compile(rf"&lt;{_TAG}|&#91;{_TOKEN}", re.I)


def escaped(text: str) -> str:
    """Return untrusted text as the model is shown it."""
    return _FORGERY.sub(lambda mark: "&lt;" if mark[0] == "<" else "&#91;", text)


def as_meant(copied: str, original: str) -> str:
    """Undo the escapes in a text that the model copied from `original`, unless that has such escapes of its own."""
    if not _FORGERY.search(original) or _ESCAPED.search(original):
        return copied
    return _ESCAPED.sub(lambda mark: "<" if mark[0].lower() == "&lt;" else "[", copied)
