"""Notes, which a model leaves for later runs of the same name. They are its own words, and so are no evidence."""

import hashlib
from dataclasses import dataclass, replace
from urllib.parse import quote

from langgraph.store.base import BaseStore

from clew.errors import ToolError
from clew.evidence.words import words
from clew.tools.adapt import as_tool
from clew.tools.options import Options, tool
from clew.tools.scope import Detailed, current_scope

MOST_NOTES, LONGEST_NOTE = 10_000, 2000


@dataclass(frozen=True)
class Notes:
    """The notes that a store holds under one name."""

    store: BaseStore
    name: str

    @property
    def _namespace(self) -> tuple[str, ...]:
        return "clew", "notes", quote(self.name).replace(".", "%2E")  # LangGraph allows no dot in one

    def read(self, about: str = "") -> dict[str, str]:
        """Return the notes by their ids: those that share most words with a text first, and then the newest."""
        found = self.store.search(self._namespace, limit=2 * MOST_NOTES)
        # Some stores match the last part of a namespace as a prefix.
        own = (each for each in found if each.namespace == self._namespace)
        ranked = sorted(own, key=lambda each: (len(words(each.value["text"]) & words(about)), each.created_at))
        return {each.key: each.value["text"] for each in reversed(ranked)}

    def add(self, text: str) -> str:
        """Keep a note, and return its id. That follows from its text, so no note is kept twice."""
        if len(text) > LONGEST_NOTE or len(self.read()) >= MOST_NOTES:
            limit = f"there may be {MOST_NOTES:,} notes, of {LONGEST_NOTE:,} characters each"
            raise ToolError(limit, "Shorten it, or forget some.")
        self.store.put(self._namespace, id := f"n{hashlib.sha256(text.encode()).hexdigest()[:8]}", {"text": text})
        return id

    def delete(self, id: str) -> None:
        """Delete a note. Raise ToolError if there is none with this id."""
        if id not in self.read():
            raise ToolError(f"note not found: {id}")
        self.store.delete(self._namespace, id)


def remember(text: str) -> Detailed:
    """Leave a short note for later runs."""
    return Detailed(f"Noted as {current_scope.get().notes.add(text)}.", evidence=False)


def forget(id: str) -> Detailed:
    """Delete a note that no longer holds."""
    current_scope.get().notes.delete(id)
    return Detailed("Forgotten.", evidence=False)


@tool(reads=True)
def search_notes(query: str) -> Detailed:
    """Find the notes that share most words with a query."""
    return Detailed(
        "\n".join(f"{id}: {text}" for id, text in [*current_scope.get().notes.read(query).items()][:10]), evidence=False
    )


_WRITE = Options(writes=True, repeatable=True)
NOTE_TOOLS = [replace(as_tool(each), options=_WRITE) for each in (remember, forget)] + [as_tool(search_notes)]
