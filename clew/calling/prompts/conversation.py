"""This module collects a prompt's messages, and keeps an estimate of their tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from clew.calling.prompts.tokens import estimate_messages, estimate_tokens
from clew.ledger.parts import Message
from clew.plain import to_json

_CALL = 100

Reminded = dict[tuple[str, str, str], Message]
"""A cache of messages with a reminder appended. Later prompts reuse the same objects, which are quick to compare."""


class Rendered(NamedTuple):
    """A rendered part of the conversation has its messages, their tokens, and whether its results are shown whole."""

    messages: list[Message]
    tokens: int
    is_whole: bool = True


def message_of(role: Literal["user", "assistant"], *parts: str, pictures: Sequence[str] = ()) -> Rendered:
    """Render some texts as one message."""
    text = "\n\n".join(filter(None, parts)) or "…"  # some servers refuse an empty one
    messages = [Message(role=role, text=text, pictures=[*pictures])]
    return Rendered(messages, estimate_messages(messages))


@dataclass
class Conversation:
    """A conversation is the list of messages of a prompt that is being built."""

    reminded: Reminded
    messages: list[Message] = field(default_factory=list)
    reminders: list[str] = field(default_factory=list)
    tokens: int = 0

    def add(self, rendered: Rendered) -> None:
        """Append a rendered part."""
        self.messages += rendered.messages
        self.tokens += rendered.tokens

    def remind(self, reminder: str) -> None:
        """Put a text at the end of the last message."""
        if not reminder:
            return
        last = self.messages[-1]
        if (key := (last.answers or last.role, last.text, reminder)) not in self.reminded:
            self.reminded[key] = last.model_copy(update={"text": f"{last.text}\n\n{reminder}"})
        self.messages[-1] = self.reminded[key]
        self.reminders.append(reminder)
        self.tokens += estimate_tokens(reminder)

    def length_since(self, text: str, most: int) -> int:
        """Count the characters after the latest message that ends with `text`, and stop once they exceed `most`."""
        length = 0
        for message in reversed(self.messages):
            if message.text.endswith(text) or length > most:
                break
            length += len(message.text) + sum(len(to_json(call.arguments)) + _CALL for call in message.calls)
        return length
