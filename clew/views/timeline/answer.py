"""The answer in pieces, so that each checked figure and each problem can be marked where it stands."""

import re
from collections import Counter, defaultdict
from typing import TypedDict

from clew.result import Fact, Problem


class Piece(TypedDict, total=False):
    text: str
    fact: int
    """Its place among the facts."""
    problem: int


def pieces(answer: str, facts: list[Fact], problems: list[Problem]) -> list[Piece]:
    """Facts and problems name their words, not a position. Words that are both are marked as the problem."""
    faulty = {problem.text: index for index, problem in reversed(list(enumerate(problems))) if problem.text}
    checked: dict[str, list[int]] = defaultdict(list)
    for index, fact in enumerate(facts):
        checked[fact.text].append(index)
    words = sorted(filter(None, {*faulty, *checked}), key=lambda text: (text not in faulty, -len(text)))
    if not words:
        return [Piece(text=answer)]
    # 12 is not the 12 of A-12, 3.12 or 12,500, nor the number of a list's twelfth item.
    pattern = rf"(?<![A-Za-z0-9_])(?<!\d[.,])(?<![A-Za-z]-)(?!^\d+[.)] )({'|'.join(map(re.escape, words))})(?![.,]?\d)"
    found: list[Piece] = []
    seen: Counter[str] = Counter()
    for index, text in enumerate(re.split(pattern, answer, flags=re.M)):
        if index % 2 == 0:
            found.append(Piece(text=text))
        elif text in faulty:
            found.append(Piece(text=text, problem=faulty[text]))
        else:  # the same words can stand for several facts, which are in the answer's order
            found.append(Piece(text=text, fact=checked[text][min(seen[text], len(checked[text]) - 1)]))
            seen[text] += 1
    return found
