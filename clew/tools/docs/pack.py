"""The tools that a model gets for a folder of documents."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from clew.errors import ConfigError, ToolError
from clew.tools.docs.formats import KINDS, holds_records
from clew.tools.docs.index import Index, Stored
from clew.tools.docs.listing import as_source, listing, sections, suggest
from clew.tools.docs.page import Record
from clew.tools.docs.passages import PART, cut
from clew.tools.options import tool

MAX_ENUMERATED = 60


def docs_tools(folder: Path, notify: Callable[[str], None]) -> list[Callable[..., Any]]:
    index, sources = _open(folder, notify)

    @tool(
        reads=True,
        examples={
            "How long do refunds take?": {"query": "how long refunds take"},
            "What does the handbook say about parking?": {"query": "parking"},
        },
    )
    def search_docs(query: str) -> list[dict[str, Any]]:
        """Search the documents for the answer to a question. Returns the best passages, each with its source."""
        if hits := index.search(query):
            return hits
        raise ToolError("no_match", hint="Try other words, or list_docs to see what there is.")

    names = list(sections(sources))
    examples = {"Which section has the most pages?": {"section": ""}}
    if names:  # a real one, as the example must be a legal call
        examples[f"List what is under {names[0]}."] = {"section": names[0]}

    @tool(reads=True, examples=examples)
    def list_docs(section: str = "") -> dict[str, Any]:
        """List the pages of one section. With no section, list the sections and their page counts."""
        return listing(index.sources(), section)

    if len(names) <= MAX_ENUMERATED:
        list_docs.__annotations__["section"] = Literal[("", *names)]

    @tool(
        reads=True, ids=["source"], examples={"How many words are in travel/trains.md?": {"source": "travel/trains.md"}}
    )
    def page_facts(source: str) -> dict[str, Any]:
        """Get the title and word count of one page. Does not read it."""
        source, page = _page(index, source)
        return {"source": source, "title": page.title, "words": page.words}

    @tool(reads=True, ids=["source"], examples={"Read office/keys.md.": {"source": "office/keys.md"}})
    def read_page(source: str, part: int = 1) -> dict[str, Any]:
        """Read one page. A long page comes in parts."""
        source, page = _page(index, source)
        parts = cut(page.text, PART)
        if not 1 <= part <= len(parts):
            raise ToolError("part_not_found", hint=f"Give a part from 1 to {len(parts)}.")
        return {"source": source, "title": page.title, "part": part, "parts": len(parts), "text": parts[part - 1]}

    @tool(
        reads=True,
        ids=["source"],
        examples={"What is the total cost in trips/fares.csv?": {"source": "trips/fares.csv"}},
    )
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
    """`given` is only ever a key into the index, never a path, so it cannot lead out of the folder."""
    source = as_source(given)
    if page := index.page(source):
        return source, page
    sources = index.sources()
    if sources.get(source):
        raise ToolError("unreadable", hint=f"{source}: {sources[source]}.")
    raise ToolError("page_not_found", hint=suggest(source, sources) or "Use a source from search_docs or list_docs.")
