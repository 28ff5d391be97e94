"""Whose figure a claim is said to be, going by the sentence's own shape."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from clew.checks.claims import Claim, Statement
from clew.checks.mentions import Mention
from clew.evidence.figures import LINE, Figure, Name

# A comma or colon within a number or a ratio is no break.
_BREAK = re.compile(
    r"[;—]|,(?!\d)|(?<!\d),| [-–] (?!\d)|\b(?:and|but|while|whereas|although|though|so|because)\b"
    r"|(?P<baseline>\b(?:than|versus|vs|compared (?:to|with)|against|from(?= \W?\d)"
    r"|(?<!many )(?<!much )(?<!such )(?<!well )as(?! (?:many|much|of|well|for|an?|the|follows)\b)"
    r"|out of|ahead of|behind|followed by))\b"
)
_OWN_SUBJECT = re.compile(
    r"\W*(?:(?:and|but|while|whereas) )?(?:the|an?|another|others?|next|there|each|all|both|we|you|i)\b", re.I
)
_CONTINUES = re.compile(
    r"\s*(?:(?:with|at|which|whose|it|its|has|having|was|is|\w+ed|\w+ing) (?!and)|(?:\S+ ){0,2}\W*$)", re.I
)
_FRONTED = re.compile(r"(?:in|for|as for|regarding|on|at|under|with) ", re.I)
_LABELLED = re.compile(r"[\w ]{1,30}: ")
_HOLDS = re.compile(r"(?:['’]s?|:| ?\(|`| at| with| has| had)? ?\W?")
_PRONOUN = re.compile(r"(?:it|its|this|that|they|their|he|she|his|her)\b", re.I)
_PAIRED = re.compile(r"(?: \w+)? (?:vs\.?|versus|against|to) ")
_REACH = 400  # characters on each side of a claim
_NEAR = 40  # claims of one sentence that are weighed together


@dataclass
class Attribution:
    subjects: list[Mention] = field(default_factory=list)
    """For each kind of name, the figure must be that of one of these."""
    firm: list[Mention] = field(default_factory=list)
    """Those that the figure stands right with. It cannot then be a figure of the whole."""
    nearby: set[str] = field(default_factory=set)
    """The keys of every name around it."""
    clause: str = ""
    before: str = ""
    """The words of its clause back to the previous claim."""
    after: str = ""
    is_whole: bool = False
    """It stands after "out of"."""

    def rival(self, figure: Figure) -> Name | None:
        """The owner of a figure that the sentence gives to someone else."""
        owned = {name.key for name in figure.owners}
        around = figure.around.lower()
        # A passage with a source of its own is not about the words that it was looked up by.
        sources = [name for name in figure.owners if name.is_source] if figure.how == "text" else []
        for name in sources or figure.owners:
            tied = [
                mention
                for mention in self.subjects
                if name.kind in mention.kinds or (name.is_source and _is_source(mention))
            ]
            if any(m.key in owned and m.negated for m in tied) and name.key in {m.key for m in tied}:
                return name
            plain = [mention for mention in tied if not mention.negated]
            # A passage may speak of anything that it names, whatever it was found under.
            if plain and not any(
                m.key in owned or (m.key in around and not _is_source(m) and name.kind != LINE) for m in plain
            ):
                return name
        return None


def _is_source(mention: Mention) -> bool:
    return any(Name(kind, mention.key).is_source for kind in mention.kinds)


def attribution(claim: Claim, statement: Statement) -> Attribution:
    text = statement.text
    breaks = list(_BREAK.finditer(statement.masked, max(0, claim.start - _REACH), claim.end + _REACH))
    breaks = [b for b in breaks if not any(m.start <= b.start() < m.end for m in statement.mentions)]
    opening = next((b for b in reversed(breaks) if b.end() <= claim.start), None)
    start = opening.end() if opening else max(0, claim.start - _REACH)
    end = next((b.start() for b in breaks if b.start() >= claim.end), len(text))
    figures = [c for c in statement.claims if c.kind != "source" and abs(c.start - claim.start) < _REACH]
    mates = [c for c in figures if start <= c.start < end]
    left = max((c.end for c in mates if c.end <= claim.start), default=start)
    right = min((c.start for c in mates if c.start >= claim.end), default=end)
    found = Attribution(
        clause=text[start:end], before=statement.masked[left : claim.start], after=statement.masked[claim.end : right]
    )

    around = [
        m for m in statement.mentions if abs(m.start - claim.start) < _REACH and not m.start <= claim.start < m.end
    ]
    cited = [m for m in around if _is_source(m)] if len(mates) < _NEAR else []
    names = [m for m in around if m not in cited]
    earlier = statement.earlier
    found.nearby = {m.key for m in (*around, *statement.row, *statement.above, *earlier)}

    own = (
        _in_brackets(claim, names, figures, text)
        or _in_parallel(claim, figures, names, statement)
        or _in_clause(claim, mates, [m for m in names if start <= m.start < end], text)
    )
    found.firm = [m for m in own if not m.weak]
    if not found.firm and len(figures) == 1:
        found.firm = list(statement.row)
    if _PAIRED.match(statement.masked, claim.end) and text[: claim.start].rstrip("$€£").endswith("("):
        return Attribution(nearby=found.nearby, clause=found.clause, after=found.after)  # "A beat B (3 against 2)"
    found.is_whole = bool(opening and opening[0] == "out of")
    is_baseline = bool(opening and opening["baseline"] and not (opening[0] == "from" and " to " in found.clause))
    is_new = bool(opening and _OWN_SUBJECT.match(text, start))
    # In "For A, the total is 5" and "At 5, A leads", the name and the figure stand in different clauses.
    is_fronted = _FRONTED.match(text) and figures[:1] == [claim]
    widens = is_fronted or any(m.weak for m in own) or _continues(claim, breaks, names, statement)
    is_compared = any(pause["baseline"] and pause.start() >= claim.end for pause in breaks)
    names = [name for name in names if name.start < end] if is_compared or _PRONOUN.match(text) else names
    in_sentence = names if widens and not is_baseline else []
    carried = earlier if _PRONOUN.match(text) or (statement.has_topic and _LABELLED.match(text)) else []
    inherited = _nearest(in_sentence, *(() if is_baseline or is_new else (statement.row, carried, statement.above)))
    found.subjects = _nearest(own, inherited, _scope(claim, names, text)) + _cited_for(claim, cited, figures)
    return found


def _scope(claim: Claim, names: list[Mention], text: str) -> list[Mention]:
    """In "On mobile, A had 7 against 5 for B", what holds for every figure: a name with no rival in the sentence."""
    fronted = [name for name in names if name.end <= text.find(",") < claim.start] if _FRONTED.match(text) else []
    others = {kind for name in names if name not in fronted for kind in name.kinds}
    return [replace(name, kinds=name.kinds - others) for name in fronted if name.kinds - others]


def _continues(claim: Claim, breaks: list[re.Match[str]], names: list[Mention], statement: Statement) -> bool:
    """Whether the claim's clause goes on about an earlier clause's name, as in "A leads, with 31 and 12"."""
    end = claim.start
    for pause in reversed([each for each in breaks if each.end() <= claim.start]):
        clause = re.split(r"\d", statement.masked[pause.end() : end])[0]
        if pause[0] in (";", "so", "because") or _OWN_SUBJECT.match(clause) or not _CONTINUES.match(clause):
            return False
        end = pause.start()
        start = max((each.end() for each in breaks if each.end() <= end), default=0)
        if any(start <= name.start < end and not name.weak for name in names):
            return True
    return False


def _nearest(*circles: list[Mention]) -> list[Mention]:
    """For each kind of name, the mentions of the nearest circle that has one for certain."""
    chosen: list[Mention] = []
    for circle in circles:
        settled = {kind for mention in chosen if not mention.weak for kind in mention.kinds}
        chosen += [mention for mention in circle if not mention.kinds & settled]
    return chosen


def _in_clause(claim: Claim, mates: list[Claim], names: list[Mention], text: str) -> list[Mention]:
    """A name that a figure follows at once has that figure. Of the rest, equal numbers pair up in order."""
    if len(mates) > _NEAR:
        return names
    following = (name for name in names if text[claim.end : name.start] in (" in ", " for ") and not name.weak)
    if own := next(following, None):
        return [name for name in names if name is own or not name.kinds & own.kinds]
    held = {
        mate: name
        for mate in mates
        for name in names
        if name.end <= mate.start and _HOLDS.fullmatch(text, name.end, mate.start)
    }
    if claim in held and not held[claim].weak and text[held[claim].end : claim.start].strip():
        return [name for name in names if name is held[claim] or not name.kinds & held[claim].kinds]
    taken = [name for mate, name in held.items() if mate is not claim and text[name.end : mate.start].strip()]
    if any(name not in taken and name.kinds & other.kinds for name in names for other in taken):
        names, mates = (
            [name for name in names if name not in taken],
            [mate for mate in mates if held.get(mate) not in taken],
        )
    tied = []
    for name in names:
        rivals = [other for other in names if other.kinds & name.kinds and not other.weak]
        paired = len(rivals) == len(mates) > 1 and name in rivals and claim in mates
        if not paired or rivals.index(name) == mates.index(claim):
            tied.append(name)
    return tied


def _in_brackets(claim: Claim, names: list[Mention], figures: list[Claim], text: str) -> list[Mention]:
    """In "A (red, 5)", the name before the brackets and those within."""
    opening, closing = text.rfind("(", 0, claim.start), text.find(")", claim.end)
    if opening < 0 or closing < 0 or ")" in text[opening : claim.start]:
        return []
    is_alone = sum(opening < figure.start < closing and figure.money == claim.money for figure in figures) == 1
    inside = [name for name in names if opening < name.start < closing]
    return [*inside, *(name for name in names if name.end == opening - 1)] if is_alone and inside else []


def _in_parallel(claim: Claim, figures: list[Claim], names: list[Mention], statement: Statement) -> list[Mention]:
    """In "A and B have 1 and 2", the name in the same place of the other list."""

    def runs(spans: Sequence[Claim | Mention]) -> list[list[int]]:
        found = [[0]] if spans else []
        for index, (a, b) in enumerate(itertools.pairwise(spans), 1):
            if re.fullmatch(r"\W?(?: [a-z]+){0,2}(?:,| and|, and| &) \W?", statement.masked[a.end : b.start]):
                found[-1].append(index)
            else:
                found.append([index])
        return found

    if len(names) < 2:
        return []
    numbers = next((run for run in runs(figures) if any(figures[index] is claim for index in run)), [])
    lists = [run for run in runs(names) if len(run) == len(numbers) > 1]
    lists = [
        r
        for r in lists
        if names[r[-1]].end <= figures[numbers[0]].start or names[r[0]].start >= figures[numbers[-1]].end
    ]
    if not lists:
        return []
    nearest = min(lists, key=lambda run: abs(names[run[0]].start - claim.start))
    return [names[nearest[numbers.index(figures.index(claim))]]]


def _cited_for(claim: Claim, cited: list[Mention], figures: list[Claim]) -> list[Mention]:
    """The sources given for a claim: those that follow it, or that precede it where sources lead."""
    groups: list[list[Mention]] = []
    for mention in cited:
        if groups and not any(groups[-1][-1].end <= figure.start < mention.start for figure in figures):
            groups[-1].append(mention)
        else:
            groups.append([mention])
    before = [group for group in groups if group[0].start < claim.start][-1:]
    after = [group for group in groups if group[0].start > claim.start][:1]
    leads = bool(groups and figures and groups[0][0].start < figures[0].start)
    return [mention for group in (before or after if leads else after) for mention in group]
