"""This module works out from the structure of a sentence which subject each of its figures is attributed to."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from clew.checks.claims import NEGATION, Claim, Statement
from clew.checks.mentions import Mention
from clew.evidence.figures import LINE, Figure, Name

# A comma within a number is no break.
_BREAK = re.compile(r"[;—]|,(?!\d)|(?<!\d),| [-–] (?!\d)|\b(?:and|but|while|whereas|than|as|versus|vs|against)\b")
# A clause that starts so has a subject of its own.
_NEW_SUBJECT = re.compile(
    r"(?:than|as|versus|vs|against|;)|\W*(?:\w+ )?\W*(?:the|an?|another|others?|next|from)\b", re.I
)
_IN_A_LIST = re.compile(r"\W?(?: [a-z]+){0,2}(?:,| and|, and| against| vs\.?) \W?")


@dataclass
class Subjects:
    """A claim's subjects are the names that its sentence attributes it to."""

    names: list[Mention]
    clause: str = ""
    own: Sequence[Mention] = ()
    """The names that are in the claim's own clause."""

    def rival(self, figure: Figure) -> Name | None:
        """Return the figure's owner, if the sentence gives the claim to another of that owner's kind."""
        owned, around = {name.key for name in figure.owners}, figure.around.lower()
        # A passage with a source of its own is not about the words that it was looked up by.
        sources = [name for name in figure.owners if name.is_source] if figure.how == "text" else []
        for owner in sources or figure.owners:
            tied = [each for each in self.names if owner.kind in each.kinds or (owner.is_source and _is_source(each))]
            # A passage may speak of anything that it names.
            in_passage = (each.key in around and not _is_source(each) and owner.kind != LINE for each in tied)
            if tied and owned.isdisjoint(each.key for each in tied) and not any(in_passage):
                return owner
        return None


def subjects_of(claim: Claim, statement: Statement) -> Subjects:
    """Find a claim's subjects: for each kind of name, those of its clause, or else of its row or heading."""
    text = statement.masked
    names = [each for each in statement.mentions if not each.start <= claim.start < each.end]
    breaks = [each for each in _BREAK.finditer(text) if not any(m.start <= each.start() < m.end for m in names)]
    start = max((each.start() for each in breaks if each.end() <= claim.start), default=0)
    end = min((each.start() for each in breaks if each.start() >= claim.end), default=len(text))
    cited, plain = [each for each in names if _is_source(each)], [each for each in names if not _is_source(each)]
    own = _in_parallel(claim, statement, plain) or [each for each in plain if start <= each.start < end]
    denials = (each for each in NEGATION.finditer(text, start, end) if all(each.start() != m.start for m in names))
    if any(denials):  # "2 have not shipped" gives a figure to all but the name
        return Subjects(cited, text[start:end])
    kinds = {kind for each in plain for kind in each.kinds}
    inherited = [each for each in statement.around if kinds.isdisjoint(each.kinds)]
    # A name with no rival in its sentence holds for the later clauses too.
    sole = [each for each in plain if len({other.key for other in plain if other.kinds & each.kinds}) == 1]
    shared = [] if _NEW_SUBJECT.match(text, start) else [each for each in sole if each.end <= start]
    return Subjects(own + shared + inherited + cited, text[start:end], own)


def _is_source(mention: Mention) -> bool:
    return any(Name(kind, mention.key).is_source for kind in mention.kinds)


def _in_parallel(claim: Claim, statement: Statement, names: list[Mention]) -> list[Mention]:
    """In "A and B have 1 and 2", find the name in the same place of the other list."""
    figures = statement.of_kind(claim.kind)
    is_a_list = all(_IN_A_LIST.fullmatch(statement.masked, a.end, b.start) for a, b in itertools.pairwise(figures))
    return [names[figures.index(claim)]] if len(names) == len(figures) > 1 and is_a_list else []
