"""A timeline as one HTML file. The run goes in as JSON, and the page's script writes it out only as text."""

import base64
import hashlib
import json
import re
from collections import defaultdict
from importlib.resources import files
from string import Template
from typing import Any

from clew.config.texts.problems import NOT_VERIFIED
from clew.ledger import entries as e
from clew.ledger.lane import CallRecord, Lane
from clew.result import Fact, Problem
from clew.views.timeline.spans import Span, Step, Timeline
from clew.views.timeline.words import indented, message_text, message_title, reply_text

Json = dict[str, Any]

_LONGEST_RESULT = 200_000


def page(timeline: Timeline) -> str:
    """Return the run as a self-contained HTML page."""
    assets = files("clew.views.timeline") / "assets"
    html, style = (assets / "page.html").read_text("utf-8"), colours() + (assets / "page.css").read_text("utf-8")
    script = "".join((assets / f"{name}.js").read_text("utf-8") for name in ("dom", "detail", "waterfall", "overview"))
    # With no "<" in it, nothing in the run can end the element that holds it.
    data = json.dumps(_data(timeline), ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    policy = f"default-src 'none'; script-src {digest(script)}; style-src {digest(style)}; img-src data:"
    return Template(html).substitute(policy=policy, style=style, script=script, data=data)


def colours() -> str:
    """Return the CSS variables of the light and the dark theme."""
    return (files("clew.views.timeline") / "assets" / "colours.css").read_text("utf-8")


def digest(source: str) -> str:
    """Return the hash by which a content security policy allows one inline script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _data(timeline: Timeline) -> Json:
    ledger = timeline.ledger
    rows = [_row(span, depth) for top in timeline.spans for depth, span in top.walk()]
    # A follow-up's answer may rest on the calls of the tasks before it.
    earlier = [
        Span("call", id, f"earlier: {timeline.describe(record)}", 0, 0, about=record, timed=False)
        for id, record in ledger.calls.items()
        if record.turn < ledger.main.began
    ]
    return {
        "id": ledger.run_id,
        "status": timeline.status,
        "task": ledger.main.task,
        "overview": timeline.overview(),
        "answer": _answer(timeline),
        "rows": [*(_row(span, 0) for span in earlier), *rows],
        **_prompts(ledger.entries),
    }


def _answer(timeline: Timeline) -> Json | None:
    if (result := timeline.result) is None:
        return None
    turn = timeline.ledger.main.last_turn
    # The result's text ends with the problems, which the page lists by themselves.
    text = turn.verdict.text if timeline.ledger.main.final and turn and turn.verdict else result.answer
    return {
        "pieces": _pieces(text, result.facts, result.problems),
        "facts": [fact.model_dump() for fact in result.facts],
        "problems": [problem.message for problem in result.problems],
        "unverified": NOT_VERIFIED + "; ".join(result.unverified) if result.unverified else "",
    }


def _prompts(entries: list[e.AnyEntry]) -> Json:
    """Return the prompts as differences, and each set of tools or schema once, so the page grows as the ledger does."""
    prompts: dict[int, Json] = {}
    latest: dict[str, int] = {}
    texts: dict[str, int] = {}

    def kept(data: Any) -> int | None:
        return texts.setdefault(json.dumps(data, ensure_ascii=False), len(texts)) if data else None

    for entry in entries:
        if isinstance(entry, e.Prompt):
            previous = latest.get(entry.lane)
            prompts[entry.seq] = {
                "previous": previous,
                "shared": entry.shared,
                "messages": [[message_title(message), message_text(message)] for message in entry.messages],
                "tools": prompts[previous]["tools"] if previous and entry.tools is None else kept(entry.tools),
                "schema": kept(entry.shape),
            }
            latest[entry.lane] = entry.seq
    return {"prompts": prompts, "schemas": [indented(json.loads(text)) for text in texts]}


def _row(span: Span, depth: int) -> Json:
    row: Json = {key: getattr(span, key) for key in ("kind", "name", "summary", "state", "timed")}
    row |= {"start": round(span.start, 3), "end": round(span.end, 3), "depth": depth, "sections": []}
    row |= {"folded": True} if span.is_folded else {}
    match span.about:
        case Step() as step:
            row |= {"step": step.number, "prompt": step.prompt.seq, "compacted": step.compacted}
            row |= {"tokens": step.tokens, "window": step.prompt.window}
            if reply := step.reply:
                row |= {"model": reply.model, "written": reply.output_tokens}
                row["sections"] = [["Reply", reply_text(reply)]]
        case CallRecord() as record:
            row |= {"tool": record.call.tool, "sections": _call_sections(record)}
        case e.Verdict() as verdict:
            problems = "\n".join(f"- {problem.message}" for problem in verdict.problems)
            facts = "\n".join(f"{fact.text}: {fact.label} ({', '.join(fact.results)})" for fact in verdict.facts)
            row["sections"] = [["Problems", problems], ["Draft", verdict.text], ["Checked", facts]]
            row["sections"].append(["Not verified", "\n".join(verdict.unverified)])
        case Lane() as worker:
            row["sections"] = [["Task", worker.task], ["Answer", worker.result.answer if worker.result else ""]]
    row["sections"] = [section for section in row["sections"] if section[1]]
    return row


def _call_sections(record: CallRecord) -> list[list[str]]:
    code = record.call.arguments.get("code") if record.call.tool == "run_code" else None
    sections = [["Program" if code else "Arguments", indented(code or record.call.arguments)]]
    if outcome := record.source.outcome:
        result = indented(outcome.value) if outcome.status == "ok" else ""
        if len(result) > _LONGEST_RESULT:
            rest = f"{len(result) - _LONGEST_RESULT:,} more characters are in `clew show --json`"
            result = f"{result[:_LONGEST_RESULT]}\n… {rest}"
        title = "Result" if record.source is record else f"Result, from {record.source.call.id}"
        sections += [[title, result], ["Error", outcome.error], ["Hint", outcome.hint]]
    return sections


def _pieces(answer: str, facts: list[Fact], problems: list[Problem]) -> list[Json]:
    """Split the answer at the words of each fact and problem, so that the page can mark them. A problem wins a tie."""
    faulty = {problem.text: index for index, problem in reversed(list(enumerate(problems))) if problem.text}
    checked: dict[str, list[int]] = defaultdict(list)
    for index, fact in enumerate(facts):
        checked[fact.text].append(index)
    words = sorted(filter(None, {*faulty, *checked}), key=lambda text: (text not in faulty, -len(text)))
    if not words:
        return [{"text": answer}]
    # 12 is not the 12 of A-12, 3.12 or 12,500, nor the number of a list's twelfth item.
    pattern = rf"(?<![A-Za-z0-9_])(?<!\d[.,])(?<![A-Za-z]-)(?!^\d+[.)] )({'|'.join(map(re.escape, words))})(?![.,]?\d)"
    found: list[Json] = []
    for index, text in enumerate(re.split(pattern, answer, flags=re.M)):
        if index % 2 == 0:
            found.append({"text": text})
        elif text in faulty:
            found.append({"text": text, "problem": faulty[text]})
        else:  # the same words can stand for several facts, which are in the answer's order
            found.append({"text": text, "fact": checked[text].pop(0) if len(checked[text]) > 1 else checked[text][0]})
    return found
