"""Describing a tool's exception, and deciding whether it leaves a write in doubt."""

import itertools
import re
from collections.abc import Iterator

from clew.plain import clean, shorten

_NEVER_SENT = re.compile(
    r"ConnectionRefused|Connect(?:Timeout|Error)|ConnectorError|NewConnection|PoolTimeout|gaierror"
)
_WAS_SENT = re.compile(r"(?:Read|Write)(?:Timeout|Error)|Reset|BrokenPipe|Disconnect|RemoteProtocol|IncompleteRead")
_NO_REPLY = re.compile(
    r"Timeout|Connection|BrokenPipe|Disconnect|Protocol|Transport|Network|IncompleteRead|EOFError|JSONDecode|Cancelled"
)
_SAYS_NO_REPLY = re.compile(
    r"timed.out|deadline.exceeded|(?:gateway|read|request|socket).time.?out|bad gateway|broken pipe"
    r"|connection (?:was |is )?(?:reset|closed|lost|aborted)|(?:lost|closed the) connection"
    r"|(?:HTTP|status|error)\D{1,8}50[24]\b",
    re.I,
)
_MOST_CAUSES = 50


def innermost(error: BaseException) -> BaseException:
    """Return the first error inside an exception group, or else the error itself."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def describe(error: BaseException) -> str:
    """Return an exception's type and message as one short line."""
    error = innermost(error)
    return short(f"{type(error).__name__}: {_words(error)}").removesuffix(":")


def short(text: object) -> str:
    """Return any object's text as one line of at most 600 characters."""
    return shorten(clean(_words(text)), 600)


def is_of_kind(error: BaseException, name: str | re.Pattern[str]) -> bool:
    """Return whether the name of one of the error's classes matches, since each client library has its own classes."""
    return any(re.search(name, kind.__name__) for kind in type(error).__mro__)


def leaves_doubt(error: BaseException) -> bool:
    """Return whether a request may have been sent and got no reply, however the tool wrapped the error."""
    causes = list(itertools.islice(_causes(error), _MOST_CAUSES))
    # In a group, the other tasks were cut short, or are done.
    if any(isinstance(cause, BaseExceptionGroup) or _is_gateway_error(cause) for cause in causes):
        return True
    if any(is_of_kind(cause, _NEVER_SENT) for cause in causes):  # unless it tried two addresses, and reached one
        outer = itertools.takewhile(lambda cause: not is_of_kind(cause, _NEVER_SENT), causes)
        return any(isinstance(each, TimeoutError) for each in outer) or any(is_of_kind(c, _WAS_SENT) for c in causes)
    return any(is_of_kind(cause, _NO_REPLY) or _SAYS_NO_REPLY.search(short(cause)) for cause in causes)


def _is_gateway_error(error: BaseException) -> bool:
    holders, names = (error, getattr(error, "response", None)), ("status_code", "status", "code")
    return any(getattr(holder, name, None) in (502, 504) for holder in holders for name in names)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _words(thing: object) -> str:
    try:
        return str(thing)
    except Exception:
        return ""
