"""Guided calling's questions and gaps. The examples are about a harbour, so that they resemble no one's task."""

from collections.abc import Iterable

OPERATION = "Name the operation that the request needs."
OPERATIONS = (
    ("What is the average rainfall?", "average"),
    ("Which mast is the tallest?", "maximum"),
    ("Which channel is the narrowest?", "minimum"),
    ("What do the crates weigh altogether?", "sum"),
    ("How many ships are in port?", "count"),
    ("What colour is the north buoy?", "lookup"),
    ("Count the gulls.", "count"),
    ("the number of red kites", "count"),
    ("the combined weight of the ropes", "sum"),
    ("the total catch", "sum"),
    ("the sum of the tolls", "sum"),
    ("How much was paid in all?", "sum"),
    ("How much does the anchor cost?", "lookup"),
    ("the mean depth", "average"),
    ("Which boat has the most sails?", "maximum"),
    ("the largest net", "maximum"),
    ("the longest pier", "maximum"),
    ("the highest wave", "maximum"),
    ("the latest sailing", "maximum"),
    ("Which ferry costs the least?", "minimum"),
    ("Who has the fewest oars?", "minimum"),
    ("the smallest dinghy", "minimum"),
    ("the shortest crossing", "minimum"),
    ("the lowest tide", "minimum"),
    ("the cheapest berth", "minimum"),
    ("the earliest storm", "minimum"),
    ("How many more sails than masts are there?", "difference"),
)
"""The first six are always shown, and then the one that is most like the request."""


def tool(tools: Iterable[tuple[str, str]]) -> str:
    lines = (f"{name}: {' '.join(description.split())}" for name, description in tools)
    return "\n".join(("Tools:", *lines, "Name the tool that the request needs."))


VALUE = "Copy the value from the request."


def value(request: str, parameter: str) -> str:
    return f"{request}\n{parameter.replace('_', ' ')}?"


VALUES = (
    (value("How long is the ship Marigold, in Dover?", "ship"), "Marigold"),
    (value("Tell Jo when the ferry leaves Calais.", "port"), "Calais"),
)

COLUMN = "Name the column that the request is about."


def column(request: str, columns: Iterable[str]) -> str:
    return f"Columns: {', '.join(columns)}\n{request}"


COLUMNS = (
    (column("Which ship is the heaviest?", ["crew", "tonnage", "masts"]), "tonnage"),
    (column("What do the crossings cost in all?", ["fare", "minutes"]), "fare"),
)

PASSAGE = "Copy the sentence that answers the question."


def passage(question: str, sentences: Iterable[str]) -> str:
    return "\n".join((*sentences, f"Question: {question}"))


PASSAGES = (
    (
        passage("When is the gate locked?", ["The gate is painted green.", "The gate is locked at dusk."]),
        "The gate is locked at dusk.",
    ),
)
