"""The errors of a model request, classified by how to handle them."""

import json
import re
import time
from email.utils import parsedate_to_datetime
from typing import Literal

from clew.ledger.lane import Request
from clew.plain import TooLarge, clean, shorten


class ModelFault(Exception):
    """A model request failed. Unless a subclass says otherwise, trying again will not help."""


class Down(ModelFault):
    """The model cannot be reached, but a fallback model may be."""


class Outage(Down):
    """The model is unavailable for now, so trying again later may help."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Rejected(ModelFault):
    """The server does not take the request in this form."""


class Overflow(ModelFault):
    """The prompt is longer than the window, which the server may have named."""

    def __init__(self, window: int | None) -> None:
        super().__init__("the prompt is longer than the model's window")
        self.window = window


class Unsupported(ModelFault):
    """The model does not support tools, a reply schema or pictures."""

    def __init__(self, feature: Literal["tools", "schema", "pictures"]) -> None:
        super().__init__(f"the model takes no {feature}")
        self.feature = feature


class MalformedReply(ModelFault):
    """The server could not parse its own model's reply. That counts as a bad reply, and not as an outage."""


class ErrorInBody(Exception):
    """An error came in the body of a 200 response, because a gateway sends its status before the model begins."""

    def __init__(self, error: object) -> None:
        self.body = error if isinstance(error, dict) else {"message": error}
        code = str(self.body.get("code"))
        self.status_code = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
        super().__init__(self.body.get("message") or error)


# Each service words an overflow its own way, but all name the prompt's size and say that it is too much.
_PROMPT_SIZE = re.compile(
    r"context.(?:length|size|window|limit)|(?:prompt|input|sequence|model|messages?|request).(?:length|token|size)"
    r"|(?:prompt|input|request) (?:is )?too|length of the (?:messages|prompt|input)|inputs?\W+tokens|token limit"
    r"|too many tokens|tokens (?:allowed|in the prompt)|(?:prompt|input|request) (?:contains|has|of|with) \d+ tokens",
    re.I,
)
_TOO_MUCH = re.compile(r"exceed|too.(?:long|large|many)|maximum|(?:long|great)er than|reduce|range of|only|must", re.I)
_SIZE = re.compile(r"(?<![\w.-])(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{3,8})(?![\w-])")
_MALFORMED_REPLY = re.compile(
    r"pars\w+ tool call|invalid tool call|tool_use_failed|failed to (?:call a function|parse input)|xml syntax error",
    re.I,
)
_NO_TOOLS = re.compile(r"not support (?:tools|tool (?:use|calling)|function)|enable-auto-tool-choice|--jinja", re.I)
_NO_SCHEMA = re.compile(r"response_format|json.schema|grammar|structured output|invalid format", re.I)
_NO_PICTURES = re.compile(r"image|vision|multi.?modal|mmproj|content.{0,40}string", re.I)
_BROKEN = re.compile(r"Connect|Timeout|Transport|Protocol|Network|ReadError")
_SPENT = re.compile(r"insufficient_quota|billing_error|API usage limits|credit balance")
_PASSING = re.compile(r"(?:overloaded|server|api|timeout|rate_limit)_(?:error|exceeded)")
"""The types of an error within a stream, where it has no status, that may pass."""
_RETRY_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")
_ADVICE = {
    401: "Check the API key.",
    403: "Check the API key and what it may use.",
    404: "Check model.name, and model.base_url: an OpenAI-compatible one usually ends in /v1.",
}


def classify(error: Exception, request: Request | None, model: str) -> ModelFault:
    """Classify an error by its status and text, since the SDKs share no classes and LangChain maps only some."""
    if isinstance(error, ModelFault):
        return error
    status = _status(error)
    particulars = (getattr(error, name, None) or "" for name in ("code", "body", "details"))
    text = clean(" ".join(map(str, (error, *particulars))))[:4000]
    said = shorten(clean(str(error)) or type(error).__name__, 300).rstrip(".")
    if request and _is_overflow(status, text):
        # The first two sizes are the window and the prompt, in either order.
        return Overflow(min([size for size in sizes_in(text) if size != request.reply_tokens][:2], default=None))
    if isinstance(error, TooLarge | RecursionError) or _MALFORMED_REPLY.search(text):
        return MalformedReply(said)
    if request and request.tools and _NO_TOOLS.search(text) and "/responses" not in text:
        return Unsupported("tools")
    has_pictures = request and request.pictures and any(message.pictures for message in request.messages)
    if has_pictures and status >= 400 and status != 429 and _NO_PICTURES.search(text):
        return Unsupported("pictures")
    if request and request.shape and status >= 400 and _NO_SCHEMA.search(text):
        return Unsupported("schema")
    if any(_BROKEN.search(kind.__name__) for kind in type(error).__mro__):
        return Outage(f"Cannot reach {model}: {said}. Check that the server is running, and model.base_url.")
    if isinstance(error, json.JSONDecodeError) and request:
        return Outage(f"The reply of {model} broke off.")
    answered = f"{model} answered {status}: {said}." if status >= 400 else f"{model} failed: {said}."
    if status == 402 or _SPENT.search(text):
        return Down(answered)
    may_pass = status in (-1, 408, 429) or status >= 500  # -1: Ollama, in mid-reply
    if may_pass or (status < 400 and _PASSING.search(text)):
        return Outage(answered, _wait_asked_for(error, text))
    return Rejected(answered) if status in (400, 422) else ModelFault(f"{answered} {_ADVICE.get(status, '')}".strip())


def _status(error: BaseException) -> int:
    response = getattr(error, "response", None)
    found = (getattr(error, "status_code", None), getattr(response, "status_code", None), getattr(error, "code", None))
    return next((each for each in found if isinstance(each, int)), _status(error.__cause__) if error.__cause__ else 0)


def _is_overflow(status: int, text: str) -> bool:
    if status == 429:  # a prompt above a whole minute's allowance, which no wait mends
        return "too large" in text.lower()
    return status == 413 or bool(_PROMPT_SIZE.search(text) and _TOO_MUCH.search(text))


def sizes_in(text: str) -> list[int]:
    """Return the numbers in an error message that may be token counts."""
    return [int(size.replace(",", "")) for size in _SIZE.findall(text)]


def _wait_asked_for(error: Exception, text: str) -> float:
    if delay := _RETRY_DELAY.search(text):
        return float(delay[1])
    return retry_after(getattr(getattr(error, "response", None), "headers", {}).get("retry-after"))


def retry_after(header: str | None) -> float:
    """Return the seconds to wait from a Retry-After header, which holds a number or a date."""
    if not header:
        return 0.0
    try:
        return float(header) if header[0].isdigit() else parsedate_to_datetime(header).timestamp() - time.time()
    except ValueError:
        return 0.0
