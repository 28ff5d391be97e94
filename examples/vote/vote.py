"""Three workers each answer the whole task, and the commonest answer wins. Use it for tasks that only read.

clew run --topology examples/vote/vote.py --docs examples/handbook "How much may a hotel cost per night?"
"""

from collections import Counter

from clew.topology import Topology, View

VOTERS = 3


async def deal(view: View) -> None:
    view.delegate([f"{view.task}\nReply with the answer alone."] * VOTERS)


async def count(view: View) -> None:
    votes = Counter(report.answer.rstrip(".") for report in view.reports if report.status == "answered")
    view.gather(max(votes, key=votes.__getitem__, default=""))


def route(view: View, usual: str) -> str | None:
    if not view.has_delegated:
        return "deal"
    return "count" if view.reports else None


EDGES = {"begin": ["deal"], "deal": ["work"], "work": ["count"], "count": ["check", "compact"]}
TOPOLOGY = Topology({"deal": deal, "count": count}, route, EDGES)
