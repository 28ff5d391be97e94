"""Text that code adds to an answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Appendix:
    """Returned by a check, alone or among its problems, to put text under the answer. It is not itself checked."""

    text: str
