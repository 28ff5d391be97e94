"""Where ledgers and checkpoints are kept."""

from clew.errors import ConfigError
from clew.store.base import Store

__all__ = ["Store", "open_store"]


def open_store(place: str | None) -> Store:
    """The store that the setting `store` names."""
    if place and "://" in place:
        raise ConfigError(f"store: {place.partition(':')[0]} is not supported. Give the path of a SQLite file.")
    from clew.store.sqlite import SqliteStore

    return SqliteStore(place)
