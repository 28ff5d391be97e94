"""Titles and headings in Markdown, reStructuredText and plain text."""

import re

from clew.tools.docs.page import Page, Section

_HASHES = re.compile(r" {0,3}#{1,6}[ \t]+(\S.*)")
_RULE = re.compile(r"([=\-~^*#+\"'_])\1{2,}[ \t]*")
_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})")
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^()\n]*\)")
_ROLE = re.compile(r"(?::[\w-]{1,20}){1,2}:`[~!]?([^`<]+)(?:<[^`<>]*>)?`")
_LITERAL = re.compile(r"``([^`]+)``")
_DEFINITION = re.compile(r"^[ \t]*\.\. [\w:-]+::[ \t]*", re.M)
_BOOKKEEPING = re.compile(
    r"^([ \t]*)\.\. (?:_|(?:index|toctree|highlight|\w+author|(?:current)?module|test\w+)::).*(?:\n\1[ \t]+\S.*)*", re.M
)
_LONGEST_TITLE = 120


def read_markdown(text: str) -> Page:
    sections = [Section(_heading(s.heading), _LINK.sub(r"\1", s.text)) for s in _sections(text, markdown=True)]
    return Page(_first_heading(sections), text, sections)


def read_rst(text: str) -> Page:
    sections = [Section(_heading(_rst_prose(s.heading)), _rst_prose(s.text)) for s in _sections(text, markdown=False)]
    return Page(_first_heading(sections), text, sections)


def read_plain(text: str) -> Page:
    sections = _sections(text, markdown=False)
    first, _, rest = text.strip().partition("\n")
    stands_alone = rest and not rest.partition("\n")[0].strip(" =-") and len(first) <= _LONGEST_TITLE
    is_title = stands_alone and not first.rstrip().endswith((".", ",", ":", "。"))
    return Page(first.strip("#=- ") if is_title else "", text, sections)


def _sections(text: str, *, markdown: bool) -> list[Section]:
    found: list[tuple[str, list[str]]] = [("", [])]
    fence = ""
    for line in text.split("\n"):
        lines = found[-1][1]
        if markdown and (mark := _FENCE.match(line)) and mark[1].startswith(fence):
            fence = "" if fence else mark[1]
            lines.append("")
        elif fence:  # a comment in a code sample is no heading
            lines.append(line)
        elif markdown and (hashes := _HASHES.match(line)):
            found.append((re.sub(r" #+$| \{#[\w-]+\}$", "", hashes[1].rstrip()), []))
        elif not _RULE.fullmatch(line):
            lines.append(line)
        elif _ends_in_lone_line(lines) and (not markdown or line[0] in "=-"):
            found.append((lines.pop().strip(), []))
        else:
            lines.append("")
    return [Section(heading, "\n".join(lines)) for heading, lines in found]


def _ends_in_lone_line(lines: list[str]) -> bool:
    return bool(lines and lines[-1].strip()) and (len(lines) == 1 or not lines[-2].strip())


def _rst_prose(text: str) -> str:
    text = _DEFINITION.sub("", _BOOKKEEPING.sub("", text))
    return _LITERAL.sub(r"`\1`", _ROLE.sub(lambda role: role[1].rstrip(), text))


def _heading(text: str) -> str:
    return " ".join(_LINK.sub(r"\1", text).replace("`", "").replace("**", "").split())


def _first_heading(sections: list[Section]) -> str:
    return next((section.heading for section in sections if section.heading), "")
