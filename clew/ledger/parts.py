"""What entries are made of. Their JSON is the store's format too."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class Data(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Call(Data):
    id: str
    """Also the id of its result: r1, r2 and so on."""
    tool: str
    arguments: dict[str, Any]
    key: str = ""
    """The same for identical calls."""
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
    """What a server wants back with the calls that its model made, such as its thinking. No other model is sent it."""

    model: str
    ids: list[str] = []
    """The server's own ids of the calls."""
    blocks: list[Any] = []
    """The message's content, if it was more than text."""
    fields: dict[str, Any] = {}
    """The message's further fields."""

    @property
    def thinking(self) -> str:
        parts = (block.get("thinking") for block in self.blocks if isinstance(block, dict))
        field = self.fields.get("reasoning_content") or self.fields.get("reasoning")
        return "".join(part for part in (field, *parts) if isinstance(part, str))


class Message(Data):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: list[Call] = []
    answers: str = ""
    """The id of the call that a tool message answers."""
    echo: Echo | None = None
    pictures: list[str] = []
    """Their digests."""


class Step(Data):
    goal: str
    tool: str
    arguments: dict[str, Any] | None = None
    """None when they are left to the model. One may be a link to an earlier step's result."""
