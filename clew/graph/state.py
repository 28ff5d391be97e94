"""The graph's state. It only points into the ledger, so that a checkpoint stays small however long the run."""

from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langgraph.graph import add_messages
from typing_extensions import TypedDict  # before Python 3.12, pydantic gives no schema for typing's


class Input(TypedDict, total=False):
    task: str
    """If it is given, the messages are not read."""
    messages: Annotated[list[AnyMessage], add_messages]
    """The conversation, whose last human message is the task. The run's own are added once, at its end."""


class Output(Input, total=False):
    run_id: str
    cursor: int
    """The seq of the latest entry."""
    result: dict[str, Any]
    """The Result, as JSON data."""


class State(Output, total=False):
    lane: str
    held: list[int]
    """The seqs of the Held entries that the graph is paused on."""
