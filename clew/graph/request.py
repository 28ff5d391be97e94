"""What a run is taken up with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel

from clew.config.settings import Config
from clew.events import Event
from clew.ledger.entries import AnyEntry
from clew.ledger.ledger import Ledger
from clew.tools.contract import Tool

Listener = Callable[[Event], None]


@dataclass
class CodeParts:
    """What a program passed in, which no stored run can bring back by itself."""

    tools: list[Tool] = field(default_factory=list)
    checks: list[Callable[..., Any]] = field(default_factory=list)
    models: list[BaseChatModel] = field(default_factory=list)
    """A chat model, and its fallbacks."""
    output: type[BaseModel] | None = None
    listeners: list[Listener] = field(default_factory=list)
    streams: bool = False
    """The listeners want the model's words as they come."""

    @property
    def names(self) -> list[str]:
        checks = (f"check {name_of(check)}" for check in self.checks)
        return [*(f"tool {tool.name}" for tool in self.tools), *checks, *(["the model"] if self.models else [])]


@dataclass
class RunRequest:
    ledger: Ledger
    config: Config
    entries: Sequence[AnyEntry] = ()
    """To record along with the opening: a task, or a person's decisions."""
    listeners: Sequence[Listener] = ()
    fork_of: str | None = None
    thread: str = ""
    continues: bool = False
    context: Any = None
    checks_edits: bool = False
    """A person's invalid arguments are raised to them. Else the model is told, as it is of its own."""


def name_of(check: Callable[..., Any]) -> str:
    return getattr(check, "__name__", type(check).__name__)
