"""A text file's content: how the model sees it, and how a change is saved in the form that the file has."""

import difflib
import functools
import hashlib
import re
from dataclasses import dataclass

from clew.config.files import encoding_of
from clew.config.texts.escaping import as_meant
from clew.errors import ToolError
from clew.plain import clean

_WIDE = ("utf-16", "utf-32")
_ENDING = re.compile(r"\r\n|\r|\n")
_LINE_NUMBER = re.compile(r"^\d+\t", re.M)


@dataclass(frozen=True)
class Content:
    """The bytes of a file."""

    data: bytes

    @functools.cached_property
    def _encoding(self) -> str:
        """An encoding that leaves the byte order mark in the text."""
        found = "ascii" if self.data.isascii() and b"\0" not in self.data else encoding_of(self.data).lower()
        if found in _WIDE:
            return found + ("-le" if self.data.startswith(b"\xff") else "-be")
        return "utf-8" if found in ("ascii", "utf-8-sig") else found

    @functools.cached_property
    def _stored(self) -> str:
        return self.data.decode(self._encoding, "replace" if self._encoding.startswith(_WIDE) else "surrogateescape")

    @property
    def is_text(self) -> bool:
        """Whether the bytes are text, and no picture, archive or the like."""
        return b"\0" not in self.data[:8000] or encoding_of(self.data[:8000]).lower().startswith(_WIDE)

    @property
    def text(self) -> str:
        """The text with no byte order mark, and with every line ending as a newline."""
        return _ENDING.sub("\n", clean(self._stored).removeprefix("\ufeff"))

    def rewritten(self, text: str) -> bytes:
        """Return the bytes of a new text, with this file's encoding, mark and line endings."""
        if not self.is_text or not self.data:
            return text.encode()
        return self._encoded("\ufeff" * self._stored.startswith("\ufeff") + text.removeprefix("\ufeff"), self._stored)

    def edited(self, old: str, new: str) -> bytes:
        """Return the bytes with the one place that holds `old` replaced. All other bytes stay as they are."""
        if not self._places(old) and _LINE_NUMBER.match(old):  # it was copied as it was shown
            old, new = _LINE_NUMBER.sub("", old), _LINE_NUMBER.sub("", new)
        if len(found := self._places(old)) != 1:
            raise ToolError(f"invalid old: it stands there {len(found)} times", "Copy whole lines from read_file.")
        # Some encodings have two spellings of a character, so the rest is measured and not encoded again.
        start, end = (len(self._stored[:at].encode(self._encoding, "surrogateescape")) for at in found[0].span())
        return self.data[:start] + self._encoded(new, found[0][0] + self._stored) + self.data[end:]

    def _places(self, old: str) -> list[re.Match[str]]:
        pattern = f"(?>{_ENDING.pattern})".join(map(re.escape, _ENDING.split(as_meant(old, self._stored))))
        return list(re.finditer(pattern, clean(self._stored))) if old else []

    def _encoded(self, text: str, like: str) -> bytes:
        ending = _ENDING.search(like)
        try:
            return _ENDING.sub(ending[0] if ending else "\n", as_meant(text, self._stored)).encode(self._encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise ToolError(f"invalid text: the file is in {self._encoding}, which has no {character}") from None


def digest_of(data: bytes) -> str:
    """Return a name for some bytes that changes with them."""
    return hashlib.sha256(data).hexdigest()[:24]


def unified_diff(path: str, before: bytes | None, after: bytes) -> str:
    """Describe a change of a file as git would. `before` is None for a new file."""
    old, new = Content(before or b""), Content(after)
    if not (old.is_text and new.is_text):
        return f"Binary files a/{path} and b/{path} differ\n"
    sides = (re.findall(r".*\n|.+", each.text) for each in (old, new))
    lines = difflib.unified_diff(next(sides), next(sides), "/dev/null" if before is None else f"a/{path}", f"b/{path}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
