"""Reading HTML as the text that a visitor sees."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from clew.tools.docs.page import Page, Section

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_UNREAD = {"script", "style", "template", "noscript", "svg", "nav", "head", "iframe", "select", "button"}
_HEADINGS = {f"h{level}" for level in range(1, 7)}
_BREAKS = {
    **dict.fromkeys(["p", "div", "section", "article", "header", "footer", "aside", "blockquote", "details"], "\n\n"),
    **dict.fromkeys(["ul", "ol", "dl", "table", "figure", "figcaption", "summary", "address", "pre", "hr"], "\n\n"),
    **dict.fromkeys(["br", "dt", "dd", "caption"], "\n"),
}


def read_html(markup: str) -> Page:
    """Read HTML as a page with a section for each heading, without scripts and navigation."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(markup)
    content = tree.css_first("main, [role=main]") or tree.body
    found: list[tuple[str, list[str]]] = [("", [])]
    for tag, text in _pieces(content) if content else ():
        if tag in _HEADINGS:
            found.append((text, []))
        else:
            found[-1][1].append(text)
    sections = [Section(heading, _tidy("".join(pieces))) for heading, pieces in found]
    named = (_line(node) for node in (content and content.css_first("h1"), tree.css_first("head > title")) if node)
    title = next(filter(None, (*named, *(section.heading for section in sections))), "")
    return Page(title, "\n\n".join(part for s in sections for part in (s.heading, s.text) if part), sections)


def _pieces(top: "LexborNode") -> Iterator[tuple[str, str]]:
    """Yield the text in reading order, with tags. It does not recurse, since unclosed tags nest without limit."""
    pending: list[LexborNode | str] = [top]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield "", node
            continue
        tag = node.tag or ""
        if node.is_text_node:
            yield "", re.sub(r"\s+", " ", node.text_content or "")
        elif not node.is_element_node or tag in _UNREAD or _is_unread(node.attributes):
            continue
        elif tag in _HEADINGS:
            yield tag, _line(node)
        elif tag == "pre":
            yield "", "\n\n" + node.text().replace(" ", "\xa0") + "\n\n"  # so that tidying keeps its indents
        elif tag == "tr" and not node.css_first("table, h1, h2, h3"):  # a row of data, not of a page's layout
            cells = ["".join(text for _, text in _pieces(cell)).split() for cell in node.iter()]
            yield "", "| " + " | ".join(map(" ".join, cells)) + " |\n"
        else:
            yield "", "\n- " if tag == "li" else _BREAKS.get(tag, "")
            after = " " if tag in ("td", "th") else "" if tag == "br" else _BREAKS.get(tag, "")
            pending += [after, *reversed(list(node.iter(include_text=True)))]


def _is_unread(attributes: dict[str, str | None]) -> bool:
    return "hidden" in attributes or attributes.get("role") == "navigation" or attributes.get("class") == "headerlink"


def _line(node: "LexborNode") -> str:
    pieces = (text for child in node.iter(include_text=True) for _, text in _pieces(child))
    return " ".join("".join(pieces).split()).rstrip("¶\u200b ")


def _tidy(text: str) -> str:
    lines = "\n".join(re.sub(" +", " ", line).strip(" ") for line in text.split("\n"))
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"(?m)^-\n+", "- ", lines)).replace("\xa0", " ").strip()
