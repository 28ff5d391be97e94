"""The tables of one query, and what the model is to be told about them."""

from collections.abc import Callable
from pathlib import Path

import duckdb

from clew.errors import ToolError
from clew.tools.docs import formats
from clew.tools.expression import RESULT_ID
from clew.tools.files.folder import Folder
from clew.tools.scope import ToolScope
from clew.tools.sql import tree
from clew.tools.sql.large import LargeFile
from clew.tools.sql.loading import add_table, identifier, literal
from clew.tools.tables.records import read_result
from clew.tools.tables.table import DOUBT, KEPT, LEFT_OUT, Note, Table
from clew.tools.text import Unreadable

SMALL_FILE = {".csv": 1_000_000, ".tsv": 1_000_000, ".jsonl": 5_000_000, ".ndjson": 0, ".json": 50_000_000}
"""For each kind of text file, the size up to which Python reads it whole."""
_MOST_NOTES = 5


class Sources:
    """The results and files that a query names. Each is a view of a table that also has the rows in doubt."""

    def __init__(self, db: duckdb.DuckDBPyConnection, query: tree.Node, scope: ToolScope, scratch: Path) -> None:
        self.db, self.query, self.scope, self.scratch = db, query, scope, scratch
        self._files: list[Path] = []
        self._notes: dict[str, list[Note]] = {}
        tables = (node["table_name"] for node in tree.nodes(self.query) if node.get("type") == "BASE_TABLE")
        named = (name if "." in name else name.lower() for name in tables)
        self.names = [name for name in dict.fromkeys(named) if "." in name or RESULT_ID.fullmatch(name)]
        self._used = tree.columns_used(self.query)

    def load(self) -> None:
        """Create the views. After that DuckDB can reach the files that the query names, and nothing else."""
        self.db.execute(f"SET temp_directory = {literal(str(self.scratch / 'spilled'))}")
        for name in self.names:
            try:
                self._notes[name] = self._add(name, f"{name} rows")
            except Unreadable as error:
                raise ToolError(f"{name} cannot be read: {error}") from None
        self._show(without=LEFT_OUT)
        for argument in tree.file_arguments(self.query):
            argument["text"] = str(self._file(argument["text"]))
        self.db.execute(f"SET allowed_paths = [{', '.join(literal(str(path)) for path in self._files)}]")
        self.db.execute("SET enable_external_access = false; SET lock_configuration = true")

    def _add(self, name: str, table: str) -> list[Note]:
        if "." not in name:
            return add_table(self.db, table, read_result(self.scope.value(name)), self.scratch)
        kind = (path := self._file(name)).suffix.lower()
        if kind == ".parquet":
            source = f"read_parquet({literal(str(path))})"
            self.db.execute(f"CREATE VIEW {identifier(table)} AS SELECT *, 0 AS {DOUBT} FROM {source}")
            return []
        if kind not in (*SMALL_FILE, ".xlsx"):
            raise ToolError(f"{name} is no table", f"sql reads {', '.join(SMALL_FILE)}, .parquet and .xlsx.")
        if kind in SMALL_FILE and path.stat().st_size > SMALL_FILE[kind]:
            return LargeFile(self.db, table, path, self.scratch).add(self._is_used)
        found = formats.parse(path, SMALL_FILE.get(kind))
        assert isinstance(found, Table)
        return add_table(self.db, table, found, self.scratch)

    def _file(self, name: str) -> Path:
        if self.scope.folder is None:
            raise ToolError(f"there is no table {name}", "The tables are the results, by their ids.")
        self._files.append(Folder(self.scope.folder).file(name))
        return self._files[-1]

    def _show(self, without: int) -> None:
        is_shown = f"{DOUBT} IS DISTINCT FROM {without}"
        for name in self.names:
            rows = f"SELECT * EXCLUDE {DOUBT} FROM {identifier(name + ' rows')} WHERE {is_shown}"
            self.db.execute(f"CREATE OR REPLACE VIEW {identifier(name)} AS {rows}")

    def _is_used(self, column: str) -> bool:
        return self._used is None or column.lower() in self._used

    def doubts(self, result_differs: Callable[[], bool] = lambda: False) -> str:
        """Say what the query touches that is in doubt.

        Args:
            result_differs: Runs the query again. Rows in doubt matter only if the other choice changes its result.
        """
        told, of_rows = [], []
        for name, notes in self._notes.items():
            for text, column, is_about_rows in notes:
                if not is_about_rows and (not column or self._is_used(column)):
                    told.append(f"In {name}, {text}.")
                # A query that names the column of the sheets knows of them.
                elif is_about_rows and not (column and self._is_used(column)):
                    of_rows.append(f"In {name}, {text}.")
        if of_rows:
            try:
                self._show(without=KEPT)
                told += of_rows * result_differs()
            except duckdb.Error:
                told += of_rows
        return " ".join(told[-_MOST_NOTES:])

    def describe(self) -> str:
        """Name the columns of each table. A large file's have a type only if the query uses them."""
        described = []
        for name in self._notes:
            columns = self.db.execute(f"DESCRIBE {identifier(name + ' rows')}").fetchall()[:-1]
            described.append(f"{name} has: {', '.join(f'{column} {kind}' for column, kind, *_ in columns)}.")
        return " ".join(described) or "The tables are the results, by their ids."
