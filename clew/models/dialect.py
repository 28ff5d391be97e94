"""Differences between servers of one protocol. They are learned from error messages, since no name reveals them."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from clew.models.faults import sizes_in

LimitField = Literal["max_tokens", "max_completion_tokens"]

_ALWAYS_REASONS = re.compile(
    r"reasoning.effort.*none|none.*reasoning.effort|thinking.type.disabled|thinking mode", re.I
)
_REPLY_LIMIT = re.compile(r"max.?(?:completion.?|output.?|new.?)?tokens", re.I)


@dataclass(frozen=True)
class Dialect:
    """The variant of the request format that one server accepts."""

    reply_cap: int | None = None
    """The longest reply that may be asked for."""
    limit_field: LimitField = "max_tokens"
    uses_responses_api: bool = False
    takes_tool_choice: bool = True
    wants_thinking_field: bool = False
    """Whether every message with tool calls must have `reasoning_content`, even one that came with no thinking."""

    least_reasoning: str = "off"
    drops_stale_thinking: bool = False
    """Whether Claude is asked to drop, and not refuse, thinking whose tools or earlier messages have changed."""

    def reply_limit(self, wanted: int) -> int:
        """Return the wanted reply limit, lowered to the server's cap if there is one."""
        return min(wanted, self.reply_cap or wanted)

    def after(self, refusal: str, reply_tokens: int) -> "Dialect":
        """Return the dialect that a server's error message asks for, or this one if it asks for none."""
        if "/responses" in refusal:
            return replace(self, uses_responses_api=True)
        if "tool_choice" in refusal:
            return replace(self, takes_tool_choice=False)
        if "reasoning_content" in refusal:
            return replace(self, wants_thinking_field=True)
        if "drop_block" in refusal:
            return replace(self, drops_stale_thinking=True)
        if self.least_reasoning == "off" and _ALWAYS_REASONS.search(refusal):
            return replace(self, least_reasoning="minimal" if "minimal" in refusal else "low")
        if not _REPLY_LIMIT.search(refusal):
            return self
        if caps := [size for size in sizes_in(refusal) if size < self.reply_limit(reply_tokens)]:
            return replace(self, reply_cap=max(caps))
        return replace(self, limit_field="max_completion_tokens" if self.limit_field == "max_tokens" else "max_tokens")
