"""clew notes: list or delete the notes that runs have left."""

import json
from argparse import ArgumentParser
from urllib.parse import unquote

from clew.cli.options import Arguments
from clew.cli.terminal import printable
from clew.errors import RunError, ToolError
from clew.ledger.store.notes import NoteStore
from clew.tools.notes import Notes


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew notes`."""
    parser.add_argument("name", metavar="NAME", nargs="?", help="a value of memory.notes; unset, the names are listed")
    parser.add_argument("--delete", metavar="NOTE", nargs="+", default=[], help="the ids of notes to delete, or `all`")


def main(args: Arguments) -> None:
    """Delete any notes that are named, and list the rest."""
    store = args.open_store()
    notes = Notes(NoteStore(store), args.name or "")
    try:
        for id in notes.read() if args.name and args.delete == ["all"] else args.delete:
            notes.delete(id)
    except ToolError as error:
        raise RunError(f"{error}. `clew notes NAME` lists them.") from None
    counts = store.select("SELECT name, count(*) FROM notes GROUP BY name ORDER BY name")
    found = notes.read() if args.name else {unquote(name): count for name, count in counts}
    listing = "\n".join(f"{key}  {value}" for key, value in found.items()) or "There are no notes."
    print(json.dumps(found, indent=2) if args.json else printable(listing))
