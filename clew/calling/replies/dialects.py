"""This module finds calls written as text. A dialect is a syntax that opens a call, and a JSON, XML or Python body."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from clew.evidence import loose_json
from clew.ledger.parts import RawCall

_NAME = r"(?P<name>[A-Za-z_][\w.:-]{0,79})"
_GAP = r"\s{0,20}"
_NAME_FIELD = re.compile(rf'"(?:name|tool)"{_GAP}:{_GAP}"{_NAME}"')

# Each of these names a tool, and its arguments follow.
_OPENERS = [
    re.compile(pattern, re.M)
    for pattern in (
        rf"<function[= ](?:name=)?[\"']?{_NAME}[\"']?>?",  # Llama, Qwen-Coder
        rf"<[^<>\s]{{0,20}}invoke name=\"{_NAME}\">",  # DeepSeek, MiniMax
        rf"\[TOOL_CALLS\]{_NAME}(?:\[CALL_ID\]\w{{1,20}})?(?:\[ARGS\]|(?=\{{))",  # Mistral
        rf"(?:<\|tool_call>|<start_function_call>)call:{_NAME}",  # Gemma
        rf"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?{_NAME}(?:<｜tool▁sep｜>)?",  # DeepSeek
        rf"<\|tool_call_begin\|>{_GAP}{_NAME}{_GAP}<\|tool_call_argument_begin\|>",  # Kimi
        rf"<tool_call>{_GAP}{_NAME}(?={_GAP}(?:<arg_key>|</tool_call>|\{{))",  # GLM
        rf"(?:assistant ?)?(?:commentary |analysis )?to=functions\.{_NAME}"  # Harmony
        rf"(?:\s|<\|\w{{1,12}}\|>|commentary|json|code){{0,12}}",
        rf"^\W{{0,3}}Action\W{{0,2}}:\W{{1,4}}{_NAME}\W{{0,4}}(?:Action Input\W{{0,2}}:\*{{0,2}}|$)",  # ReAct
    )
]
# These only say that calls follow, or have ended.
MARKERS = re.compile(
    r"</?(?:\w{1,12}:)?(?:tool_calls?|function_calls?|functioncall|toolcall|tool_use|tools?|function|invoke)>"
    r"|\[/?TOOL_(?:CALLS|REQUEST)\]|\[END_TOOL_REQUEST\]|</?[|｜][^<>\n]{1,40}>|<[^<>\n]{1,40}[|｜]>"
    r"|<(?:start|end)_function_call>|functools(?=\[)|```tool_(?:code|call)",
    re.I,
)
_PARAMETER = re.compile(
    r"\s*(?:<parameter=([^<>]{1,80})>|<[^<>\s]{0,20}parameter name=\"([^\"]{1,80})\"[^<>]{0,40}>"
    r"|<arg_key>([^<>]{1,80})</arg_key>\s*<arg_value>)"
)
_PARAMETER_END = re.compile(r"</[^<>\s]{0,20}(?:parameter|arg_value)>|(?=<parameter=|</function>)")
_ESCAPED = re.compile(r"(?:<\|\"\|>|<escape>)(.*?)(?:<\|\"\|>|<escape>)", re.S)
_BEFORE_BODY = re.compile(r"\s*(?:```(?:json)?\s*)?")
_JSON_START = re.compile(r"\{\s{0,200}[\"'\w]")
_PYTHON_START = re.compile(rf"(?<![\w.])(?:print\()?{_NAME}\(")
_PYTHON_TOKEN = re.compile(r"""\\.|["'()]""", re.S)
_NAME_KEYS = ("name", "tool", "tool_name", "function", "function_name", "action", "recipient_name")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "params", "input", "action_input", "tool_input")
_LITERALS = {"true": True, "false": False, "null": None}


@dataclass
class Found:
    """This is a span of text that has the form of one or more calls."""

    start: int
    end: int
    calls: list[RawCall]
    marked: bool = False
    """The span opens with a dialect's own syntax, which ordinary data would not."""


BROKEN = "…"
"""This value stands for arguments that were cut short or cannot be read."""


def find_calls(text: str) -> list[Found]:
    """Find all spans that have the form of a call, in order. Each character is read a bounded number of times."""
    starts: list[tuple[int, int, re.Match[str]]] = []
    for kind, patterns in enumerate((_OPENERS, [_JSON_START], [_PYTHON_START])):
        starts += [(match.start(), kind, match) for pattern in patterns for match in pattern.finditer(text)]
    found: list[Found] = []
    position = unclosed = 0
    for start, kind, match in sorted(starts, key=lambda item: item[:2]):
        if start < position:
            continue
        read = (_read_opened, _read_json, _read_python)[kind](text, match)
        if read.calls:
            found.append(read)
        if read.end <= len(text):
            position = read.end
        elif read.calls or (unclosed := unclosed + 1) > 8:  # it never closes: do not scan to the end again and again
            read.end = len(text)
            break
    return found


def names_called(text: str) -> list[str]:
    """List the names that stand where a dialect puts a tool's, whether or not the call is complete."""
    return [found["name"] for pattern in (_NAME_FIELD, *_OPENERS) for found in pattern.finditer(text)]


def _read_opened(text: str, opener: re.Match[str]) -> Found:
    position = opener.end()
    arguments: Any = {}
    while parameter := _PARAMETER.match(text, position):
        end = _PARAMETER_END.search(text, parameter.end())
        if end is None:
            return Found(opener.start(), len(text) + 1, [RawCall(name=opener["name"], arguments=BROKEN)], True)
        value = text[parameter.end() : end.start()]
        arguments[parameter[parameter.lastindex or 1].strip()] = value.removeprefix("\n").removesuffix("\n")
        position = end.end()
    body = _BEFORE_BODY.match(text, position)
    if not arguments and body and text.startswith("{", body.end()):
        position = loose_json.closing(text, body.end()) or len(text) + 1
        written = _ESCAPED.sub(lambda value: json.dumps(value[1]), text[body.end() : position])
        arguments = loose_json.parse(written)
        arguments = BROKEN if arguments is None else arguments
    elif not arguments and "Action Input" in opener[0]:  # a bare value, for a tool of one parameter, goes by position
        value = text[position : position + 2000].strip().partition("\n")[0]
        position = text.index(value, position) + len(value)
        arguments = {"0": value.strip("\"'")} if value.lower() not in ("", "none") else {}
    # "Action: reorder" with no input is also how people write.
    marked = "Action" not in opener[0] or "Input" in opener[0]
    return Found(opener.start(), position, [RawCall(name=opener["name"], arguments=arguments)], marked)


def _read_json(text: str, start: re.Match[str]) -> Found:
    end = loose_json.closing(text, start.start())
    if end is None:
        head = re.match(rf"""\{{\s*["']?(?:name|tool)["']?\s*:\s*["']{_NAME}""", text[start.start() :][:400])
        return Found(start.start(), len(text) + 1, [RawCall(name=head["name"], arguments=BROKEN)] if head else [])
    written = text[start.start() : end]
    data = loose_json.parse(written) if any(key in written for key in _NAME_KEYS) else None
    return Found(start.start(), end, list(_calls_in(data)))


def _calls_in(data: Any) -> Iterator[RawCall]:
    """Yield the calls that a JSON object stands for. Calls that it merely contains, as a log does, do not count."""
    if not isinstance(data, dict):
        return
    rest = {key: value for key, value in data.items() if key not in ("type", "id", "index", "role", "tool_call_id")}
    for wrapper in ("function", "function_call", "tool_call", "tool_calls", "tool_uses"):
        if isinstance(inner := rest.get(wrapper), dict | list) and set(rest) <= {wrapper, "content"}:
            for part in inner if isinstance(inner, list) else [inner]:
                yield from _calls_in(part)
            return
    name_key = next((key for key in _NAME_KEYS if isinstance(rest.get(key), str)), None)
    if name_key is None:
        return
    name = rest.pop(name_key)
    if (key := next((key for key in _ARGUMENT_KEYS if key in rest), None)) is None:
        yield RawCall(name=name, arguments=rest or None)  # the arguments stand beside the name, if this is a call
    elif set(rest) <= {key, "thought", "reason", "reasoning"}:
        yield RawCall(name=name, arguments=rest[key] if rest[key] is not None else {})


def _read_python(text: str, start: re.Match[str]) -> Found:
    depth, quote = 0, ""
    for token in _PYTHON_TOKEN.finditer(text, start.start()):
        mark = token[0]
        if quote or mark in "\"'":
            quote = "" if mark == quote else quote or mark
        elif mark in "()":
            depth += 1 if mark == "(" else -1
            if depth == 0:
                return Found(start.start(), token.end(), _python_call(text[start.start() : token.end()], start["name"]))
    cut_short = re.match(r"\w+=", text[start.end() :][:80])
    return Found(start.start(), len(text) + 1, [RawCall(name=start["name"], arguments=BROKEN)] if cut_short else [])


class _JsonLiterals(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_LITERALS[node.id]) if node.id in _LITERALS else node


def _python_call(source: str, name: str) -> list[RawCall]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of invalid escapes in the model's strings
            node = _JsonLiterals().visit(ast.parse(source, mode="eval")).body
        if source.startswith("print(") and name != "print":
            node = node.args[0]
        arguments = {str(index): ast.literal_eval(value) for index, value in enumerate(node.args)}
        arguments |= {keyword.arg or "": ast.literal_eval(keyword.value) for keyword in node.keywords}
    except (SyntaxError, ValueError, TypeError, AttributeError, IndexError, RecursionError, MemoryError):
        return [RawCall(name=name, arguments=BROKEN)]
    return [RawCall(name=name, arguments=arguments)]
