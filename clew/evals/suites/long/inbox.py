"""An inbox's read-only tools. The generator puts this file beside the data that it reads."""

import json
from pathlib import Path

from clew import ToolError, tool


def _letters() -> dict[str, str]:
    return dict(json.loads(Path(__file__).with_name("letters.json").read_bytes()))


@tool(reads=True)
def list_letters() -> list[str]:
    """List the ids of the letters in the inbox."""
    return list(_letters())


@tool(reads=True)
def read_letter(letter_id: str) -> str:
    """Get one letter's text."""
    if text := _letters().get(letter_id):
        return text
    raise ToolError("letter_not_found", hint="Use list_letters to get an id.")
