"""Where ledgers and checkpoints are kept."""

import re
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeGuard

from clew.errors import ConfigError, install_hint
from clew.ledger.store.base import Store

if TYPE_CHECKING:
    from clew.ledger.store.postgres.store import PostgresStore

__all__ = ["Store", "is_postgres", "open_postgres", "open_store"]

_KEYWORDS = re.compile(r"\b(?:host|hostaddr|dbname|user)=\S+\s+\w+=")


def open_store(place: str | None) -> Store:
    """Open the SQLite or PostgreSQL store that the setting `store` names."""
    if is_postgres(place):
        return open_postgres(place)
    if place and "://" in place:
        kind = place.partition(":")[0]
        raise ConfigError(f"store: {kind} is not supported. Give the path of a SQLite file, or a postgresql:// URL.")
    if place and _KEYWORDS.search(place):  # it would become a file, with the password in its name
        raise ConfigError("store: write a PostgreSQL database as postgresql://USER:PASSWORD@HOST:PORT/DATABASE.")
    from clew.ledger.store.sqlite import SqliteStore

    return SqliteStore(place)


def is_postgres(place: str | None) -> TypeGuard[str]:
    """Whether the setting `store` is a PostgreSQL URL."""
    return place is not None and place.startswith(("postgresql://", "postgres://"))


def open_postgres(place: str | None) -> "PostgresStore":
    """Open a store that must be PostgreSQL, as the queue's must. Raise ConfigError for any other."""
    if not is_postgres(place):
        raise ConfigError("The queue needs PostgreSQL. Set store, --store or CLEW_STORE to a postgresql:// URL.")
    if not all(map(find_spec, ("psycopg", "procrastinate"))):
        raise ConfigError(f"A PostgreSQL store needs an extra. {install_hint('postgres')}")
    from clew.ledger.store.postgres.store import PostgresStore

    return PostgresStore(place)
