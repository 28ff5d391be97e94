"""One connection to PostgreSQL. It never waits for ever, and whatever goes wrong with it is a StoreError."""

import logging
import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict

from clew.config.secrets import without_password
from clew.errors import ConfigError, Disconnected, StoreError
from clew.ledger.store.base import Statement

T = TypeVar("T")

_SILENCE_SECONDS = "15"
_SETTINGS = {
    "search_path": "clew",
    "default_transaction_isolation": "read committed",
    # A run's connection holds its lock, and is idle while the model thinks.
    "idle_session_timeout": "0",
    # A frozen process must not keep rows locked, nor a machine that lost power its runs.
    "idle_in_transaction_session_timeout": "10s",
    "tcp_keepalives_idle": "30",
    "tcp_keepalives_interval": "10",
    "tcp_keepalives_count": "3",
}

# It warns of each failed rollback on a lost connection, which the error already reports.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


class _Connection(psycopg.Connection[tuple[Any, ...]]):
    """A connection that gives up on a silent server. libpq itself has a time limit only for connecting."""

    silence = float(_SILENCE_SECONDS)

    def wait(self, gen: PQGen[T], interval: float = 0.1, timeout: float | None = None) -> T:
        try:
            return super().wait(self._impatient(gen, interval), interval)
        except TimeoutError:
            self.pgconn.finish()
            raise psycopg.OperationalError(f"the server said nothing for {self.silence:g} seconds") from None

    def _impatient(self, exchange: PQGen[T], interval: float) -> PQGen[T]:
        silent = 0.0  # counted and not clocked, so that a pause of this process is not held against the server
        try:
            wanted = next(exchange)
            while silent < self.silence:
                ready = yield wanted
                silent = 0 if ready else silent + interval
                wanted = exchange.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result
        raise TimeoutError


class Session:
    """A connection that is opened on first use, and that threads can share.

    Args:
        of_run: The session holds a run's lock. It never reconnects, so that an evicted owner can record nothing.
    """

    def __init__(self, url: str, of_run: bool = False) -> None:
        self._parameters, self.place, self._of_run = _parameters(url), without_password(url), of_run
        self._lock, self._depth = threading.RLock(), 0
        self._connection: _Connection | None = None

    @contextmanager
    def guarded(self) -> Iterator[psycopg.Connection[Any]]:
        """Lock the connection, and turn any error on it into a StoreError that names the store."""
        with self._lock:
            self._depth += 1
            try:
                if self._connection is None or not (self._of_run or self._depth > 1 or _answers(self._connection)):
                    self._connection = self._connect()
                yield self._connection
            except psycopg.Error as error:
                why = str(error).strip().partition("\n")[0].rstrip(".")
                kind = Disconnected if not self._connection or self._connection.closed else StoreError
                raise kind(f"The store {self.place} cannot be used: {why}.") from None
            finally:
                self._depth -= 1

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run the statements of a `with` block in one transaction."""
        with self.guarded() as connection, connection.transaction():
            yield

    def run(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        """Run one statement, and return its rows if it has any."""
        with self.guarded() as connection:
            cursor = _execute(connection, query, values)
            return cursor.fetchall() if cursor.description else []

    def write(self, statements: Sequence[Statement], flush: bool) -> None:
        """Run statements in one transaction. With `flush`, wait until they are on disk."""
        with self.guarded() as connection, connection.pipeline():  # one transaction, and one round trip
            if flush:
                connection.execute("SELECT set_config('synchronous_commit', NULL, true)")
            for query, *values in statements:
                _execute(connection, query, values)

    def close(self) -> None:
        """Close the connection, which frees its locks."""
        with self._lock:
            if self._connection:
                self._connection.close()

    def _connect(self) -> _Connection:
        self.close()
        connection = _Connection.connect(autocommit=True, **self._parameters)
        weakref.finalize(self, connection.close).atexit = False
        connection.silence = max(0, float(self._parameters["connect_timeout"])) or float("inf")
        if not self._of_run and _is_pooled_by_transaction(connection, self._parameters):
            connection.close()
            raise ConfigError(
                f"The store {self.place} is behind a pooler in transaction mode, such as PgBouncer, where a run's "
                "lock would not hold. Connect to PostgreSQL itself, or set pool_mode = session."
            )
        settings = _SETTINGS | ({"synchronous_commit": "off"} if self._of_run else {})
        connection.execute(";".join(f"SET {name} = '{value}'" for name, value in settings.items()))
        return connection


def _is_pooled_by_transaction(connection: _Connection, parameters: dict[str, Any]) -> bool:
    """Whether a client has no server process to itself: two clients meet in one, or one moves between two."""

    def process_of(client: psycopg.Connection[Any]) -> int:
        return int(client.execute("SELECT pg_backend_pid()", prepare=False).fetchall()[0][0])

    if (first := process_of(connection)) == connection.info.backend_pid:  # a pooler makes that number up
        return False
    with _Connection.connect(autocommit=True, **parameters) as other, other.transaction():
        return process_of(other) == first or process_of(connection) != first


def _answers(connection: _Connection) -> bool:
    with suppress(psycopg.OperationalError):
        connection.execute("")
    return not connection.closed


def _execute(connection: psycopg.Connection[Any], query: str, values: Sequence[object]) -> psycopg.Cursor[Any]:
    # PostgreSQL's text cannot hold a NUL. An entry loses none, since its JSON escapes them.
    values = [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in values]
    return connection.execute(query.replace("?", "%s"), values)


def _parameters(url: str) -> dict[str, Any]:
    """Parse a URL, with an error of our own: for a bad one, libpq quotes the password or takes a part for the host."""
    try:
        given = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        given = None
    if given is None or any("@" in str(given.get(part)) for part in ("host", "port", "dbname")):
        raise ConfigError(
            "store must be written postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with only libpq's parameters "
            "after a ?. In the password, write % as %25, @ as %40, / as %2F and a space as %20."
        )
    defaults = {"connect_timeout": os.getenv("PGCONNECT_TIMEOUT") or _SILENCE_SECONDS, "application_name": "clew"}
    return {**defaults, **given, "client_encoding": "utf8"}
