"""Titles and headings in Markdown, reStructuredText and plain text."""

import re
import tomllib

import yaml
from markdown_it import MarkdownIt

from clew.tools.docs.page import Page, Section

_FRONT_MATTER = re.compile(r"\n*(---|\+\+\+)[ \t]*\n(?=[ \t]*[^\s])(.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_MDX_CODE = re.compile(r"\A(?:\s*^(?:import|export) .*(?:\n.+)*)+", re.M)
_UNSEEN = re.compile(r"<!--(?:(?!<!--).)*?-->|^[ \t]*(?:```|~~~)[\w+-]*[ \t]*$", re.S | re.M)
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^()\n]*\)")
_RULE = re.compile(r"([=\-~^*#+\"'_])\1{2,}[ \t]*")
_ROLE = re.compile(r"(?::[\w-]{1,20}){1,2}:`[~!]?([^`]+?)(?:\s<[^`<>]*>)?`")
_BORDER = re.compile(r"\+[-=]{3,}[-=+]*")
_LITERAL = re.compile(r"``([^`]+)``")
_VERSION = re.compile(r"^[ \t]*\.\. (?:version)?(added|changed|deprecated)::", re.M)
_DIRECTIVE = re.compile(r"^[ \t]*\.\. (?:(?:code|code-block|sourcecode)::.*|[\w:-]+::[ \t]*)", re.M)
_BOOKKEEPING = re.compile(
    r"^([ \t]*)\.\. (?:_|(?:index|toctree|highlight|\w*include|\w+author|(?:current)?module|test\w+)::)"
    r".*(?:\n\1[ \t]+\S.*)*",
    re.M,
)
_LONGEST_TITLE = 120


def read_markdown(text: str) -> Page:
    """Read Markdown as a page, with a section for each heading and one for the front matter."""
    fields, text = _front_matter(text)
    lines = text.split("\n")
    # Blocks are all that is needed, and parsing inline markup takes most of the time.
    tokens = MarkdownIt("commonmark").disable(["inline", "text_join"]).parse(text)
    sections, heading, start = [], "", 0
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            sections.append(Section(heading, _markdown_prose(lines[start : token.map[0]])))
            heading, start = _heading(re.sub(r"\{#[\w-]+\}$", "", tokens[index + 1].content)), token.map[1]
    sections.append(Section(heading, _markdown_prose(lines[start:])))
    title = " ".join(fields.pop("title", "").split()) or _first_heading(sections)
    return Page(title, text, [*sections, Section("", "\n\n".join(f"{k}: {value}" for k, value in fields.items()))])


def read_mdx(text: str) -> Page:
    """Read MDX as Markdown, without its leading imports and exports."""
    front = _FRONT_MATTER.match(text)
    start = front.end() if front else 0
    return read_markdown(text[:start] + _MDX_CODE.sub("", text[start:]).lstrip("\n"))


def read_rst(text: str) -> Page:
    """Read reStructuredText as a page, with a section for each underlined heading."""
    sections = [Section(_heading(_rst_prose(s.heading)), _rst_prose(s.text)) for s in _underlined(text)]
    return Page(_first_heading(sections), text, sections)


def read_plain(text: str) -> Page:
    """Read plain text as a page. A short first line that stands alone is its title."""
    first, _, rest = text.strip().partition("\n")
    stands_alone = rest and not rest.partition("\n")[0].strip(" =-") and len(first) <= _LONGEST_TITLE
    is_title = stands_alone and not first.rstrip().endswith((".", ",", ":", "。"))
    return Page(first.strip("#=- ") if is_title else "", text, _underlined(text))


def _front_matter(text: str) -> tuple[dict[str, str], str]:
    """Return the front matter's fields that hold a text or a list of texts, and the page without the front matter."""
    if not (front := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        # The base loader builds only strings, so a title such as 1.10 or No stays as written.
        data = tomllib.loads(front[2]) if front[1] == "+++" else yaml.load(front[2], yaml.BaseLoader)
    except (yaml.YAMLError, tomllib.TOMLDecodeError):  # most often a colon in a title that has no quotes
        data = {key: value.strip("\"' ") for key, value in re.findall(r"^(\w+) *[:=] *(.*)", front[2], re.M)}
    if not data or not isinstance(data, dict):  # two rules with prose between them
        return {}, text
    lists = {key: value if isinstance(value, list) else [value] for key, value in data.items()}
    fields = {key.lower(): ", ".join(v for v in values if isinstance(v, str)) for key, values in lists.items()}
    return {key: value for key, value in fields.items() if value}, text[front.end() :].lstrip("\n")


def _markdown_prose(lines: list[str]) -> str:
    return _LINK.sub(r"\1", _UNSEEN.sub("", "\n".join(lines)))


def _underlined(text: str) -> list[Section]:
    found: list[tuple[str, list[str]]] = [("", [])]
    for line in text.split("\n"):
        lines = found[-1][1]
        if not _RULE.fullmatch(line):
            lines.append(line)
        elif lines and lines[-1].strip() and (len(lines) == 1 or not lines[-2].strip()):
            found.append((lines.pop().strip(), []))
        else:
            lines.append("")
    return [Section(heading, "\n".join(lines)) for heading, lines in found]


def _rst_prose(text: str) -> str:
    text = _DIRECTIVE.sub("", _VERSION.sub(r"Version \1:", _BOOKKEEPING.sub("", text))).replace("::\n", ":\n")
    return _LITERAL.sub(r"`\1`", _ROLE.sub(r"\1", _BORDER.sub("", text)))


def _heading(text: str) -> str:
    return " ".join(_LINK.sub(r"\1", text).replace("`", "").replace("**", "").split())


def _first_heading(sections: list[Section]) -> str:
    return next((section.heading for section in sections if section.heading), "")
