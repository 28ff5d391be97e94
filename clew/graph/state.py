"""The graph's state. It only points into the ledger, so that a checkpoint stays small however long the run."""

from typing import Any, TypedDict


class State(TypedDict, total=False):
    task: str
    """Input, when the graph is called directly: the task of a new run."""
    run_id: str
    lane: str
    cursor: int
    """The seq of the latest entry."""
    result: dict[str, Any]
    """Output: the Result, as JSON data."""
