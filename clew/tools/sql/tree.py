"""A query as DuckDB parses it: which tables it names, and which of its values it makes up."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from duckdb import DuckDBPyConnection

from clew.errors import ToolError
from clew.evidence.numbers import as_number

Node = dict[str, Any]

# These only choose rows, so no constant in them reaches the result.
_CHOOSING = {"where_clause", "having", "qualify", "condition", "modifiers", "when_expr", "filter", "order_bys"}
_CHOOSING |= {"group_expressions", "partitions", "orders", "start_expr", "end_expr", "function", "sample"}
_TESTS = ("COMPARISON", "BETWEEN", "CONJUNCTION")
_OPERATORS = ("+", "-", "*", "/", "//", "greatest", "least", "if", "ifnull", "concat", "||", "list_value")


def parsed(db: DuckDBPyConnection, query: str) -> Node:
    ((text,),) = db.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    tree: Node = json.loads(text)
    if tree.get("error_type") == "parser":
        raise ToolError(f"invalid query: {tree['error_message']}", "Write it in DuckDB's SQL.")
    if tree["error"] or len(tree["statements"]) != 1:
        raise ToolError("only one SELECT can be run", "Nothing can be changed through sql.")
    return tree


def written(db: DuckDBPyConnection, tree: Node) -> str:
    return str(db.execute("SELECT json_deserialize_sql(?)", [json.dumps(tree)]).fetchall()[0][0])


def nodes(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from nodes(part)


def table_names(tree: Node) -> list[str]:
    return list(dict.fromkeys(node["table_name"] for node in nodes(tree) if node.get("type") == "BASE_TABLE"))


def file_arguments(tree: Node) -> Iterator[Node]:
    """The literals that name the files of read_csv and its kin."""
    for function in (node["function"] for node in nodes(tree) if node.get("type") == "TABLE_FUNCTION"):
        if function["function_name"].startswith("read_"):
            yield from (node["literal"] for node in nodes(function["arguments"][:1]) if "literal" in node)


def constants(tree: Any, scales: bool = False) -> Iterator[tuple[Decimal | str, bool]]:
    """Those that flow into the values, each with whether it only scales a column."""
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
        # The further arguments of a function, such as the places of `round`, say only how.
        yield from constants(arguments if name in _OPERATORS else arguments[:1], name in "*//" and has_column)
    else:
        yield from constants([part for key, part in tree.items() if key not in _CHOOSING], scales)
