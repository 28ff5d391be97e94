"""The wording that the terminal and the page share."""

import json
from typing import Any

from clew.ledger.entries import Message, Reply
from clew.plain import to_json, to_text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 600 else f"{seconds / 60:.0f} min"


def indented(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def message_title(message: Message) -> str:
    return f"{message.role} {message.answers}".strip()


def message_text(message: Message) -> str:
    calls = (f"→ {call.id} {call.tool} {to_json(call.arguments)}" for call in message.calls)
    return "\n".join(filter(None, (message.text, *calls)))


def reply_text(reply: Reply) -> str:
    calls = (f"→ {call.name} {to_text(call.arguments)}" for call in reply.calls)
    ending = f"[cut off at {reply.reply_tokens:,} tokens]" if reply.cut_off else ""
    return "\n".join(filter(None, (reply.text, *calls, ending, reply.fault))) or "[empty]"
