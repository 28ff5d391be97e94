"""This module reads a reply as calls, a draft, or a correction to send back."""

import itertools
import re
from collections.abc import Callable, Mapping
from typing import Any

from clew.calling.replies.dialects import MARKERS, Found, find_calls, names_called
from clew.config.texts import corrections
from clew.evidence import loose_json
from clew.ledger.entries import Reply, Turn
from clew.ledger.parts import Call, RawCall
from clew.plain import TooLarge, jsonable, to_text
from clew.tools.arguments import read_arguments, repair_arguments, repair_name
from clew.tools.contract import Tool

Tools = Mapping[str, Tool]

_THOUGHT_END = re.compile(r"</(?:\w{1,8}:)?(?:think|thinking|thought|reasoning)>|\[/THINK\]|<channel\|>", re.I)
_THOUGHT_START = re.compile(r"\s*(?:<(?:\w{1,8}:)?(?:think|thinking|thought|reasoning)>|\[THINK\]|<\|channel>)", re.I)
_ANALYSIS = re.compile(r"\s*<\|channel\|>analysis<\|message\|>")
_FINAL = re.compile(r"<\|channel\|>final<\|message\|>|assistantfinal|^Final Answer:", re.M)
_END_TOKENS = re.compile(r"<\|(?:return|end|eot_id|eom_id|im_end|endoftext)\|>|<end_of_turn>|</s>$")
_INVENTED_RESULT = re.compile(r"^Observation:|<tool_response>|\[TOOL_RESULTS\]|<result id=", re.M)
_SCAFFOLD = re.compile(r"```\w*|^Thought:.*|\bassistant\b|\bcommentary\b|[\s\[\]();,`>]+", re.M)
_FENCE = re.compile(r"^[ \t]*```(\w*)", re.M)
_INTENT = re.compile(
    r"\b(?:(?:I|we)(?:['’]ll| will| shall| need to| must| have to| should|(?:['’]m| am|['’]re| are) going to)"
    r"|let(?: me|['’]s| us))\b(?! (?:not|never|know)\b)",
    re.I,
)
_ABOUT_TO_LOOK = re.compile(
    r"(?: \w+){0,2} (?:check|look|search|fetch|call|query|retrieve|get|find|run|use|read|start|try|pull)\b", re.I
)
_CONDITION = re.compile(r"\b(?:if|once|when|unless|would you|want me|please)\b|\?", re.I)
_ASKS_THE_USER = re.compile(r"\?(?:\s|$)|\bplease (?!wait|hold|bear|give me a)", re.I)


def read(reply: Reply, tools: Tools, first_id: int, *, asked_again: bool, quotes: Callable[[str], bool]) -> Turn:
    """Read a reply. It never raises, and takes time in proportion to the reply's length.

    Args:
        first_id: The number of the first call's id.
        asked_again: The last reply was unclear, and the model was asked what it meant.
        quotes: Whether a text stands in some tool's result.
    """
    if reply.cut_off:
        return Turn(correction=corrections.CUT_OFF.format(limit=reply.reply_tokens), cut_at=reply.reply_tokens)
    if reply.fault:
        return Turn(correction=corrections.GARBLED.format(cause=reply.fault))
    text = without_thoughts(reply.text)
    if reply.calls:
        said = "" if MARKERS.search(text) or "<｜" in text or find_calls(text) else text
        return Turn(text=said, calls=make_calls(reply.calls, tools, first_id))
    if not any(sign.isprintable() and sign != " " for sign in MARKERS.sub("", text)):
        return Turn(correction=corrections.EMPTY)
    if text.startswith("<result id="):
        return Turn(correction=corrections.GARBLED.format(cause="it opens with a result that no tool gave"))
    found = [each for each in find_calls(text) if _is_call(each, text, tools)]
    if found:
        meant = _meant(found, text) or _announced_reads(found, text, tools)
        # A call that stands in a result is that result's text, however the model came to repeat it.
        if meant and not any(quotes(text[each.start : each.end]) for each in meant[:20]):
            return Turn(calls=make_calls([call for each in meant for call in each.calls], tools, first_id))
        if not asked_again and (meant or (any(_stands_apart(each, text) for each in found) and not _is_program(text))):
            return Turn(text=text, correction=corrections.UNCLEAR, unclear=True)
    elif MARKERS.match(text) and re.search(r"[{(]", text):
        return Turn(text=text, correction=corrections.GARBLED.format(cause="the call cannot be read"))
    if not asked_again and promises(text, tools):
        return Turn(text=text, correction=corrections.PROMISE, unclear=True)
    return Turn(text=text)


def read_action(reply: Reply, tools: Tools, first_id: int) -> Turn | None:
    """Read a reply that was decoded under the schema of actions. Return None if it is neither a call nor a draft."""
    data = None if reply.cut_off or reply.fault else loose_json.parse_reply(without_thoughts(reply.text))
    if not isinstance(data, dict):
        return None
    if isinstance(data.get("tool"), str):
        call = RawCall(name=jsonable(data["tool"]), arguments=data.get("arguments"))
        return Turn(calls=make_calls([call], tools, first_id))
    if set(data) != {"answer"}:
        return None
    text = "" if data["answer"] is None else to_text(jsonable(data["answer"])).strip()
    return Turn(text=text) if text else Turn(correction=corrections.EMPTY)


def without_thoughts(text: str) -> str:
    """Return a reply's text without the model's reasoning, which is neither run nor shown as the answer."""
    # Some templates open the thought in the prompt, so its end may come with no start.
    end = _THOUGHT_END.search(text)
    if end and (_THOUGHT_START.match(text) or not re.search(r"<think|\[THINK|`", text[: end.start()], re.I)):
        text = text[end.end() :]
    elif _THOUGHT_START.match(text):
        return ""
    if _ANALYSIS.match(text):
        text = text.partition("<|end|>")[2]
    final = _FINAL.search(text)
    if final and not re.search(r"^Action Input:", text[: final.start()], re.M):
        text = text[final.end() :]
    return _END_TOKENS.sub("", text).strip()


def begun_calls(reply: Reply, tools: Tools) -> list[RawCall]:
    """Return the calls of a reply that was cut off. Of one that is written as text, only the tool is known."""
    text = without_thoughts(reply.text)
    names = names_called(text) if MARKERS.match(text) or text.startswith(("{", "[")) else []
    return reply.calls or [RawCall(name=name, arguments={}) for name in dict.fromkeys(names) if name in tools]


def make_calls(written: list[RawCall], tools: Tools, first_id: int) -> list[Call]:
    """Give raw calls their ids, and repair their names and arguments. `verify` refuses what is still wrong."""
    calls = []
    for number, raw in enumerate(written, first_id):
        name = repair_name(raw.name, tools)
        arguments = _arguments(raw.arguments, tools[name] if name else None)
        # The name goes back to the server with the history, and some servers refuse odd ones.
        safe_name = name or re.sub(r"[^\w-]", "_", raw.name, flags=re.A)[:64] or "_"
        call = Call(id=f"r{number}", tool=safe_name, arguments={})
        if arguments is None:
            call.fault = corrections.UNREADABLE_ARGUMENTS
        else:
            call.arguments, call.key = arguments, tools[name].key(arguments) if name else ""
        calls.append(call)
    return calls


def _arguments(given: Any, tool: Tool | None) -> dict[str, Any] | None:
    try:
        arguments: dict[str, Any] | None = jsonable(read_arguments(given))
    except TooLarge:
        return None
    if arguments is None or tool is None:
        return arguments
    by_position = {str(index): name for index, name in enumerate(tool.properties) if name not in arguments}
    named = {by_position.get(key, key): value for key, value in arguments.items()}
    mended: dict[str, Any] = jsonable(repair_arguments(named, tool.parameters))
    return mended


def _is_call(found: Found, text: str, tools: Tools) -> bool:
    """Whether a span names a tool or uses a dialect's own syntax. Data and prose can have a call's form too."""
    if all(repair_name(call.name, tools) for call in found.calls):
        return True
    before = text[max(0, found.start - 60) : found.start].rstrip("[ \n")
    if found.marked or any(marker.end() == len(before) for marker in MARKERS.finditer(before)):
        return True
    whole = found.end - found.start >= len(text.strip("`[] \n").removeprefix("json").strip())
    return whole and bool(re.search(r"""["'](?:arguments|parameters)["']\s*:\s*\{""", text))


def _meant(found: list[Found], text: str) -> list[Found]:
    """Return the calls if the reply can only be a request to run them, and otherwise none."""
    if invented := _INVENTED_RESULT.search(text, found[0].end):
        text = text[: invented.start()]
        found = [each for each in found if each.start < invented.start()]
    edges = [0, *(edge for each in found for edge in (each.start, each.end)), len(text)]
    gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    prose = [bool(_SCAFFOLD.sub("", MARKERS.sub("", gap))) for gap in gaps]
    if not any(prose):
        return found
    # A dialect's own syntax, outside any code span, is how a model calls; words may lead up to it, but not follow.
    lead = gaps[0].rstrip("[ \n")
    opened = found[0].marked or any(marker.end() == len(lead) for marker in MARKERS.finditer(lead))
    quoted = MARKERS.sub("", lead).count("`") % 2
    return found if opened and not quoted and not prose[-1] else []


def _announced_reads(found: list[Found], text: str, tools: Tools) -> list[Found]:
    """Return the calls amid prose, if the model says that it is about to make them and all are declared reads."""
    apart = [each for each in found if _stands_apart(each, text)]
    named = [tools.get(repair_name(call.name, tools) or "") for each in apart for call in each.calls]
    only_read = all(tool and tool.options.may_run_unasked for tool in named)
    return apart if only_read and promises(text, tools) and not _is_program(text) else []


def _stands_apart(found: Found, text: str) -> bool:
    """Whether a call has lines of its own, or ends the reply: in mid-sentence it is only being talked about."""
    before = text[max(0, found.start - 200) : found.start].rpartition("\n")[2]
    after = text[found.end : found.end + 200].partition("\n")[0]
    nothing_before, nothing_after = (not _SCAFFOLD.sub("", MARKERS.sub("", part)) for part in (before, after))
    listed = re.fullmatch(r"\s*(?:[-*]|\d+[.)])\s*`?", before) or before.rstrip(" `").endswith(":")
    return nothing_after and (nothing_before or bool(listed) or found.end + len(after) >= len(text))


def _is_program(text: str) -> bool:
    has_code = any(fence[1] not in ("", "json", "xml") for fence in _FENCE.finditer(text))
    return has_code and bool(re.search(r"^\s{0,40}(?:import|from|def|if|for|while|const|let|\w{1,40} = )", text, re.M))


def promises(text: str, tools: Tools) -> bool:
    """Whether the reply only announces what it is going to do."""
    for intent in itertools.islice(_INTENT.finditer(text), 20):
        rest = text[intent.end() : intent.end() + 400]
        sentence = re.split(r"(?<!\d)[.!](?:\s|$)", rest, maxsplit=1)[0]
        before = re.split(r"[.!?]\s", text[max(0, intent.start() - 200) : intent.start()])[-1]
        if not tools or _CONDITION.search(before + sentence):
            continue
        # A name that is also a plain word counts only where it is written as a name.
        as_names = (rf"\b{name}\b" if "_" in name else rf"`{name}|\b{name}(?:\(| tool)" for name in tools)
        if any(re.search(pattern, sentence) for pattern in as_names):
            return True
        ends_there = intent.end() + len(sentence) + 40 >= len(text) and not re.search(r":\s*\S", sentence)
        if ends_there and _ABOUT_TO_LOOK.match(sentence) and not _ASKS_THE_USER.search(text):  # else it waits for them
            return True
    return False
