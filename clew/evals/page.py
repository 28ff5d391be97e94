"""A report as one HTML file with no script. It is built as a tree, so text can never become markup."""

from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, tostring

from clew.errors import ConfigError, RunError, StoreError
from clew.evals import report_words as words
from clew.evals.batch import Outcome, Record
from clew.evals.report import Report, Score
from clew.evals.statistics import Estimate
from clew.ledger.store import open_store
from clew.plain import shorten
from clew.views.timeline.page import colours, digest
from clew.views.timeline.page import page as run_page
from clew.views.timeline.spans import Timeline
from clew.views.timeline.words import indented

_PLOTTED: dict[Outcome, str] = {"right": "Right", "silently_wrong": "Silently wrong"}
_TICKS = (0, 25, 50, 75, 100)


def write_pages(report: Report, file: Path, place: str | None) -> None:
    """Write the report's page, and in a folder beside it a page for each failing run that the store still has."""
    store, folder, links = open_store(place), file.with_name(f"{file.name}.runs"), {}
    try:
        for run_id in filter(None, (run.run_id for run in report.failures)):
            try:
                text = run_page(Timeline(store.open(run_id), "interrupted"))
            except (RunError, StoreError):  # deleted or damaged: the report still has its answer
                continue
            name = f"{quote(run_id, safe='')}.html"
            folder.mkdir(exist_ok=True)
            (folder / name).write_text(text, "utf-8")
            links[run_id] = quote(f"{folder.name}/{name}")
        file.write_text(page(report, links), "utf-8")
    except OSError as error:
        raise ConfigError(f"{error.filename or file} cannot be written: {error.strerror}.") from None


def page(report: Report, links: Mapping[str, str]) -> str:
    """Return the report as HTML. `links` maps the ids of failing runs to their own pages."""
    style = colours() + (files("clew.evals") / "assets" / "report.css").read_text("utf-8")
    policy = f"default-src 'none'; style-src {digest(style)}; img-src data:"
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", http_equiv="Content-Security-Policy", content=policy),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("link", rel="icon", href="data:,"),
        _tag("title", f"Batch {report.id}"),
        _tag("style", style),
    )
    root = _tag("html", head, _tag("body", _tag("main", *_body(report, links))), lang="en")
    return f"<!doctype html>\n{tostring(root, 'unicode', method='html')}\n"


def _body(report: Report, links: Mapping[str, str]) -> Iterator[Element]:
    yield _tag("h1", f"Batch {report.id}")
    yield _tag("p", " · ".join(words.overview(report)), class_="faint")
    yield from (_tag("p", warning, class_="warning") for warning in report.warnings)
    for title, scores in words.splits(report).items():
        yield from (_tag("h2", title), _plot(scores))
        yield from map(_table, (words.outcomes(title, scores), words.efficiency(scores)))
    if report.scores:
        yield _tag("p", words.LEGEND, class_="faint")
    yield from (_tag("p", finding) for finding in words.findings(report))
    if report.by_task:
        yield from (_tag("h2", "By task"), _table(words.by_task(report)))
    if report.failures:
        yield _tag("h2", "Failing runs")
        yield from (_failure(run, links) for run in report.failures)
    if report.hidden_runs:
        yield _tag("p", words.HIDDEN, class_="faint")
    yield _tag("h2", "Settings")
    for name, settings in [("Config", report.config), *report.cells.items()]:
        yield _tag("details", _tag("summary", name), _tag("pre", indented(settings)))


def _plot(scores: list[Score]) -> Element:
    """Draw one small chart for each cell and outcome. They sit on a grid, so that a long name wraps as text does."""
    ticks = [_tag("text", f"{tick}%", x=f"{tick}%", y="12") for tick in _TICKS]
    parts = [_tag("span"), *(_tag("b", title) for title in _PLOTTED.values())]
    for score in scores:
        parts += [_tag("span", score.cell), *(_mark(score.rates[outcome], outcome) for outcome in _PLOTTED)]
    parts += [_tag("span"), *(_tag("svg", *ticks, aria_hidden="true") for _ in _PLOTTED)]
    caption = "95% intervals: the thick bar for these tasks, the thin line for similar ones."
    return _tag("figure", _tag("div", *parts, class_="plot"), _tag("figcaption", caption, class_="faint"))


def _mark(estimate: Estimate, outcome: Outcome) -> Element:
    grid = (_tag("line", class_="grid", x1=f"{tick}%", x2=f"{tick}%", y1="0", y2="100%") for tick in _TICKS)
    intervals = {"similar": estimate.similar_tasks, "these": estimate.these_tasks}
    bars = (
        _tag("line", class_=kind, x1=f"{ends[0]:.1%}", x2=f"{ends[1]:.1%}", y1="50%", y2="50%")
        for kind, ends in intervals.items()
        if ends
    )
    dot = _tag("circle", cx=f"{estimate.value:.1%}", cy="50%", r="5")
    title = _tag("title", f"{_PLOTTED[outcome]} {words.both_intervals(estimate)}")
    return _tag("svg", title, *grid, *bars, dot, class_=outcome, role="img")


def _table(table: words.Table) -> Element:
    def cell(figure: words.Figure) -> Element:
        return _tag("td", f"{figure.text} ", _tag("span", figure.aside, class_="faint"))

    head = _tag("thead", _tag("tr", *(_tag("th", header) for header in table.headers)))
    rows = _tag("tbody", *(_tag("tr", *map(cell, row)) for row in table.rows))
    return _tag("div", _tag("table", head, rows), class_="scrolls")


def _failure(run: Record, links: Mapping[str, str]) -> Element:
    name = run.run_id or "no run"
    summary = _tag(
        "summary",
        _tag("a", name, href=links[name]) if name in links else _tag("code", name),
        f" {run.task}, {run.cell}, seed {run.seed} ",
        _tag("b", run.outcome.replace("_", " "), class_=run.outcome),
        _tag("span", f" {shorten(run.why, 160)}", class_="faint"),
    )
    sections = {"Task": run.question, "Answer": run.answer, "Why": run.why, "Key": run.key and indented(run.key)}
    texts = (part for title, text in sections.items() if text for part in (_tag("h3", title), _tag("pre", text)))
    return _tag("details", summary, *texts)


def _tag(name: str, /, *children: Element | str, **attributes: str) -> Element:
    element = Element(name, {key.rstrip("_").replace("_", "-"): value for key, value in attributes.items()})
    for child in children:
        if not isinstance(child, str):
            element.append(child)
        elif len(element):
            element[-1].tail = child
        else:
            element.text = (element.text or "") + child
    return element
