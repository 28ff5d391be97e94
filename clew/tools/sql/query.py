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
from clew.tools.scope import Detailed, ToolScope
from clew.tools.sql import tree
from clew.tools.sql.sources import Sources
from clew.tools.tables.table import distinct_names

MAX_SECONDS = 30
MAX_ROWS = 100_000
_SETTINGS: dict[str, Any] = {
    "memory_limit": "700MB",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


async def run_query(query: str, scope: ToolScope) -> Detailed:
    """Run one SELECT over the scope's results and files, within the limits on time, memory and rows."""
    db = duckdb.connect(config=_SETTINGS)
    try:
        async with asyncio.timeout(MAX_SECONDS):
            return await in_thread(lambda: _run_query(db, query, scope))
    except TimeoutError:
        raise ToolError(f"the query took longer than {MAX_SECONDS} seconds", "Ask for less.") from None
    finally:
        db.interrupt()


def _run_query(db: duckdb.DuckDBPyConnection, query: str, scope: ToolScope) -> Detailed:
    parsed = tree.parse(db, query)
    names_files = any(tree.file_arguments(parsed))
    tree.use_one_reader(db, parsed)
    with tempfile.TemporaryDirectory() as scratch:
        sources = Sources(db, parsed, scope, Path(scratch))
        try:
            sources.load()
            cursor = db.execute(query := tree.unparse(db, parsed) if names_files else query)
            columns = distinct_names([column[0] for column in cursor.description])
            rows = cursor.fetchmany(MAX_ROWS + 1)
        except duckdb.Error as error:
            hint = f"{sources.doubts()} {sources.describe()}".strip()
            raise ToolError(shorten(str(error).partition("\n")[0], 300), hint) from None
        if len(rows) > MAX_ROWS:
            raise ToolError(f"the query gives more than {MAX_ROWS:,} rows", "Group them, or add a limit.")
        doubts = sources.doubts(lambda: _summary(db.execute(query).fetchmany(MAX_ROWS + 1)) != _summary(rows))

    fields = _taint(parsed["statements"][0]["node"], columns, sources.names, scope)
    fields["hint"] = f"{fields['hint']} {doubts}".strip()
    return Detailed([dict(zip(columns, map(_plain, row), strict=True)) for row in rows], **fields)


def _summary(rows: list[tuple[Any, ...]]) -> list[str]:
    return sorted(repr([*map(_plain, row)]) for row in rows)


def _taint(node: tree.Node, columns: list[str], names: list[str], scope: ToolScope) -> dict[str, Any]:
    """Find made-up constants. One in the outermost select list taints its column, and any other the whole result."""
    evidence = scope.evidence

    def unsupported(part: Any) -> list[str]:
        found = ((value, scales) for value, scales in tree.constants(part) if not (scales and value in PLAIN_CONSTANTS))
        return [str(value) for value, _ in found if not scope.holds(value)]

    selected = node.get("select_list", [])
    by_column = dict(zip(columns, map(unsupported, selected), strict=True)) if len(selected) == len(columns) else {}
    elsewhere = unsupported({key: part for key, part in node.items() if key != "select_list" or not by_column})
    results = (name for name in names if "." not in name)
    elsewhere += [id for id in results if evidence.aliases.get(id, id) not in evidence.sources]
    made_up = [column for column, found in by_column.items() if found]
    doubtful = elsewhere or [value for found in by_column.values() for value in found]
    hint = corrections.unsupported(doubtful, "This" if elsewhere else f"The column {', '.join(made_up)}")
    return {"evidence": not elsewhere, "computed": not elsewhere, "made_up": made_up, "hint": hint * bool(doubtful)}


def _plain(value: Any) -> Any:
    """Round a float to 14 digits, which removes the rounding error of a sum."""
    return Decimal(f"{value:.14g}") if isinstance(value, float) else value
