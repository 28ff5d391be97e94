"""How a draft uses a number: whose it is, what it measures, and whether it is given as a total or a mean."""

import functools
import re
from dataclasses import dataclass

from clew.checks.attribution import Attribution
from clew.checks.claims import Claim, Statement
from clew.text.words import STOP_WORDS, words

TOTAL = re.compile(r"\b(?:total\w*|sum|altogether|in all|combined|overall)\b", re.I)
MEAN = re.compile(r"\b(?:averag\w*|avg|mean)\b", re.I)
EXTREME = re.compile(r"\w{3}est\b|\b(?:most|least|max\w*|min\w*|top|peak\w*|rang\w*|between|from|to|only)\b", re.I)
MONEY = words("price cost amount fee total revenue sales pay payout value balance usd eur gbp spend budget")
_OF_THE_NEXT = re.compile(r"\w+ of \W?$")
_RELATIVE = re.compile(
    r"\b(?:more|fewer|less|than|other|rest|remain\w*|left|extra|additional|another|by|per|each|of"
    r"|new|only|between them|together|cheaper|differ\w*)\b",
    re.I,
)
_WORKED = re.compile(
    r"×|\b(?:times|fold|pp|points?|gap|margin|chang|increas|decreas|ris|rose|f[ae]ll|grew|drop|up|down|sav|refund|net|cost|pay|paid|charge|price"
    r"|comes? to|leav|takes?|took|short|over|under|ahead|behind|together|both|out of|about|roughly|nearly|\w+er than)",
    re.I,
)
_OF_THE_WHOLE = re.compile(r"\b(?:of|all|among|across|per|than|above|below)\b|/", re.I)


@dataclass
class NumberUse:
    claim: Claim
    statement: Statement
    attribution: Attribution

    @functools.cached_property
    def unit(self) -> frozenset[str]:
        """The words right after the number, or else its label before a colon."""
        following = []
        if not self.claim.money and not self.claim.percent:
            for word in re.split(r"[^\w ]", self.attribution.after.lstrip("-"))[0].split()[:2]:
                if word.lower() in STOP_WORDS:
                    break
                following.append(word)
        return self._telling(" ".join(following)) or self.label

    @functools.cached_property
    def label(self) -> frozenset[str]:
        label = re.search(r"([\w ()]{1,40}):\W*$", self.attribution.before)
        return self._telling(label[1] if label else "")

    @property
    def cues(self) -> tuple[frozenset[str], ...]:
        """The words that may say what the number measures, the most telling first."""
        leads = self.attribution.clause.startswith(
            self.statement.text[self.claim.start - len(self.attribution.before) : self.claim.end]
        )
        return self.unit, self.label, self._telling(" ".join(self.attribution.before.split()[-3:]) if leads else "")

    def _telling(self, text: str) -> frozenset[str]:
        """Without the words that name subjects, or say how they are summed."""
        kinds = {kind for name in self.attribution.subjects for kind in name.kinds}
        names = (name.key for name in (*self.attribution.subjects, *self.statement.mentions[:20]) if name.kinds & kinds)
        return words(text) - words(" ".join(("total altogether combined overall average mean", *names)))

    @functools.cached_property
    def near(self) -> str:
        after = _OF_THE_NEXT.sub("of", self.attribution.after)  # in "3 at an average of 5", 3 is no average
        return " ".join((*self.attribution.before.split()[-6:], "…", *after.split()[:4]))

    @property
    def is_total(self) -> bool:
        return bool(TOTAL.search(self.near))

    @property
    def is_worked_out(self) -> bool:
        """Whether it is worded as a part, a rest or a difference, and so is no figure of the record's own."""
        return bool(_RELATIVE.search(self.near))

    @property
    def shows_work(self) -> bool:
        """Whether its words say that it was worked out in some way."""
        words = f"{self.attribution.clause} {self.statement.labels}"
        return self.claim.percent or self.is_worked_out or self.is_total or self.is_mean or bool(_WORKED.search(words))

    @property
    def is_mean(self) -> bool:
        return bool(MEAN.search(self.near))

    @functools.cached_property
    def is_of_the_whole(self) -> bool:
        """Whether it may be a figure of all the subjects, although it stands with one."""
        labels = self.statement.labels if len(self.statement.claims) == 1 else ""
        wording = f"{self.attribution.before} {self.attribution.after} {labels}"
        return bool(
            TOTAL.search(wording)
            or MEAN.search(wording)
            or _OF_THE_WHOLE.search(self.attribution.before)
            or self.attribution.is_whole
        )
