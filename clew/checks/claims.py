"""This module reads the claims of a sentence: its numbers, dates, versions, ids, sources and quotations."""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from clew.checks.layout import QUOTED, sentences
from clew.checks.mentions import Mention, mentions
from clew.evidence.dates import DATE, TIME
from clew.evidence.index import Evidence
from clew.evidence.numbers import SPELLED, readings, spelled_value
from clew.evidence.values import ADDRESS, UUID

Kind = Literal["number", "date", "time", "version", "id", "source", "quotation"]

BLANK = "\ue000"
_SCALE_WORDS = {
    3: "k thousand tausend tsd mille mil duizend",
    6: "m mn mio million millions millionen millones millón milioni miljoen",
    9: "b bn billion mrd milliarden milliard milliards miljard",
    12: "trillion",
}
SCALES = {word: power for power, names in _SCALE_WORDS.items() for word in names.split()}

_DOCUMENT = r"\.(?:mdx?|rst|txt|html?|pdf|docx?|xlsx?|[ct]sv)\b"
_VERSION = re.compile(r"(?<![\w.])(?:v\d+(?:\.\d+)+|\d+(?:\.\d+){2,})(?:-(?:alpha|beta|rc)[\w.]*\w)?(?![\w]|,\d)")
_PATTERNS: list[tuple[Kind, re.Pattern[str]]] = [
    ("source", re.compile(r"\b(?:https?://|www\.)[^\s<>\"'`)\]]*[^\s<>\"'`)\].,;:!?]")),
    ("id", ADDRESS),
    ("id", UUID),
    ("date", DATE),
    ("source", re.compile(r"(?<![\w./~-])(?:\.{0,2}/)?(?:[\w.-]+/)+[\w.-]*\w(?:#[\w-]+)?", re.A)),
    ("source", re.compile(rf"(?<![\w./-])[\w.-]+{_DOCUMENT}")),
    ("time", TIME),
    ("version", _VERSION),
]
_NAME_WITH_DIGITS = re.compile(
    r"(?<![\w-])(?:[A-Za-z]+(?:_[A-Za-z]+){0,3}[-_]?\d[\w-]*|\d+[A-Za-z]+\d[\w-]*|0\d+-[A-Za-z][\w-]*|#\d{3,}"
    r"|(?<![.,])0\d{3,}\b)",
    re.A,
)
_NOT_A_FIGURE = re.compile(
    r"\[\^?\d{1,2}\]|\b(?:step|option|point|part|top|first|last|no\.) \d{1,2}\b(?![.,]\d| ?%)"
    rf"|(?<={BLANK}):\d+(?:[-–]\d+)?|\b(?:lines?|rows?|sections?|art\.|§) ?\d+(?:\.\d+)*(?:[-–]\d+)?(?![\w,])"
    r"|#\d{1,2}\b|\b\d+(?:st|nd|rd|th)\b"
    r"|\b24/7\b|\b\dxx\b|\b[23]D\b|(?:^|(?<=[:;,] )|(?<=and ))\(\d\)|\b(?:8|16|32|64)-bit",
    re.I,
)
_NUMBER = re.compile(
    r"(?<![0-9A-Za-z_])(?<!\d\.)(?P<currency>[$€£¥] ?)?(?P<digits>"
    r"\d{1,3}(?:(?:,\d\d)*,\d{3}(?:,\d{3})*(?:\.\d+)?|(?:\.\d{3})+,\d+|(?:\.\d{3}){2,}"
    r"|(?:[ '\u00a0\u202f\u2009]\d{3})+(?:[.,]\d+)?)(?!\d)"
    r"|(?<!\d,)\d+,\d{1,2}(?![\d]|,\d)|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
    rf"(?:(?P<percent> ?(?:%|percent\b|per cent\b))| ?(?P<scale>(?i:{'|'.join(SCALES)}))\b"
    r"|(?:[eE]\+?| ?[×x*] ?10\^)(?P<power>-?\d{1,2})\b)?"
)
_MINUS = re.compile(r"(?:^|[=≈:(,*/×÷+−-]|[a-z]{2} )\s*[-−–]$")
NEGATION = re.compile(r"\b(?:no|not|nothing|none|never|neither|nor|cannot|unable|without|failed)\b|n['’]t", re.I)
_SUPPOSED = re.compile(r"\b(?:would|could|might|should|if|suggest|recommend|assum\w+|example|e\.g)\b|['’]d\b|\?$", re.I)
_CURRENCIES = re.compile(r"USD|EUR|GBP|JPY|CHF|CAD|AUD|INR|CNY|Rs")


@dataclass(eq=False)
class Claim:
    """Some words of a sentence that can be looked up in the evidence."""

    kind: Kind
    text: str
    start: int
    end: int
    values: list[Decimal] = field(default_factory=list)
    """A number's readings, unsigned and unscaled."""
    scale: int = 0
    """The power of ten of a word such as "million"."""
    percent: bool = False
    money: bool = False
    negative: bool = False
    spelled: bool = False

    @property
    def size(self) -> float:
        """The value of the number's first reading, with its scale and without its sign."""
        return float(self.values[0].scaleb(self.scale))

    @property
    def digits(self) -> int:
        """The count of the number's significant digits."""
        return len(self.values[0].normalize().as_tuple().digits)


@dataclass(eq=False)
class Statement:
    """A sentence with its claims and the names that it mentions."""

    text: str
    masked: str
    """The text with all claims but numbers, and all names with digits, blanked out."""
    claims: list[Claim]
    mentions: list[Mention]
    around: list[Mention]
    """The names in its table row, or else in the nearest line that it stands under."""
    heading: str
    """The line that it stands right under."""

    def of_kind(self, *kinds: Kind) -> list[Claim]:
        """List the statement's claims of these kinds, in order."""
        return [claim for claim in self.claims if claim.kind in kinds]

    @property
    def is_supposed(self) -> bool:
        """Whether the statement is a question, a proposal or an assumption, which may hold the model's own figures."""
        return bool(_SUPPOSED.search(f"{self.heading} {self.masked}"))


def read(draft: str, evidence: Evidence) -> list[Statement]:
    """Read a draft as statements."""
    named = functools.cache(lambda text: mentions(text, evidence))
    statements = []
    for sentence in sentences(draft):
        claims, found, masked = _claims(sentence.text, evidence)
        in_row = [mention for cell in sentence.row for mention in named(cell)]
        around = in_row or next(filter(None, map(named, sentence.above)), [])
        statements.append(Statement(sentence.text, masked, claims, found, around, "".join(sentence.above[:1])))
    for heading, lines in itertools.groupby(statements, lambda each: each.heading):
        # In a short entry of a list, a line "Source: …" gives the source of the others.
        entry = list(lines)
        cited = [each.mentions for each in entry if each.text.lower().startswith("source:")]
        for each in entry if heading and len(entry) <= 3 and len(cited) == 1 else ():
            each.around = each.around + cited[0]
    return statements


def _claims(text: str, evidence: Evidence) -> tuple[list[Claim], list[Mention], str]:
    masked = list(text)
    claims: list[Claim] = []

    def blank(start: int, end: int) -> None:
        masked[start:end] = BLANK * (end - start)

    for quote in QUOTED.finditer(text):
        if len(quote[0].split()) >= 4:  # fewer words in quotes are a name or a term
            claims.append(Claim("quotation", quote[0][1:-1], *quote.span()))
            blank(*quote.span())
    found = mentions("".join(masked), evidence)
    for kind, pattern in _PATTERNS:
        for match in pattern.finditer("".join(masked)):
            if _is_claim(kind, match, found, evidence):
                claims.append(Claim(kind, match[0], *match.span()))
                blank(*match.span())
    # A name within a date or a longer path is no mention.
    spans = [range(claim.start, claim.end) for claim in claims]
    found = [m for m in found if not any(m.start in span and len(span) > m.end - m.start + 2 for span in spans)]
    for mention in found:
        if any(map(str.isdigit, mention.key)):
            blank(mention.start, mention.end)
    for match in _NAME_WITH_DIGITS.finditer("".join(masked)):
        if not _CURRENCIES.match(match[0]) and not re.fullmatch(r"x\d+", match[0]):
            claims.append(Claim("id", match[0].rstrip("-_"), *match.span()))
            blank(*match.span())
    for match in _NOT_A_FIGURE.finditer("".join(masked)):
        blank(*match.span())
    remaining = _CURRENCIES.sub(lambda code: "$".rjust(len(code[0])), "".join(masked))
    claims += _numbers(remaining)
    return sorted(claims, key=lambda claim: claim.start), found, remaining


def _is_claim(kind: Kind, match: re.Match[str], found: list[Mention], evidence: Evidence) -> bool:
    text = match[0]
    if any(m.start <= match.start() and match.end() <= m.end and m.end - m.start > len(text) for m in found):
        return False  # part of a longer name
    if kind == "version":
        return not readings(text)  # 1.234.567 is a number
    if kind != "source" or re.match(r"https?://|www\.", text) or re.search(_DOCUMENT, text):
        return True
    # "read/write" and "3/4" have the form of a path too.
    folder = text.strip("./").partition("/")[0]
    if not re.search(r"[A-Za-z]", text) or re.search(r"(?:^|/)[\d.]+\w{0,3}/\w+$", text):
        return False
    looks_like_one = text.startswith("/") or re.search(r"\.[a-z]{1,4}$", text)
    return bool(looks_like_one or (re.search(r"[\d_-]", text) and evidence.is_folder(folder)))


def _numbers(text: str) -> Iterator[Claim]:
    for match in _NUMBER.finditer(text):
        values = readings("0" + match["digits"] if match["digits"][0] == "." else match["digits"])
        scale = match["scale"] or ""
        is_unit = scale in ("m", "b", "B") and not match["currency"] and match[0][-2] == " "  # metres, or bytes
        end = match.end("digits") if is_unit else match.end()
        claim = Claim("number", text[match.start() : end], match.start(), end, values[:2])
        claim.scale = 0 if is_unit else int(match["power"] or SCALES.get(scale.lower(), 0))
        claim.percent, claim.money = bool(match["percent"]), bool(match["currency"])
        claim.negative = bool(_MINUS.search(text[max(0, match.start() - 8) : match.start()]))
        if values and len(match["digits"]) < 200:
            yield claim
    for match in SPELLED.finditer(text):
        is_part = re.match(r"-| (?:hundred|thousand|[mb]illion)", text[match.end() :])
        if (value := spelled_value(match)) > 1 and not is_part:
            yield Claim("number", match[0], *match.span(), [Decimal(value)], spelled=True)
