"""The values that entries contain. Their JSON is a part of the store's format too."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class Data(BaseModel):
    """The base class of all that is stored. It rejects unknown fields."""

    model_config = ConfigDict(extra="forbid")


class Call(Data):
    """A tool call that the model or a plan asked for."""

    id: str
    """The id of the call and of its result: r1, r2 and so on."""
    tool: str
    arguments: dict[str, Any]
    key: str = ""
    """A key that is the same for identical calls."""
    fault: str = ""
    """Why the arguments could not be read."""


class Effect(Data):
    """A call of another run that was no declared read, and how it ended."""

    call: Call
    writes: bool
    status: Literal["ok", "error", "unconfirmed"]
    text: str
    """The start of its result or its error."""


class RawCall(Data):
    """A call as the model wrote it."""

    name: str
    arguments: Any = None


class Echo(Data):
    """Data that a server wants back with its model's calls, such as the thinking. No other model is sent it."""

    model: str
    ids: list[str] = []
    """The server's own ids of the calls."""
    blocks: list[Any] = []
    """The message's content, if it was more than text."""
    fields: dict[str, Any] = {}
    """The message's further fields."""

    @property
    def thinking(self) -> str:
        """The model's thinking as text, wherever the server put it."""
        parts = (block.get("thinking") for block in self.blocks if isinstance(block, dict))
        field = self.fields.get("reasoning_content") or self.fields.get("reasoning")
        return "".join(part for part in (field, *parts) if isinstance(part, str))


class Message(Data):
    """One message of a request, in a form that no provider owns."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: list[Call] = []
    answers: str = ""
    """The id of the call that a tool message answers."""
    echo: Echo | None = None
    pictures: list[str] = []
    """The digests of the message's pictures."""


class Step(Data):
    """One step of a plan."""

    goal: str
    tool: str
    arguments: dict[str, Any] | None = None
    """None when the arguments are left to the model. An argument may be a link to an earlier step's result."""
