"""The tables and sentences of reports and comparisons, which the terminal and the page share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

from clew.evals.batch import Split
from clew.evals.compare import Change, Comparison, CostChange
from clew.evals.report import Report, Score
from clew.evals.statistics import SMALLEST_GAP, Estimate, Interval
from clew.views.timeline.words import counted

LEGEND = (
    "Brackets hold 95% intervals, clustered by task: they say what to expect on similar tasks. "
    "Those under “These tasks”, and those of a single task, say what more repeats would give."
)
HIDDEN = "Holdout runs are not listed. --show-holdout lists them; do not tune on what it shows."
_SHOWN_K = 3
_FINDINGS = {
    "better": "B is right more often, beyond noise",
    "worse": "B is right less often, beyond noise",
    "within_noise": "it is within noise",
}


@dataclass
class Figure:
    """The content of one table cell."""

    text: str
    aside: str = ""
    """A note that is shown faintly after the text, such as an interval."""


@dataclass
class Table:
    """A table of texts, for the terminal or the page to draw."""

    title: str
    headers: list[str]
    rows: list[list[Figure]]


def overview(report: Report) -> list[str]:
    """Return the parts of a report's headline: its suite, size, key hash and commits."""
    commits = dict.fromkeys(origin.commit or "none" for origin in report.origins)
    return [
        f"suite {report.suite}",
        f"{report.done:,} of {counted(report.planned, 'run')}",
        f"{counted(report.sittings[-1].repeats, 'repeat')} from seed {report.seed}",
        f"key {report.key_hash[:12]}",
        f"commit {', '.join(commits)}",
    ]


def splits(report: Report) -> dict[str, list[Score]]:
    """Return the scores of each split that has runs, under the split's title."""
    found = ([score for score in report.scores if score.split == split] for split in get_args(Split))
    return {f"{s[0].split.capitalize()}, {counted(max(each.tasks for each in s), 'task')}": s for s in found if s}


def outcomes(title: str, scores: list[Score]) -> Table:
    """Return the table of how often each cell's runs were right, silently wrong, flagged, stopped or failed."""
    headers = ["Cell", "Runs", "Right", "These tasks", "Silently wrong", "Flagged", "Stopped", "Failed"]
    rows = [
        [
            Figure(score.cell),
            Figure(f"{score.runs:,}"),
            _rate(score.rates["right"]),
            Figure("", _span(score.rates["right"].these_tasks, _points)),
            _rate(score.rates["silently_wrong"]),
            Figure(percent(score.rates["flagged"].value), _fitting(score)),
            Figure(percent(score.rates["stopped"].value)),
            Figure(percent(score.rates["failed"].value)),
        ]
        for score in scores
    ]
    return Table(title, headers, rows)


def efficiency(scores: list[Score]) -> Table:
    """Return the table of each cell's partial credit, pass^k, and spending for each right answer."""
    k = min(_SHOWN_K, *(max(score.pass_k) for score in scores))
    rows = [
        [
            Figure(score.cell),
            _rate(score.parts),
            _rate(score.pass_k[k]),
            _spent(score.tokens_per_right, _tokens),
            _spent(score.cost_per_right, lambda cost: f"${cost:.4f}" if cost else "$0"),
            _spent(score.seconds_per_right, _seconds),
        ]
        for score in scores
    ]
    spending = [f"{what} per right" for what in ("Tokens", "Cost", "Seconds")]
    return Table("", ["Cell", "Parts right", f"pass^{k}", *spending], rows)


def by_task(report: Report) -> Table:
    """Return the table of outcomes for each task and cell."""
    headers = ["Task", "Cell", "Right", "Parts right", "Silently wrong", "Flagged", "Stopped", "Failed"]
    rows = [
        [
            Figure(score.task or "", "holdout" * (score.split == "holdout")),
            Figure(score.cell),
            Figure(f"{score.counts['right']} of {score.runs}", _rate(score.rates["right"]).aside),
            _rate(score.parts),
            Figure(str(score.counts["silently_wrong"])),
            Figure(str(score.counts["flagged"]), _fitting(score)),
            Figure(str(score.counts["stopped"])),
            Figure(str(score.counts["failed"])),
        ]
        for score in report.by_task
    ]
    return Table("By task", headers, rows)


def findings(report: Report) -> list[str]:
    """Return sentences on whether the predictions held, and on how much twin cells differ."""
    predictions = [
        f"The prediction of {percent(each.predicted)} for {each.cell} {'held' if each.held else 'missed'}: "
        f"it is right in {percent(each.measured.value)} {_span(each.measured.these_tasks, _points)}."
        for each in report.predictions
    ]
    noise = [
        f"Noise, {each.split}: {each.a} and its twin disagree in {each.only_a_right + each.only_b_right} of "
        f"{counted(each.pairs, 'pair')}, and differ by {_signed(each.right.difference.value)} points "
        f"{_signed_span(each.right.difference.these_tasks)}."
        for each in report.noise
    ]
    return predictions + noise


def changes(comparison: Comparison) -> Table:
    """Return the table of the differences between a comparison's two sides."""

    def row(name: str, change: Change) -> list[Figure]:
        gap = change.difference
        spans = [_signed_span(interval) if interval else "" for interval in (gap.these_tasks, gap.similar_tasks)]
        return [*map(Figure, (name, percent(change.a), percent(change.b), _signed(gap.value), *spans))]

    def spent(name: str, amount: CostChange, form: str) -> list[Figure]:
        share = f"({amount.difference / amount.a:+.0%})" if amount.a else ""
        means = (Figure(format(each, form)) for each in (amount.a, amount.b))
        return [Figure(name), *means, Figure(format(amount.difference, f"+{form}"), share), Figure(""), Figure("")]

    spending = [
        ("Tokens a run", comparison.tokens, ",.0f"),
        ("Dollars a run", comparison.cost, ".4f"),
        ("Seconds a run", comparison.seconds, ".1f"),
    ]
    size = f"{counted(comparison.tasks, f'{comparison.split} task')}, {counted(comparison.pairs, 'pair')} of runs"
    measures = {"Right": comparison.right, "Silently wrong": comparison.silently_wrong, "Parts right": comparison.parts}
    return Table(
        f"A is {comparison.a} and B is {comparison.b}: {size}",
        ["", "A", "B", "B less A", "These tasks", "Similar tasks"],
        [row(*measure) for measure in measures.items()]
        + [spent(name, each, form) for name, each, form in spending if each],
    )


def verdicts(comparison: Comparison) -> list[str]:
    """Return sentences on whether the difference is beyond noise, on these tasks and on similar ones."""
    same = ["Both sides have the same settings: unless the code or the model changed, all of this is noise."]
    return [_on_these_tasks(comparison), _on_similar_tasks(comparison), *same * comparison.same_settings]


def _on_these_tasks(comparison: Comparison) -> str:
    if comparison.these_tasks != "within_noise":
        return f"On these tasks {_FINDINGS[comparison.these_tasks]}."
    gap = _points(max(abs(comparison.right.difference.value), SMALLEST_GAP))
    outlook = "would most likely have shown by now"
    if repeats := comparison.repeats_to_settle:
        runs = counted(repeats * comparison.tasks, "run")
        outlook = f"would take about {counted(repeats, 'repeat')} to show: {runs} on each side"
    return f"On these tasks the difference is within noise. A true one of {gap} points {outlook}."


def _on_similar_tasks(comparison: Comparison) -> str:
    if comparison.similar_tasks is None:
        return "One task says nothing about others."
    if tasks := comparison.tasks_to_settle:
        return f"On similar tasks it is within noise. Repeats alone cannot settle that; about {tasks:,} tasks would."
    if comparison.similar_tasks == comparison.these_tasks:
        return "That holds for similar tasks too."
    return f"On similar tasks {_FINDINGS[comparison.similar_tasks]}."


def both_intervals(estimate: Estimate) -> str:
    """Format a rate with its intervals for these tasks and for similar ones."""
    similar = f", {_span(estimate.similar_tasks, _points)} on similar ones" if estimate.similar_tasks else ""
    return f"{percent(estimate.value)}: {_span(estimate.these_tasks, _points)} on these tasks{similar}"


def percent(share: float) -> str:
    """Format a share as a whole percentage."""
    return f"{_points(share)}%"


def _points(share: float) -> str:
    """Round a share to percentage points, but never to 0 or 100 unless it is exactly that."""
    return str(min(max(round(share * 100), int(share > 0)), 100 - (share < 1)))


def _signed(share: float) -> str:
    return f"{'-' if share < 0 else '+'}{_points(abs(share))}" if abs(share) > 1e-9 else "0"


def _signed_span(interval: Interval) -> str:
    return f"({_signed(interval[0])} to {_signed(interval[1])})"


def _span(interval: Interval, write: Callable[[float], str]) -> str:
    return f"({write(interval[0])}–{'∞' if math.isinf(interval[1]) else write(interval[1])})"


def _rate(estimate: Estimate) -> Figure:
    return Figure(percent(estimate.value), _span(estimate.similar_tasks or estimate.these_tasks, _points))


def _spent(estimate: Estimate | None, write: Callable[[float], str]) -> Figure:
    if estimate is None:
        return Figure("–")
    interval = _span(estimate.similar_tasks or estimate.these_tasks, write)
    return Figure(write(estimate.value), interval if estimate.value else "")


def _tokens(count: float) -> str:
    return f"{count:.0f}" if count < 1000 else f"{count / 1000:,.{int(count < 10_000)}f}k"


def _seconds(seconds: float) -> str:
    return f"{seconds:,.{int(seconds < 100)}f}"


def _fitting(score: Score) -> str:
    return f"{score.flagged_but_fitting} fit the key" if score.flagged_but_fitting else ""
