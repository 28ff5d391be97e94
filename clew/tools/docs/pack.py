"""The tools that a model gets for a folder of documents."""

import difflib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

from clew.errors import ConfigError, ToolError
from clew.tools.docs.folder import source_name
from clew.tools.docs.formats import KINDS, holds_records
from clew.tools.docs.index import Index, Stored
from clew.tools.docs.passages import PART, cut
from clew.tools.options import F, tool
from clew.tools.tables.table import Record

MAX_ENUMERATED = 60


def docs_tools(folder: Path, notify: Callable[[str], None]) -> list[Callable[..., Any]]:
    """Index a folder of documents, and create the tools that search, list and read it."""
    index, sources = _open(folder, notify)

    examples = {
        "How long do refunds take?": {"query": "how long refunds take"},
        "What does the handbook say about parking?": {"query": "parking"},
    }

    @tool(reads=True, examples=examples)
    def search_docs(query: str) -> list[dict[str, Any]]:
        """Search the documents for the answer to a question. Returns the best passages, each with its source."""
        if hits := index.search(query):
            return hits
        raise ToolError("no_match", hint="Try other words, or list_docs to see what there is.")

    names = list(_sections(sources))
    examples = {"Which section has the most pages?": {"section": ""}}
    if names:  # a real one, as the example must be a legal call
        examples[f"List what is under {names[0]}."] = {"section": names[0]}

    @tool(reads=True, examples=examples)
    def list_docs(section: str = "") -> dict[str, Any]:
        """List the pages of one section. With no section, list the sections and their page counts."""
        return _listing(index.sources(), section)

    if len(names) <= MAX_ENUMERATED:
        list_docs.__annotations__["section"] = Literal[("", *names)]

    def page_tool(request: str, source: str) -> Callable[[F], F]:
        return tool(reads=True, ids=["source"], examples={request: {"source": source}})

    @page_tool("How many words are in travel/trains.md?", "travel/trains.md")
    def page_facts(source: str) -> dict[str, Any]:
        """Get the title and word count of one page. Does not read it."""
        source, page = _page(index, source)
        return {"source": source, "title": page.title, "words": page.words}

    @page_tool("Read office/keys.md.", "office/keys.md")
    def read_page(source: str, part: int = 1) -> dict[str, Any]:
        """Read one page. A long page comes in parts."""
        source, page = _page(index, source)
        parts = cut(page.text, PART)
        if not 1 <= part <= len(parts):
            raise ToolError("part_not_found", hint=f"Give a part from 1 to {len(parts)}.")
        return {"source": source, "title": page.title, "part": part, "parts": len(parts), "text": parts[part - 1]}

    @page_tool("What is the total cost in trips/fares.csv?", "trips/fares.csv")
    def read_records(source: str) -> list[Record]:
        """Get the rows of a CSV, TSV, xlsx or JSON file, to count, filter or sum."""
        source, page = _page(index, source)
        records: list[Record] | None = json.loads(page.records)
        if records is None:
            raise ToolError("not_a_table", hint=f"Use read_page for {source}.")
        return records

    tools: list[Callable[..., Any]] = [search_docs, list_docs, page_facts, read_page]
    return [*tools, read_records] if any(map(holds_records, sources)) else tools


def _open(folder: Path, notify: Callable[[str], None]) -> tuple[Index, dict[str, str]]:
    fix = "Set --docs, or docs under [tools], to"
    if not folder.exists():
        raise ConfigError(f"The docs folder {folder} does not exist. {fix} a folder of documents.")
    if not folder.is_dir():
        raise ConfigError(f"{folder} is a file, not a folder. {fix} the folder that holds it: {folder.parent}")
    index = Index(folder.resolve(), notify)
    try:
        sources = index.sources()
    except ToolError as error:
        raise ConfigError(f"{error.hint} Free some space there, or delete that file.") from None
    if not sources:
        raise ConfigError(
            f"{folder} holds no documents (hidden and git-ignored files do not count). "
            f"{fix} a folder with files of these kinds: {', '.join(KINDS)}."
        )
    if all(sources.values()):
        source = min(sources)
        raise ConfigError(f"{folder} holds no readable documents. {source}: {sources[source]}.")
    return index, sources


def _page(index: Index, given: str) -> tuple[str, Stored]:
    """Look up a page. `given` is only ever a key into the index, never a path, so it cannot lead out of the folder."""
    source = _as_source(given)
    if page := index.page(source):
        return source, page
    sources = index.sources()
    if sources.get(source):
        raise ToolError("unreadable", hint=f"{source}: {sources[source]}.")
    raise ToolError("page_not_found", hint=_suggest(source, sources) or "Use a source from search_docs or list_docs.")


def _sections(sources: dict[str, str]) -> dict[str, int]:
    """Return the top-level sections in order, each with its number of readable pages."""
    counts: Counter[str] = Counter()
    for source, problem in sources.items():
        if "/" in source:
            counts[source.partition("/")[0]] += not problem
    return {name: counts[name] for name in sorted(counts, key=_natural_order)}


def _listing(sources: dict[str, str], section: str) -> dict[str, Any]:
    section = _as_source(section).strip("/")
    inside = sorted((s for s in sources if not section or s.startswith(section + "/")), key=_natural_order)
    pages = [source for source in inside if not sources[source]]
    result: dict[str, Any]
    if not section:
        result = {"sections": [{"section": name, "pages": count} for name, count in _sections(sources).items()]}
        if top := [source for source in pages if "/" not in source]:
            result["pages"] = top
    elif inside:
        result = {"section": section, "pages": pages}
    else:
        folders = {source[:at] for source in sources for at, mark in enumerate(source) if mark == "/"}
        raise ToolError("section_not_found", hint=_suggest(section, folders) or "Leave section empty to see them all.")
    if unreadable := [{"source": source, "reason": sources[source]} for source in inside if sources[source]]:
        result["unreadable"] = unreadable
    return result


def _as_source(given: str) -> str:
    return source_name(given).replace("\\", "/").removeprefix("./")


def _suggest(given: str, names: Iterable[str]) -> str:
    wanted = given.casefold()[:300]
    folded = {name.casefold(): name for name in sorted(names, key=_natural_order)}
    close = [name for name in folded if wanted and f"/{wanted}" in f"/{name}"]
    close = close[:3] or difflib.get_close_matches(wanted, folded)
    return f"Did you mean {' or '.join(folded[name] for name in close)}?" if close else ""


def _natural_order(source: str) -> tuple[list[list[str | int]], str]:
    """Return a sort key that puts 2 before 10, and é beside e."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", source.casefold()) if not unicodedata.combining(c))
    names = re.sub(r"(\.[a-z]+)+$", "", letters).split("/")
    return [[int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", name))] for name in names], source
