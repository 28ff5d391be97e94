"""This module defines the inputs with which a run is started or resumed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel

from clew.config.settings import Config
from clew.events import Event
from clew.evidence.index import Evidence
from clew.ledger.entries import AnyEntry, Decision
from clew.ledger.ledger import Ledger
from clew.nodes.check import name_of
from clew.tools.contract import Tool

Listener = Callable[[Event], None]
Decide = Callable[[Ledger], Sequence[Decision]]


@dataclass
class CodeParts:
    """These are the objects that a program passed in, which cannot be restored from a stored run."""

    tools: list[Tool] = field(default_factory=list)
    checks: list[Callable[..., Any]] = field(default_factory=list)
    models: list[BaseChatModel] = field(default_factory=list)
    """A chat model, and its fallbacks."""
    output: type[BaseModel] | None = None
    listeners: list[Listener] = field(default_factory=list)
    middleware: list[Any] = field(default_factory=list)
    streams: bool = False
    """Whether the listeners get the model's tokens as they arrive."""

    @property
    def names(self) -> list[str]:
        """The names of the tools, checks and model, which are stored so that a resume can require the same ones."""
        names = [f"tool {tool.name}" for tool in self.tools] + [f"check {name_of(check)}" for check in self.checks]
        names += (f"middleware {type(each).__name__}" for each in self.middleware)
        return [*names, "the model"] if self.models else names


@dataclass
class RunRequest:
    """A run request holds all that is needed to open a run once: to start, resume or fork it."""

    ledger: Ledger
    config: Config
    entries: Sequence[AnyEntry] = ()
    """The entries to record after the Opened entry: a task, or a person's decisions."""
    listeners: Sequence[Listener] = ()
    fork_of: str | None = None
    thread: str = ""
    continues: bool = False
    context: Any = None
    checks_edits: bool = False
    """Whether a person's invalid arguments raise ConfigError. Otherwise the call is refused, and the model told."""
    evidence: Evidence | None = None
    """The main lane's evidence, which a chat keeps from turn to turn."""
