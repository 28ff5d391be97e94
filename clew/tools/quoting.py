"""Putting values into a shell command, so that each stays data."""

import re
import shlex

from clew.errors import ToolError

_TOKEN = re.compile(r"\\.?|\$\(\(|\$[({']|<<|(?<!\S)#|['\"`()]", re.S)
_CLOSERS = {"'": "'", '"': '"', "$(": ")", "(": ")"}
# After one of these, a quoted text is itself a program, as in `sh -c '...'`.
_RUNS_ITS_ARGUMENT = re.compile(r"(?:\beval|\bssh \S+|(?<!\S)-[a-z]*[ce])\s+$")
_HINT = "Put the placeholder outside any quotes, backticks and here-document, as a word of the command."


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
    unsafe = ToolError("an item cannot be quoted where its placeholder stands", _HINT)
    opened: list[re.Match[str]] = []
    for token in _TOKEN.finditer(before):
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
