"""The graph's state. It only points into the ledger, so that a checkpoint stays small however long the run."""

from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langgraph.graph import add_messages
from typing_extensions import TypedDict  # before Python 3.12, pydantic gives no schema for typing's


# The graph's input is a task or a conversation. A docstring on these classes would enter the graph's JSON Schema.
class Input(TypedDict, total=False):
    task: str
    """If it is given, the messages are not read."""
    messages: Annotated[list[AnyMessage], add_messages]
    """The conversation, whose last human message is the task. The run's own are added once, at its end."""


# The graph's output adds the run's id and result to its input.
class Output(Input, total=False):
    run_id: str
    cursor: int
    """The seq of the latest entry."""
    result: dict[str, Any]
    """The Result, as JSON data."""


# The full state adds the fields that only the nodes use.
class State(Output, total=False):
    lane: str
    held: list[int]
    """The seqs of the Held entries that the graph is paused on."""
