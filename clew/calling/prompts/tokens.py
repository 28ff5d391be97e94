"""This module estimates token counts without a tokenizer, and errs on the high side."""

import functools
import string
from collections.abc import Iterable

from clew.ledger.parts import Message
from clew.plain import to_json

_MESSAGE = 6  # the template's own tokens around a message or a call
_PICTURE = 1000  # services scale a large one down to about this
_DIGITS = string.digits.encode()
_MARKS = (string.punctuation + "\n").encode()


@functools.lru_cache(maxsize=2048)  # most of a prompt's texts were in the previous prompt too
def estimate_tokens(text: str) -> int:
    """Estimate a text's tokens. A digit often takes one, punctuation nearly one, and a CJK character up to two."""
    data = text.encode()
    digits = len(data) - len(data.translate(None, _DIGITS))
    marks = len(data) - len(data.translate(None, _MARKS))
    extra_bytes = len(data) - len(text)
    return int((len(text) - digits - marks) / 3.4 + digits + marks * 0.7 + extra_bytes * 0.85) + 1


def estimate_messages(messages: list[Message]) -> int:
    """Estimate the tokens of some messages, with their calls, thinking and pictures."""
    calls = (to_json([call.tool, call.arguments]) for message in messages for call in message.calls)
    thinking = sum(estimate_tokens(message.echo.thinking) for message in messages if message.echo)
    texts = sum(estimate_tokens(message.text) + _MESSAGE + _PICTURE * len(message.pictures) for message in messages)
    return texts + thinking + sum(estimate_tokens(call) + 3 * _MESSAGE for call in calls)


def cut(text: str, tokens: int) -> str:
    """Return as much of the start of a text as fits in `tokens`."""
    text = text[: max(0, tokens) * 4]
    while text and (estimate := estimate_tokens(text)) > tokens:
        text = text[: len(text) * tokens // estimate]
    return text


def within(lines: Iterable[str], tokens: int) -> list[str]:
    """Return as many of the first lines as fit in `tokens`."""
    kept = []
    for line in lines:
        if (tokens := tokens - estimate_tokens(line) - 1) < 0:
            break
        kept.append(line)
    return kept


def both_ends(text: str, tokens: int) -> str:
    """Return a text that fits in `tokens`, or else its start and, as a summary often stands there, more of its end."""
    if cut(text, tokens) == text:
        return text
    return f"{cut(text, tokens // 4)}\n[…]\n{cut(text[: -4 * max(tokens, 1) : -1], tokens * 3 // 4 - 10)[::-1]}"
