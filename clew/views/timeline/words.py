"""Text formatting that the terminal and the page share."""

import json
from typing import Any

from clew.ledger.entries import Reply
from clew.ledger.parts import Message
from clew.plain import to_json, to_text


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 step" or "1,200 steps"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    """Format a duration in milliseconds, seconds or minutes."""
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 600 else f"{seconds / 60:.0f} min"


def indented(value: Any) -> str:
    """Return a text as it is, and any other value as indented JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def message_title(message: Message) -> str:
    """Return a message's role, with the id of the call that it answers, if any."""
    return f"{message.role} {message.answers}".strip()


def message_text(message: Message) -> str:
    """Return a message's text, with a line for each of its calls."""
    calls = (f"→ {call.id} {call.tool} {to_json(call.arguments)}" for call in message.calls)
    return "\n".join(filter(None, (message.text, *calls)))


def reply_text(reply: Reply) -> str:
    """Return a reply's text and calls, with a note if it was cut off or had a fault."""
    calls = (f"→ {call.name} {to_text(call.arguments)}" for call in reply.calls)
    ending = f"[cut off at {reply.reply_tokens:,} tokens]" if reply.cut_off else ""
    return "\n".join(filter(None, (reply.text, *calls, ending, reply.fault))) or "[empty]"
