"""What can go wrong with a model call, sorted by what to do about it."""

import re
import time
from email.utils import parsedate_to_datetime
from typing import Literal

from clew.ledger.lane import Request
from clew.plain import TooLarge, clean, shorten


class ModelFault(Exception):
    """Trying again will not help."""


class Outage(ModelFault):
    """Trying again later may help."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Overflow(ModelFault):
    """The prompt is longer than the window, which the server may have named."""

    def __init__(self, window: int | None) -> None:
        super().__init__("the prompt is longer than the model's window")
        self.window = window


class Unsupported(ModelFault):
    def __init__(self, feature: Literal["tools", "schema"]) -> None:
        super().__init__(f"the model takes no {feature}")
        self.feature = feature


class Garbled(ModelFault):
    """The server could not parse its own model's reply: a bad reply, and no outage."""


_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|exceeds? the (?:available |model's )?context"
    r"|longer than the (?:context|maximum model) length|prompt is too long|sequence length is greater than"
    r"|context length of only|maximum number of tokens allowed|reduce the length of the messages|input tokens exceed",
    re.I,
)
_WINDOW = re.compile(
    r"(?:context length (?:is|of only)|context size \(|n_ctx\W+|model length of|greater than|tokens >) ?(\d+)", re.I
)
_GARBLED = re.compile(
    r"pars\w+ tool call|invalid tool call|tool_use_failed|failed to (?:call a function|parse input)|xml syntax error",
    re.I,
)
_NO_TOOLS = re.compile(r"not support (?:tools|tool (?:use|calling)|function)|enable-auto-tool-choice|--jinja", re.I)
_NO_SCHEMA = re.compile(r"response_format|json.schema|grammar|structured output|invalid format", re.I)
_BROKEN = re.compile(r"Connect|Timeout|Transport|Protocol|Network|ReadError")
_ADVICE = {
    401: "Check the API key.",
    403: "Check the API key and what it may use.",
    404: "Check model.name, and model.base_url: an OpenAI-compatible one usually ends in /v1.",
}


def classify(error: Exception, request: Request | None, model: str) -> ModelFault:
    """Sort an error by its status and words, as the SDKs share no classes and LangChain maps only some."""
    if isinstance(error, ModelFault):
        return error
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None) or 0
    text = clean(f"{error} {getattr(error, 'code', None) or ''} {getattr(error, 'type', None) or ''}")
    said = shorten(clean(str(error)) or type(error).__name__, 300).rstrip(".")
    if status == 413 or (status != 429 and _OVERFLOW.search(text)):
        named = _WINDOW.search(text + str(getattr(error, "body", "")))
        return Overflow(int(named[1]) if named else None)
    if isinstance(error, TooLarge | RecursionError) or _GARBLED.search(text):
        return Garbled(said)
    if request and request.tools and _NO_TOOLS.search(text):
        return Unsupported("tools")
    if request and request.shape and status >= 400 and _NO_SCHEMA.search(text):
        return Unsupported("schema")
    if any(_BROKEN.search(kind.__name__) for kind in type(error).__mro__):
        return Outage(f"Cannot reach {model}: {said}. Check that the server is running, and model.base_url.")
    answered = f"{model} answered {status}: {said}." if status >= 400 else f"{model} failed: {said}."
    if (status in (-1, 408, 429) or status >= 500) and "insufficient_quota" not in text:  # -1: Ollama, in mid-reply
        return Outage(answered, retry_after(getattr(response, "headers", {}).get("retry-after")))
    return ModelFault(f"{answered} {_ADVICE.get(status, '')}".strip())


def retry_after(header: str | None) -> float:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    if not header:
        return 0.0
    try:
        return float(header) if header[0].isdigit() else parsedate_to_datetime(header).timestamp() - time.time()
    except ValueError:
        return 0.0
