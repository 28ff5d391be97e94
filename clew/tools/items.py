"""The items of a `for_each`, and its placeholders. In a shell command, each item is quoted to stay data."""

import re
import shlex
from typing import Any

from clew.errors import ToolError
from clew.evidence.values import rows_of
from clew.plain import jsonable, shorten, to_text
from clew.tools.arguments import fit_data, repair_arguments
from clew.tools.contract import Tool
from clew.tools.expression import evaluate
from clew.tools.options import Arguments
from clew.tools.scope import ToolScope, settle

LONG_LIST = 20
"""A list with at least this many items is long enough to call for `for_each` and `sql`."""

OWN_COLUMNS = ("item", "status", "error")
"""The columns that the table of a `for_each` has besides the fields of each item's result."""

_PLACEHOLDER = re.compile(r"\{\{\s*item((?:\.[^.{}]+?)*)\s*\}\}")
_SHELL_TOKEN = re.compile(r"\\.?|\$\(\(|\$[({']|<<|(?<!\S)#|['\"`()]", re.S)
_CLOSERS = {"'": "'", '"': '"', "$(": ")", "(": ")"}
# After one of these, a quoted text is itself a program, as in `sh -c '...'`.
_RUNS_ITS_ARGUMENT = re.compile(r"(?:\beval|\bssh \S+|(?<!\S)-[a-z]*[ce])\s+$")
_QUOTE_HINT = "Put the placeholder outside any quotes, backticks and here-document, as a word of the command."


def items_of(given: str | list[Any], scope: ToolScope, most: int) -> tuple[list[Any], bool]:
    """Return the items of a `for_each`, and whether they come from results alone."""
    values, is_founded = given, False
    if isinstance(given, str):
        evaluation = evaluate(given.strip().removeprefix("{{").removesuffix("}}"), scope.value)
        values, is_founded = jsonable(settle(evaluation.value)), not scope.unsupported(evaluation)
    if (items := rows_of(values)) is None:
        raise ToolError("items is not a list", 'Give a list, or an expression for one, such as "r1" or "r1.id".')
    if len(items) > most:
        raise ToolError(f"there are {len(items)} items, and limits.items is {most}", "Narrow the list, or say so.")
    return items, is_founded


def sole_parameter(tool: Tool) -> str | None:
    """Return the name of a tool's required parameter, if it has exactly one."""
    required = tool.parameters.get("required", ())
    return required[0] if len(required) == 1 else None


def item_arguments(tool: Tool, template: Arguments | None, items: list[Any], is_own_list: bool) -> list[Arguments]:
    """Return each item's arguments. Only what the model wrote is mended, and in a command each value is quoted.

    Args:
        is_own_list: The model wrote the items itself, so one that is a whole command is meant to be run.
    """
    if not template and (name := sole_parameter(tool)):
        template = {name: f"{{{{item.{name}}}}}" if items and isinstance(items[0], dict) else "{{item}}"}
    template = repair_arguments(template or {}, tool.parameters)
    found: list[Arguments] = filled(template, items)
    command = template.get(tool.options.shell)
    if isinstance(command, str) and not (is_own_list and _PLACEHOLDER.fullmatch(command)):
        texts = _PLACEHOLDER.split(command)
        for number, (item, arguments) in enumerate(zip(items, found, strict=True), 1):
            values = [to_text(_field(item, path, number)) for path in texts[1::2]]
            arguments[tool.options.shell] = with_values(texts[::2], values)
    return [fit_data(each, tool.parameters) for each in found]


def with_item(task: str) -> str:
    """Return a task with `{{item}}` added at its end, unless it already has a placeholder."""
    return task if _PLACEHOLDER.search(task) else f"{task}\n\n{{{{item}}}}"


def filled(template: Any, items: list[Any]) -> list[Any]:
    """Return one copy of the template for each item, with its placeholders filled in."""
    if not _PLACEHOLDER.search(to_text(template)):
        raise ToolError("no placeholder says where the item goes", "Write {{item}}, or {{item.FIELD}}.")
    return [_fill(template, item, number) for number, item in enumerate(items, 1)]


def _fill(template: Any, item: Any, number: int) -> Any:
    if isinstance(template, dict):
        return {key: _fill(part, item, number) for key, part in template.items()}
    if isinstance(template, list):
        return [_fill(part, item, number) for part in template]
    if not isinstance(template, str):
        return template
    if alone := _PLACEHOLDER.fullmatch(template):  # it keeps its value's type
        return _field(item, alone[1], number)
    return _PLACEHOLDER.sub(lambda found: to_text(_field(item, found[1], number)), template)


def _field(item: Any, path: str, number: int) -> Any:
    for name in path.split(".")[1:]:
        if not isinstance(item, dict) or name not in item:
            hint = f"Its fields are: {shorten(', '.join(item), 200)}." if isinstance(item, dict) else "Write {{item}}."
            raise ToolError(f"item {number} has no field {name}", hint)
        item = item[name]
    return item


def with_values(texts: list[str], values: list[str]) -> str:
    """Join the pieces of a command with a quoted value between each two. Raise ToolError where no quoting is safe."""
    command = texts[0]
    for number, (value, after) in enumerate(zip(values, texts[1:], strict=True), 1):
        if (quoted := shlex.quote(value)) != value:
            quote = _open_quote("_".join(texts[:number]), after)
            quoted = f"{quote}{quoted}{quote}"
        command += quoted + after
    return command


def _open_quote(before: str, after: str) -> str:
    """Return the quote that is open at the end of a command's start, if any."""
    unsafe = ToolError("an item cannot be quoted where its placeholder stands", _QUOTE_HINT)
    opened: list[re.Match[str]] = []
    for token in _SHELL_TOKEN.finditer(before):
        inside, sign = opened[-1][0] if opened else "", token[0]
        if inside == "'":
            if sign.endswith("'"):  # nothing escapes within single quotes
                opened.pop()
        elif sign == _CLOSERS.get(inside):
            opened.pop()
        elif inside == '"' and sign in ("'", "$'", "(", ")", "<<", "#"):
            continue
        elif sign in _CLOSERS:
            opened.append(token)
        elif sign in ("`", "\\", "$((", "$'", "<<", "#") or (sign == "${" and "}" not in before[token.end() :]):
            raise unsafe
    if before.endswith("$"):
        raise unsafe
    if not opened or (quote := opened[-1][0]) not in "'\"":
        return ""
    is_whole = opened[-1].end() == len(before) and after.startswith(quote)
    if not is_whole and _RUNS_ITS_ARGUMENT.search(before[: opened[-1].start()]):
        raise unsafe
    return quote
