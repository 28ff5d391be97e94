"""Loading tables into DuckDB, which is given exact types and guesses nothing."""

import json
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from clew.plain import jsonable, to_text
from clew.tools.tables.columns import Stray
from clew.tools.tables.table import DOUBT, KEPT, Note, Table

_MOST_PLACES = 9
"""With more decimal places a column is no money, and a few multiplications would use up a decimal's 38 digits."""


def add_table(db: DuckDBPyConnection, name: str, table: Table, scratch: Path) -> list[Note]:
    """Create a DuckDB table of a table's rows, with the column DOUBT. Return the table's notes."""
    rows, notes = table.rows, table.notes
    if column := table.parts_column:
        parts = list(dict.fromkeys(row[column] for row in rows))
        rows = [row if row[column] == parts[0] else {DOUBT: KEPT} | row for row in rows]
        notes = [*notes, Note(f"it joins {', '.join(parts[:12])}, which the column {column} tells apart", column, True)]
    fields = dict.fromkeys([*(field for row in rows for field in row if field != DOUBT)] or ["value"])
    add_columns(db, name, {field: [row.get(field) for row in rows] for field in (*fields, DOUBT)}, scratch)
    return notes


def add_columns(db: DuckDBPyConnection, name: str, columns: dict[str, list[Any]], scratch: Path) -> None:
    """Create a table from typed columns, by way of a JSON file in the `scratch` folder."""
    kinds = ["INTEGER" if field == DOUBT else sql_type(cells) for field, cells in columns.items()]
    texts = ([_written(cell, kind) for cell in cells] for cells, kind in zip(columns.values(), kinds, strict=True))
    (path := scratch / "rows.json").write_text(json.dumps([*zip(*texts, strict=True)]), "utf-8")
    source = f"read_json({literal(str(path))}, format = 'array', records = false, columns = {{cells: 'VARCHAR[]'}})"
    selected = []
    for number, (field, kind) in enumerate(zip(columns, kinds, strict=True), 1):
        value = cast(f"cells[{number}]", kind)
        if kind == "JSON":  # lists and records become DuckDB's own, so that unnest and dots work on them
            ((structure,),) = db.execute(f"SELECT json_group_structure({value}) FROM {source}").fetchall()
            value = f"from_json({value}, {literal(structure)})" if "{}" not in structure else value
        selected.append(f"{value} AS {identifier(field or 'column')}")
    db.execute(f"CREATE OR REPLACE TABLE {identifier(name)} AS SELECT {', '.join(selected)} FROM {source}")


def sql_type(values: Iterable[Any]) -> str:
    """Return the DuckDB type that holds all of a column's values exactly."""
    given = [value for value in values if value is not None and not isinstance(value, Stray)]
    kinds = set(map(type, given))
    if kinds == {Decimal}:
        return _number_type(given)
    if kinds and kinds <= {date, datetime}:
        return "DATE" if kinds == {date} else "TIMESTAMP"
    return "BOOLEAN" if kinds == {bool} else "JSON" if kinds in ({dict}, {list}) else "VARCHAR"


def _number_type(numbers: list[Decimal]) -> str:
    places = max(0, *(-int(number.as_tuple().exponent) for number in numbers))
    digits = max(number.adjusted() for number in numbers) + 1
    if places > _MOST_PLACES or digits + places > 38:
        return "DOUBLE"
    return f"DECIMAL(38, {places})" if places else "BIGINT" if digits < 19 else "HUGEINT"


def cast(expression: str, kind: str) -> str:
    """Return SQL that converts a text to a type, or to NULL. DuckDB reads narrow decimals many times faster."""
    narrow = f"TRY_CAST({expression} AS {kind.replace('(38', '(18')})"
    return f"coalesce({narrow}::{kind}, TRY_CAST({expression} AS {kind}))" if "(38" in kind else narrow


def _written(value: Any, kind: str) -> str | None:
    if value is None or (isinstance(value, Stray) and kind != "VARCHAR"):
        return None
    return f"{value:f}" if isinstance(value, Decimal) else to_text(value if type(value) is str else jsonable(value))


def literal(text: str) -> str:
    """Quote a text as an SQL string literal."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    """Quote a name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'
