"""Cleaning a file's text, and the error of a file that cannot be used."""

import re
import unicodedata

from clew.plain import clean

# Colour codes, soft hyphens and control characters. The search index uses some of the last as its own marks.
_UNSEEN = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\xad\ufeff]")
_FENCED = re.compile(r"\A\s*```\w*(\n.*\n)```\s*\Z", re.S)


class Unreadable(Exception):
    """A file cannot be used. The message gives the reason and, where there is one, the fix."""


def visible(text: str) -> str:
    """Return a text in Unicode NFC, without colour codes, soft hyphens and control characters."""
    return unicodedata.normalize("NFC", _UNSEEN.sub("", clean(text)))


def as_text(decoded: str) -> str:
    """Clean a file's text, or raise Unreadable if it is binary. A few NULs pass, since some exports pad with them."""
    if "\0" in decoded and len(re.findall(r"[\x00-\x08\x0e-\x1a]", decoded)) * 20 > len(decoded):
        raise Unreadable("not text; give it the extension of its real format")
    return visible(decoded)


def unfenced(text: str) -> str:
    """Remove a Markdown code fence around the whole text, which data has if it was copied from a chat."""
    return _FENCED.sub(r"\1", text)
