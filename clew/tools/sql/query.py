"""Running a query within its limits, and deciding which parts of its result count as evidence."""

import asyncio
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from clew.config.texts import corrections
from clew.errors import ToolError
from clew.evidence.values import PLAIN_CONSTANTS
from clew.plain import shorten
from clew.threads import in_thread
from clew.tools.docs.grid import distinct_names
from clew.tools.expression import RESULT_ID
from clew.tools.files.folder import Folder
from clew.tools.scope import Computed, ToolScope
from clew.tools.sql import tables, tree

MAX_SECONDS = 30
MAX_ROWS = 100_000
_SETTINGS: dict[str, Any] = {
    "memory_limit": "1GB",
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


async def run_query(query: str, scope: ToolScope) -> Computed:
    """Run one SELECT over the scope's results and files, within the limits on time, memory and rows."""
    db = duckdb.connect(config=_SETTINGS)
    try:
        async with asyncio.timeout(MAX_SECONDS):
            return await in_thread(lambda: _run_query(db, query, scope))
    except TimeoutError:
        raise ToolError(f"the query took longer than {MAX_SECONDS} seconds", "Ask for less.") from None
    finally:
        db.interrupt()


def _run_query(db: duckdb.DuckDBPyConnection, query: str, scope: ToolScope) -> Computed:
    parsed = tree.parse(db, query)
    names = [name for name in tree.table_names(parsed) if RESULT_ID.fullmatch(name.lower()) or "." in name]
    try:
        _load(db, names, parsed, scope)
        cursor = db.execute(tree.unparse(db, parsed) if any(tree.file_arguments(parsed)) else query)
        columns = distinct_names([column[0] for column in cursor.description])
        rows = cursor.fetchmany(MAX_ROWS + 1)
    except duckdb.Error as error:
        raise ToolError(shorten(str(error).partition("\n")[0], 300), _describe_tables(db, names)) from None
    if len(rows) > MAX_ROWS:
        raise ToolError(f"the query gives more than {MAX_ROWS:,} rows", "Group them, or add a limit.")
    result = Computed([dict(zip(columns, map(_plain, row), strict=True)) for row in rows], evidence=True)
    return _taint(result, parsed["statements"][0]["node"], columns, names, scope)


def _load(db: duckdb.DuckDBPyConnection, names: list[str], parsed: tree.Node, scope: ToolScope) -> None:
    """Create the query's tables. After that DuckDB can access the files that the query names, and nothing else."""
    files = []

    def file(name: str) -> Path:
        if scope.folder is None:
            raise ToolError(f"there is no table {name}", "The tables are the results, by their ids.")
        files.append(Folder(scope.folder).file(name))
        return files[-1]

    with tempfile.TemporaryDirectory() as scratch:
        for name in {name.lower() if "." not in name else name: None for name in names}:
            if "." in name:
                tables.add_file(db, name, file(name), Path(scratch))
            else:
                tables.add_rows(db, name, scope.value(name), Path(scratch))
    for literal in tree.file_arguments(parsed):
        literal["text"] = str(file(literal["text"]))
    db.execute(f"SET allowed_paths = [{', '.join(tables.literal(str(path)) for path in files)}]")
    db.execute("SET enable_external_access = false; SET lock_configuration = true")


def _taint(result: Computed, node: tree.Node, columns: list[str], names: list[str], scope: ToolScope) -> Computed:
    """Find made-up constants. One in the outermost select list taints its column, and any other the whole result."""
    evidence = scope.evidence

    def unsupported(part: Any) -> list[str]:
        found = ((value, scales) for value, scales in tree.constants(part) if not (scales and value in PLAIN_CONSTANTS))
        return [
            str(value) for value, _ in found if not evidence.holds(value if isinstance(value, str) else float(value))
        ]

    selected = node.get("select_list", [])
    by_column = dict(zip(columns, map(unsupported, selected), strict=True)) if len(selected) == len(columns) else {}
    elsewhere = unsupported({key: part for key, part in node.items() if key != "select_list" or not by_column})
    elsewhere += [
        n for n in names if "." not in n and evidence.aliases.get(n.lower(), n.lower()) not in evidence.sources
    ]
    result.evidence, result.made_up = not elsewhere, [column for column, found in by_column.items() if found]
    if doubtful := elsewhere or [value for found in by_column.values() for value in found]:
        result.hint = corrections.unsupported(
            doubtful, "This" if elsewhere else f"The column {', '.join(result.made_up)}"
        )
    return result


def _describe_tables(db: duckdb.DuckDBPyConnection, names: list[str]) -> str:
    listed = "string_agg(column_name || ' ' || data_type, ', ' ORDER BY column_index)"
    query = f"SELECT table_name, {listed} FROM duckdb_columns() WHERE NOT internal GROUP BY 1"
    found = db.execute(query).fetchall() if names else []
    return " ".join(f"{name} has: {columns}." for name, columns in found) or "The tables are the results, by their ids."


def _plain(value: Any) -> Any:
    """Round a float to 14 digits, which removes the rounding error of a sum."""
    return Decimal(f"{value:.14g}") if isinstance(value, float) else value
