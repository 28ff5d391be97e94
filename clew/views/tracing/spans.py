"""A span of a trace. Its id and times follow from the ledger, so another process can end what a killed one began."""

import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

OLDEST = 23 * 3600
"""LangSmith refuses a span that began over a day ago. One that is older than this gets a later time."""
_STAMP = "%Y%m%dT%H%M%S%fZ"


@dataclass(frozen=True)
class Span:
    """A span, known by LangSmith's dotted order: the start and the id of each span from the trace's root down to it."""

    order: str
    project: str

    @classmethod
    def root(cls, project: str, at: float, below: str = "", id: uuid.UUID | None = None) -> Self:
        """Return a span that begins a trace, or that goes below the dotted order of a caller's span."""
        return cls(f"{below}.{datetime.fromtimestamp(at, UTC):{_STAMP}}{id or uuid.uuid4()}".lstrip("."), project)

    def child(self, key: str, at: float) -> Self:
        """Return the span below this one that has this key."""
        return self.root(self.project, max(at, self.start.timestamp()), self.order, uuid.uuid5(self.id, key))

    @property
    def id(self) -> uuid.UUID:
        """The span's own id."""
        return uuid.UUID(self.order[-36:])

    @property
    def trace_id(self) -> uuid.UUID:
        """The id of the trace's root."""
        return uuid.UUID(self.order.partition(".")[0][-36:])

    @property
    def start(self) -> datetime:
        """When the span began."""
        stamp = self.order[-58:-37]
        return datetime.fromisoformat(f"{stamp[:15]}.{stamp[15:]}Z")

    @property
    def fields(self) -> dict[str, Any]:
        """What LangSmith needs to place the span, with its start and with its end."""
        parent = uuid.UUID(self.order[-95:-59]) if "." in self.order else None
        place = {"trace_id": self.trace_id, "parent_run_id": parent, "dotted_order": self.order}
        return {**place, "session_name": self.project, "start_time": self.start}
