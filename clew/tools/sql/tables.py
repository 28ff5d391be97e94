"""Loading results and files into DuckDB as tables."""

import json
import re
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from clew.errors import ToolError
from clew.evidence.numbers import as_number
from clew.evidence.tables import grid_header, is_grid
from clew.evidence.values import identifies, rows_of
from clew.plain import to_text
from clew.tools.docs import formats
from clew.tools.docs.page import Unreadable

_SMALL_FILE = 2_000_000
_READERS = {".csv": "read_csv", ".tsv": "read_csv", ".parquet": "read_parquet"}
_READERS |= dict.fromkeys((".json", ".jsonl", ".ndjson"), "read_json")
_AMOUNT = re.compile(r"[^a-zA-Z]*")


def add_rows(db: DuckDBPyConnection, name: str, data: Any, scratch: Path) -> None:
    """Create a table from a result's data, by way of a JSON file in the `scratch` folder."""
    rows = _records(data)
    columns = {
        field: _column(field, [row.get(field) for row in rows]) for field in dict.fromkeys(f for r in rows for f in r)
    }
    typed = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    (path := scratch / "rows.json").write_text(json.dumps(typed), "utf-8")
    source = (
        f"read_json({literal(str(path))}, format = 'array', sample_size = -1)"
        if typed
        else "(SELECT NULL AS value LIMIT 0)"
    )
    db.execute(f"CREATE TABLE {identifier(name)} AS FROM {source}")


def add_file(db: DuckDBPyConnection, name: str, path: Path, scratch: Path) -> None:
    """Create a table from a file. A small one is read leniently, by the docs pack. A large one is queried in place."""
    kind = path.suffix.lower()
    if kind == ".xlsx" or (kind in (".csv", ".tsv", ".json") and path.stat().st_size <= _SMALL_FILE):
        try:
            records = formats.read(path).records
        except Unreadable as error:
            raise ToolError(f"{name} cannot be read: {error}") from None
        if records is None:
            raise ToolError(f"{name} holds no table", "Use read_file.")
        add_rows(db, name, records, scratch)
    elif kind in _READERS:
        db.execute(f"CREATE VIEW {identifier(name)} AS FROM {_READERS[kind]}({literal(str(path))})")
    else:
        raise ToolError(f"{name} is no table", f"sql reads {', '.join(_READERS)} and .xlsx.")


def _records(data: Any) -> list[dict[str, Any]]:
    rows = rows_of(data)
    if rows and is_grid(rows):
        header, height = grid_header(rows)
        return [dict(zip(header, row, strict=False)) for row in rows[height:]]
    return [row if isinstance(row, dict) else {"value": row} for row in ([data] if rows is None else rows)]


def _column(field: str, cells: list[Any]) -> list[Any]:
    """Give a column one type. Amounts that are written as text become numbers, and any other mix with text is text."""
    filled = [cell for cell in cells if cell not in (None, "")]
    if not any(isinstance(cell, str) for cell in filled):
        return [None if cell == "" else cell for cell in cells]
    is_amount = (
        as_number(cell) is not None and _AMOUNT.fullmatch(str(cell)) and len(str(cell)) < 19 for cell in filled
    )
    if not identifies(field) and all(is_amount):
        numbers = map(as_number, cells)
        return [None if each is None else float(each) if each % 1 else int(each) for each in numbers]
    return [None if cell is None else to_text(cell) for cell in cells]


def literal(text: str) -> str:
    """Quote a text as an SQL string literal."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    """Quote a name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'
