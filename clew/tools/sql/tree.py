"""Reading DuckDB's syntax tree of a query, for the tables that it names and the constants that reach its result."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from duckdb import DuckDBPyConnection

from clew.errors import ToolError
from clew.evidence.numbers import as_number
from clew.tools.sql.loading import literal

Node = dict[str, Any]

# These only choose rows, so no constant in them reaches the result.
_CHOOSING = {"where_clause", "having", "qualify", "condition", "modifiers", "when_expr", "filter", "order_bys"}
_CHOOSING |= {"group_expressions", "partitions", "orders", "start_expr", "end_expr", "function", "sample"}
_NAMING = ("column_names", "using_columns")
_FOUND_BY_ITSELF = {"header", "delim", "sep", "auto_detect", "sample_size", "encoding"}
_TESTS = ("COMPARISON", "BETWEEN", "CONJUNCTION")
_OPERATORS = ("+", "-", "*", "/", "//", "greatest", "least", "if", "ifnull", "concat", "||", "list_value")


def parse(db: DuckDBPyConnection, query: str) -> Node:
    """Return a query's syntax tree. Raise ToolError unless the query is exactly one SELECT."""
    ((text,),) = db.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    tree: Node = json.loads(text)
    if tree.get("error_type") == "parser":
        raise ToolError(f"invalid query: {tree['error_message']}", "Write it in DuckDB's SQL.")
    if tree["error"] or len(tree["statements"]) != 1:
        raise ToolError("only one SELECT can be run", "Nothing can be changed through sql.")
    return tree


def unparse(db: DuckDBPyConnection, tree: Node) -> str:
    """Convert a syntax tree back to SQL."""
    return str(db.execute("SELECT json_deserialize_sql(?)", [json.dumps(tree)]).fetchall()[0][0])


def nodes(tree: Any) -> Iterator[Node]:
    """Yield every node of a syntax tree."""
    if isinstance(tree, dict):
        yield tree
    for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from nodes(part)


def file_arguments(tree: Node) -> Iterator[Node]:
    """Yield the literals that name the files of the `read_` functions."""
    for function in (node["function"] for node in nodes(tree) if node.get("type") == "TABLE_FUNCTION"):
        if function["function_name"].startswith("read_"):
            yield from (node["literal"] for node in nodes(function["arguments"][:1]) if "literal" in node)


def use_one_reader(db: DuckDBPyConnection, tree: Node) -> None:
    """Replace each `read_csv('a.csv')` and its like with the bare path, so that DuckDB guesses no types."""
    for node in [node for node in nodes(tree) if node.get("type") == "TABLE_FUNCTION"]:
        if not node["function"]["function_name"].startswith(("read_csv", "read_json", "read_ndjson", "read_xlsx")):
            continue
        path, *options = node["function"]["arguments"]
        named = {each.get("name") or "".join(sorted(columns_used(each) or ())) for each in options}
        if "all_varchar" in named:
            continue
        if "literal" not in path["expression"] or named - _FOUND_BY_ITSELF or '"false"' in json.dumps(options):
            hint = "For cells as text, add all_varchar = true."
            raise ToolError("invalid query: a file is read by its path alone", hint)
        (statement,) = parse(db, f"FROM {literal(path['expression']['literal']['text'])}")["statements"]
        kept = {key: node[key] for key in ("alias", "column_name_alias", "sample") if node.get(key)}
        node.clear()
        node |= statement["node"]["from_table"] | kept


def columns_used(tree: Node) -> set[str] | None:
    """Return the names, in lower case, by which a query refers to columns. None means that it may use any column."""
    for node in nodes(tree):
        is_renamed = node.get("column_name_alias") and node.get("type") == "BASE_TABLE"
        if is_renamed or node.get("class") in ("STAR", "POSITIONAL_REFERENCE") or node.get("ref_type") == "NATURAL":
            return None
    return {name.lower() for node in nodes(tree) for key in _NAMING for name in node.get(key, ())}


def constants(tree: Any, scales: bool = False) -> Iterator[tuple[Decimal | str, bool]]:
    """Yield the constants that flow into the result's values, each with whether it only scales a column."""
    if isinstance(tree, list):
        yield from (each for part in tree for each in constants(part, scales))
    if not isinstance(tree, dict) or tree.get("class") in _TESTS:
        return
    if literal := tree.get("literal"):
        text = str(literal.get("text", ""))
        if (number := as_number(text)) not in (None, 0, 1) or (number is None and any(map(str.isdigit, text))):
            yield text if number is None else Decimal(number), scales
    elif "function_name" in tree:
        name, arguments = tree["function_name"], tree.get("arguments", [])
        has_column = any(node.get("class") == "COLUMN_REF" or node.get("arguments") == [] for node in nodes(arguments))
        # The further arguments of a function, such as the places of `round`, are only settings.
        yield from constants(arguments if name in _OPERATORS else arguments[:1], name in "*//" and has_column)
    else:
        yield from constants([part for key, part in tree.items() if key not in _CHOOSING], scales)
