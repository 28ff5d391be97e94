"""Estimating tokens without a tokenizer, on the high side."""

import functools
import string
from collections.abc import Iterable

from clew.ledger.parts import Message
from clew.plain import to_json

_MESSAGE = 6  # the template's own tokens around a message or a call
_PICTURE = 1000  # services scale a large one down to about this
_DIGITS = string.digits.encode()
_MARKS = (string.punctuation + "\n").encode()


@functools.lru_cache(maxsize=2048)  # most of a prompt was in the one before
def estimate_tokens(text: str) -> int:
    """Many tokenizers spend a token on each digit, most of one on a mark, and up to two on a CJK character."""
    data = text.encode()
    digits = len(data) - len(data.translate(None, _DIGITS))
    marks = len(data) - len(data.translate(None, _MARKS))
    extra_bytes = len(data) - len(text)
    return int((len(text) - digits - marks) / 3.4 + digits + marks * 0.7 + extra_bytes * 0.85) + 1


def estimate_messages(messages: list[Message]) -> int:
    calls = (to_json([call.tool, call.arguments]) for message in messages for call in message.calls)
    thinking = sum(estimate_tokens(message.echo.thinking) for message in messages if message.echo)
    texts = sum(estimate_tokens(message.text) + _MESSAGE + _PICTURE * len(message.pictures) for message in messages)
    return texts + thinking + sum(estimate_tokens(call) + 3 * _MESSAGE for call in calls)


def cut(text: str, tokens: int) -> str:
    """As much of the start of a text as weighs `tokens` at most."""
    text = text[: max(0, tokens) * 4]
    while text and (weight := estimate_tokens(text)) > tokens:
        text = text[: len(text) * tokens // weight]
    return text


def within(lines: Iterable[str], tokens: int) -> list[str]:
    """As many of the first lines as weigh `tokens` at most."""
    kept = []
    for line in lines:
        if (tokens := tokens - estimate_tokens(line) - 1) < 0:
            break
        kept.append(line)
    return kept
