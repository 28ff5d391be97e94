"""A claim of most or fewest, and of more or less, must agree with the data."""

import re

from clew.checks.check import Check, Draft
from clew.checks.claims import BLANK, Claim, Statement
from clew.checks.comparisons import check_comparisons
from clew.checks.findings import Findings
from clew.checks.mentions import Mention
from clew.checks.stance import is_supposed
from clew.config.texts import problems
from clew.evidence.derived import Ranking
from clew.evidence.figures import PERIOD, names_in
from clew.evidence.index import Evidence
from clew.evidence.tables import KEY
from clew.text.numbers import show
from clew.text.words import words

# Each superlative: whether it means the greatest, and the fields that it speaks of by itself.
_PRICE, _LENGTH, _TIME = "price cost amount fee", "words length duration pages lines minutes seconds size", "time"
SUPERLATIVES = {
    **dict.fromkeys(("most", "largest", "biggest", "highest", "greatest"), (True, "")),
    **dict.fromkeys(("fewest", "least", "smallest", "lowest"), (False, "")),
    **dict.fromkeys(("most expensive", "priciest"), (True, _PRICE)),
    **dict.fromkeys(("least expensive", "cheapest"), (False, _PRICE)),
    **dict.fromkeys(("most recent", "most recently", "newest", "latest"), (True, _TIME)),
    **dict.fromkeys(("oldest", "earliest"), (False, _TIME)),
    "most popular": (True, "downloads stars views votes sales"),
    "heaviest": (True, "weight mass"),
    "lightest": (False, "weight mass"),
    "tallest": (True, "height"),
    **dict.fromkeys(("hottest", "warmest"), (True, "temperature temp")),
    **dict.fromkeys(("coldest", "coolest"), (False, "temperature temp")),
    **dict.fromkeys(("más alto", "más alta", "plus élevé", "plus élevée", "höchste", "größte", "hoogste"), (True, "")),
    **dict.fromkeys(("más bajo", "más baja", "plus bas", "plus basse", "niedrigste", "laagste"), (False, "")),
    **dict.fromkeys(("busiest", "strongest", "best month", "best week", "best day", "best quarter"), (True, "")),
    **dict.fromkeys(("quietest", "weakest"), (False, "")),
    "fastest": (True, "speed"),
    "slowest": (False, "speed"),
    "longest": (True, _LENGTH),
    "shortest": (False, _LENGTH),
}
_SUPERLATIVE = re.compile(rf"(?<!\bat )\b(?:{'|'.join(sorted(SUPERLATIVES, key=len, reverse=True))})\b", re.I)
_QUALIFIED = re.compile(
    r"\b(?:not|next|second|third|fourth|2nd|3rd|one of|among the|its|their|after|except|"
    r"apart|other|excluding|besides|remaining|per|average|nor|neither)\b|n['’]t",
    re.I,
)
# "the two largest", "A's largest", "changed to the largest"
_SEVERAL = re.compile(r"(?:\b(?:\d+|two|three|four|five|(?:to|for|into) the)|['’]s) $", re.I)
_OF_ITS_OWN = re.compile(rf" (?:{BLANK}+ )?(?:version|release|build)\b")
_LINKING = "is|was|are|in|on|at|for|by|with|from|to|goes|the"
_QUALIFIERS = re.compile(rf"(?: (?!(?:{_LINKING})\b)[\w{BLANK}-]+){{0,3}} ")
_IS = re.compile(r"\b(?:is|was|are|were|has|had|have)\b|:")
_CLAUSE_END = re.compile(r"[;]|,(?!\d)|\b(?:and|but|while|whereas|followed by|than)\b")


def check_rankings(draft: Draft, findings: Findings) -> None:
    for statement in draft.statements:
        text = statement.masked
        for name in statement.mentions:  # a name such as Next or Max qualifies nothing
            text = text[: name.start] + BLANK * (name.end - name.start) + text[name.end :]
        check_comparisons(statement, draft, findings)
        for word in list(_SUPERLATIVE.finditer(text))[:20]:
            breaks = [found.start() for found in _CLAUSE_END.finditer(text)]
            start = max((place for place in breaks if place < word.start()), default=0)
            end = min((place for place in breaks if place > word.start()), default=len(text))
            before, after = text[start : word.start()], text[word.end() : end]
            is_hedged = _QUALIFIED.search(f"{before} {after}") or _SEVERAL.search(before) or _OF_ITS_OWN.match(after)
            if not is_hedged and not is_supposed(statement, word.end()):
                _check(Claim("number", word[0], *word.span()), start, end, statement, draft, findings)


def _check(word: Claim, start: int, end: int, statement: Statement, draft: Draft, findings: Findings) -> None:
    text, evidence = statement.masked, draft.evidence
    greatest, implied = SUPERLATIVES[word.text.lower()]
    certain = [mention for mention in statement.mentions if not mention.weak and not mention.negated]
    # In "the most stars", stars is what is ranked by, even if it is also a name.
    certain = [m for m in certain if not (KEY in m.kinds and word.end < m.start and text[word.end : m.start].isspace())]
    # In "the cheapest green speaker", those name what is ranked, and not the winner.
    sorts = [m for m in certain if word.end < m.start and _QUALIFIERS.fullmatch(text, word.end, m.start)]
    subjects = [mention for mention in certain if start <= mention.start < end and mention not in sorts]
    if not subjects and not re.match(
        r"\W*(?:and |but |while )?the \w+ (?:\w+ )?(?:has|is|was)\b", text[start:end], re.I
    ):
        subjects = [mention for mention in certain if mention.end <= start][-1:]
    if word.text.lower() == "most" and re.match(r" of\b", text[word.end :]):
        return
    subjects = subjects or (statement.row if len(statement.row) == 1 else []) or _owners(word, statement, draft)
    following = words(" ".join(text[word.end : end].split()[:3])) - words(" ".join(m.key for m in subjects))
    for subject in subjects:
        has_a_list = any(name.key == subject.key for each in evidence.rankings for name in each.owners)
        if has_a_list and subject.end < word.start and not _IS.search(text, subject.end, word.start):
            continue
        rankings = [r for r in evidence.rankings if subject.key in r.rows_by_name and _singles_out(subject, r)]
        rankings = [r for r in rankings if len(r.rows[0]) > 1 or "pric" not in words(r.measure)]  # no sum is a price
        rankings = _widest(rankings, {mention.key for mention in (*statement.mentions, *statement.above)})
        named = _named(rankings, implied, following, words(text[start:end]))
        rankings = named or _implied(subject, rankings, word.text.lower(), following, statement, evidence)
        if not draft.is_brief:  # a long answer ranks by much that is no field, so it must name the field or the value
            is_its_own = start <= subject.start < word.start and _IS.search(text, subject.end, word.start)
            field = following if is_its_own else frozenset()
            rankings = [r for r in rankings if _is_stated(subject, r, statement) or field & words(r.measure)]
        # "Of A and B, A has the most" ranks only those.
        among = {m.key for m in certain if m.kinds & subject.kinds} if _narrows(statement) else set()
        rivals = [m for m in subjects if m.kinds & subject.kinds]
        said = words(f"{statement.text} {statement.context} {draft.lane.task[-2000:]}")
        if rankings and not any(_leads(m, r, greatest, among, said) for r in rankings for m in rivals):
            ranking = rankings[0]
            best = (max if greatest else min)(value for value in ranking.values if value is not None)
            leader = names_in(ranking.rows[ranking.values.index(best)])
            name = next((n.text for n in leader if n.kind in subject.kinds), leader[0].text if leader else "another")
            claimed = statement.text[subject.start : subject.end] if subject in statement.mentions else subject.key
            value = best if isinstance(best, str) else show(best)
            findings.fails("rankings", word.text, problems.ranking(claimed, word.text, ranking.measure, name, value))


def _widest(rankings: list[Ranking], mentioned: set[str]) -> list[Ranking]:
    """Without those of one group's rows alone, unless the draft names that group."""

    def is_narrower(one: Ranking, other: Ranking) -> bool:
        own = {name.key for name in one.owners} - {name.key for name in other.owners}
        return one.measure == other.measure and len(one.rows) < len(other.rows) and bool(own) and not own & mentioned

    return [one for one in rankings if not any(is_narrower(one, other) for other in rankings[:50])]


def _narrows(statement: Statement) -> bool:
    leads = (statement.text[max(0, name.start - 12) : name.start] for name in statement.mentions)
    return any(re.search(r"\b(?:of|between|among) \W?$", lead, re.I) for lead in leads) or "the two" in statement.text


def _singles_out(subject: Mention, ranking: Ranking) -> bool:
    return len(ranking.rows_by_name[subject.key]) == 1 and len(set(ranking.values)) > 1


def _named(rankings: list[Ranking], implied: str, following: frozenset[str], clause: frozenset[str]) -> list[Ranking]:
    """The rankings whose measure the clause names."""
    rankings = [ranking for ranking in rankings if ranking.is_time == (implied == _TIME)]
    for cue in (following, words(implied), clause):
        if named := [ranking for ranking in rankings if words(ranking.measure) & cue]:
            return named
    return rankings if implied == _TIME else []


def _implied(
    subject: Mention,
    rankings: list[Ranking],
    word: str,
    following: frozenset[str],
    statement: Statement,
    evidence: Evidence,
) -> list[Ranking]:
    """The rankings that a superlative may be about. None, if it is about something that code cannot rank."""
    rankings = [ranking for ranking in rankings if not ranking.is_time and not SUPERLATIVES[word][1]]
    periods = {mention.key for mention in statement.mentions if PERIOD in mention.kinds}
    shown = [r for r in rankings if periods & set(r.measure.lower().split()) or _is_stated(subject, r, statement)]
    # "The largest track" is by any measure; "the most mature" and "the lowest risk" are by none that code has.
    about = [field for r in rankings for field in (*r.rows[0], *(name.text for name in r.owners))]
    if word not in ("most", "least") or len(rankings) == 1:
        about.append(evidence.given.text[:2000])
    counts_things = re.search(rf"\b{word} \w{{3,}}[^su]s\b", statement.text, re.I)
    is_the_one = len(rankings) == 1 and (word not in ("most", "least") or counts_things)
    is_measured = (
        is_the_one or word in ("largest", "biggest", "smallest") or not following or following & words(" ".join(about))
    )
    return shown or rankings if is_measured else []


def _is_stated(subject: Mention, ranking: Ranking, statement: Statement) -> bool:
    stated = {value for claim in statement.of_kind("number") if not claim.spelled for value in claim.values}
    return ranking.values[ranking.rows_by_name[subject.key][0]] in stated


def _leads(subject: Mention, ranking: Ranking, greatest: bool, among: set[str], said: frozenset[str]) -> bool:
    """Whether it leads all the rows, those that are named, or those that share something with it that is spoken of."""
    rows, best = ranking.rows_by_name, max if greatest else min
    own = rows.get(subject.key, [])
    fields = ((k, v) for index in own for k, v in ranking.rows[index].items() if type(v) in (str, bool))
    shared = [(k, v) for k, v in fields if words(k if v is True else str(v)) & said]
    circles = [[i for i, row in enumerate(ranking.rows) if row.get(k) == v] for k, v in shared[:8]]
    circles += [[index for key in among & rows.keys() for index in rows[key]], list(range(len(ranking.rows)))]
    values = ([value for i in circle if (value := ranking.values[i]) is not None] for circle in circles)
    return any(len(each) > 1 and best(each) in [ranking.values[index] for index in own] for each in values)


def _owners(word: Claim, statement: Statement, draft: Draft) -> list[Mention]:
    """Where the winner goes by other words than in the record, the owner of the figure that follows."""
    figures = (
        draft.figures.get(claim)
        for claim in statement.of_kind("number")
        if 0 < claim.start - word.end < 50 and claim.digits > 1
    )
    figure = next(figures, None)
    names = figure.owners[:1] if figure and figure.how in ("value", "total") else ()
    return [Mention(0, 0, name.key, frozenset([name.kind])) for name in names]


CHECK = Check("rankings", check_rankings, order=5)
