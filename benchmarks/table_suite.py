"""Questions about tables as a suite: `python benchmarks/table_suite.py QUESTIONS.jsonl FOLDER [FIRST [COUNT]]`.

A line has an `id`, a `question`, a table as `csv`, and its `answers`, as in WikiTableQuestions. Each table is one tool.
"""

import csv
import io
import json
import re
import sys
from pathlib import Path
from typing import Any

TOOL = '''from clew import tool


@tool(reads=True)
def read_table() -> list[dict[str, str]]:
    """Get the rows of the table that the question is about."""
    return {rows!r}
'''


def part(answer: str, rows: list[dict[str, str]], question: dict[str, Any]) -> str:
    """A name must be singled out from the others of its column, apart from those that the question mentions."""
    if re.fullmatch(r"[\d,]+(\.\d+)?", answer):
        return f"{{ number = {float(answer.replace(',', ''))} }}"
    columns = [name for row in rows for name, cell in row.items() if cell == answer]
    others = {row[name] for row in rows for name in columns} - set(question["answers"])
    rivals = sorted(other for other in others if other.strip() and other.lower() not in question["question"].lower())
    return f"{{ text = {json.dumps(answer)}, other_texts = {json.dumps(rivals)} }}"


def write(question: dict[str, Any], folder: Path) -> str:
    id, rows = question["id"], list(csv.DictReader(io.StringIO(question["csv"])))
    (folder / f"{id}.py").write_text(TOOL.format(rows=rows), "utf-8")
    lines = [f'settings.tools.python = "{id}.py"', "[[tasks]]", f'id = "{id}"', 'split = "holdout"']
    lines.append(f"task = {json.dumps('About the table: ' + question['question'])}")
    lines += (f"parts.answer{n} = {part(answer, rows, question)}" for n, answer in enumerate(question["answers"], 1))
    (folder / f"{id}.toml").write_text("\n".join(lines), "utf-8")
    return f"{id}.toml"


def main(source: str, target: str, first: str = "0", count: str = "20") -> None:
    (folder := Path(target)).mkdir(parents=True, exist_ok=True)
    lines = Path(source).read_text("utf-8").splitlines()[int(first) :][: int(count)]
    (folder / "suite.toml").write_text(f"include = {json.dumps([write(json.loads(line), folder) for line in lines])}")


if __name__ == "__main__":
    main(*sys.argv[1:])
