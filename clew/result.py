"""What a run gives back."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

Status = Literal["answered", "flagged", "stopped", "waiting", "failed"]
Why = Literal["approval", "uncertain", "question", "time"]


class Usage(BaseModel):
    """What a run has spent, over all its resumes and workers."""

    steps: int = 0
    """Model calls that got a reply."""
    tool_calls: int = 0
    """Calls that ran. Refused and repeated ones do not count."""
    input_tokens: int = 0
    cached_tokens: int = 0
    """The part of `input_tokens` that the server read from its cache."""
    output_tokens: int = 0
    cost: float | None = None
    """US dollars, or None when no price is known."""
    seconds: float = 0.0
    """Running time. The time between resumes does not count."""

    @property
    def tokens(self) -> int:
        """The input and output tokens together."""
        return self.input_tokens + self.output_tokens


class Fact(BaseModel):
    """A figure of the answer, and the place in the evidence that it was checked against."""

    text: str
    """The figure as the answer writes it."""
    value: str
    """The figure as the evidence holds it."""
    label: str
    results: list[str]
    """The ids of the results that it comes from."""
    field: str = ""


class Problem(BaseModel):
    """Something that a check found wrong."""

    check: str
    message: str
    text: str = ""
    """The words of the answer that it is about, if any."""

    def __str__(self) -> str:
        return self.message


class PendingCall(BaseModel):
    """A call that waits for a person, or a sleep that waits for its time."""

    id: str
    tool: str
    arguments: dict[str, Any]
    why: Why
    """`uncertain` is a write that was interrupted: it may or may not have happened."""
    question: Any = None
    """What the tool passed to LangGraph's `interrupt()`."""
    until: datetime | None = None
    """When a sleep ends."""
    diff: str = ""
    """For a call that changes a file, the change as a unified diff."""


class ToolResult(BaseModel):
    """One call that ran, as users' own checks see it."""

    id: str
    tool: str
    arguments: dict[str, Any]
    value: Any = None
    error: str | None = None


class Result(BaseModel):
    """How a run ended, with its answer, what the checks found, and what it spent."""

    run_id: str
    status: Status
    reason: str | None = None
    """The limit that stopped the run, or how it failed."""
    answer: str = ""
    output: Any = None
    """The answer as data, when the agent has an output type."""
    problems: list[Problem] = []
    facts: list[Fact] = []
    unverified: list[str] = []
    """Figures of the answer that no result gives or contradicts: proposals, assumptions and common knowledge."""
    sources: list[str] = []
    """The sources of the passages that the answer draws on, as code finds them by their words."""
    pending: list[PendingCall] = []
    usage: Usage = Usage()

    @property
    def due(self) -> datetime | None:
        """When the run can go on by itself, if it waits only for its time."""
        times = [each.until for each in self.pending if each.until]
        return min(times) if self.status == "waiting" and times and len(times) == len(self.pending) else None


class RunSummary(BaseModel):
    """One line of `clew runs`."""

    id: str
    status: Status | Literal["queued", "running", "interrupted"]
    task: str
    topology: str
    model: str
    tokens: int
    cost: float | None
    created: datetime
    due: datetime | None = None
    """When a sleeping run is to go on."""


@dataclass(frozen=True)
class Appendix:
    """Text that a check returns, alone or among its problems, to go under the answer. It is not itself checked."""

    text: str
