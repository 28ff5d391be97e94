"""A model's profile says what it can do, going by its settings and what its server has reported so far."""

from collections.abc import Iterable
from dataclasses import dataclass

from clew.calling.prompts.fit import Window
from clew.config.settings import Limits
from clew.ledger.entries import Learned
from clew.models.base import Capabilities, Model


@dataclass(frozen=True)
class ModelProfile:
    """A profile holds a model with its context window and the features that it supports."""

    model: Model
    window: Window
    calls_tools: bool
    """The model has native tool calling, and the settings allow its use."""
    forces_calls: bool
    takes_schema: bool
    sees: bool

    @classmethod
    def of(
        cls, model: Model, capabilities: Capabilities, learned: Iterable[Learned], limits: Limits, scale: float
    ) -> "ModelProfile":
        """Build a profile from the probed capabilities and the limits that the server's errors have revealed."""
        entries, calling = [entry for entry in learned if entry.model == model.name], model.config.calling
        size = min([capabilities.window, *(entry.window for entry in entries if entry.window)])
        lacks = {entry.unsupported for entry in entries}
        calls_tools = "tools" not in lacks and (calling == "native" or (calling == "auto" and capabilities.calls_tools))
        reply_tokens = limits.reply_room(size)
        must_lower = "reply_tokens" in limits.model_fields_set or size < capabilities.window
        if configured := capabilities.reply_tokens:  # lowered unasked, it could fall under the budget for thinking
            reply_tokens = min(configured, reply_tokens) if must_lower else configured
        return cls(
            model,
            Window(size, reply_tokens, scale),
            calls_tools,
            forces_calls=capabilities.forces_calls and model.dialect.takes_tool_choice,
            takes_schema="schema" not in lacks,
            sees=capabilities.sees and "pictures" not in lacks,
        )
