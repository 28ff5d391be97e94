"""One small question to the model, and the steps that put such questions."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from clew.plain import to_text
from clew.tools.schemas import Schema

T = TypeVar("T")


@dataclass(frozen=True)
class Choice:
    instruction: str
    examples: Sequence[tuple[str, Any]]
    text: str
    shape: Schema


Asking = Generator[Choice, Any, T]
"""A step that yields its choices, is sent the model's replies, and returns its outcome. It has no effects."""


def pick(instruction: str, examples: Sequence[tuple[str, Any]], text: str, options: Sequence[T]) -> Asking[T]:
    """The option that the model picks. The first stands in for a reply that is none of them."""
    if len(options) == 1:
        return options[0]
    labels = [to_text(option) for option in options]
    reply = to_text((yield Choice(instruction, examples, text, {"enum": labels})))
    return options[labels.index(reply)] if reply in labels else options[0]
