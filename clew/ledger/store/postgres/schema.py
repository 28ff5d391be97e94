"""The schema `clew`. Each of its parts has a version, and is set up by whoever first needs it."""

from collections.abc import Sequence

from clew.errors import StoreError
from clew.ledger.store.base import LASTING
from clew.ledger.store.postgres.session import Session

STORE = (
    """CREATE TABLE runs (
        id text PRIMARY KEY, rowid bigint GENERATED ALWAYS AS IDENTITY, created double precision NOT NULL,
        status text NOT NULL DEFAULT 'running', task text NOT NULL DEFAULT '', topology text NOT NULL DEFAULT '',
        model text NOT NULL DEFAULT '', tokens bigint NOT NULL DEFAULT 0, cost double precision, process text);
    CREATE TABLE entries (run text NOT NULL, seq integer NOT NULL, body text NOT NULL, PRIMARY KEY (run, seq))""",
    "ALTER TABLE runs ADD COLUMN follows text REFERENCES runs (id); CREATE INDEX ON runs (follows)",
    ";".join(LASTING),
)
"""The steps from each format to the next. Add to them, and change none."""

_LOCK = int.from_bytes(b"clew")


def migrate(session: Session, part: str, steps: Sequence[str], afresh: str | None = None) -> None:
    """Apply, in one transaction, the steps that the database lacks. If several processes try, only one does it.

    Args:
        afresh: SQL to run in place of all the steps, in a database that has had none of them.
    """
    if _version(session, part, len(steps)) == len(steps):
        return
    with session.transaction(), session.guarded() as connection:
        session.run("SELECT pg_advisory_xact_lock(?, 0)", _LOCK)
        if (encoding := connection.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise StoreError(f"{session.place} has the encoding {encoding}. Use a database whose encoding is UTF8.")
        # To say IF NOT EXISTS takes the right to create schemas, even when an administrator has made this one.
        if not session.run("SELECT 1 FROM pg_namespace WHERE nspname = 'clew'"):
            session.run("CREATE SCHEMA clew")
        session.run("CREATE TABLE IF NOT EXISTS formats (part text PRIMARY KEY, version integer NOT NULL)")
        done = _version(session, part, len(steps))
        for step in [afresh] if afresh and not done else steps[done:]:
            connection.execute(step)
        upsert = "INSERT INTO formats VALUES (?, ?) ON CONFLICT (part) DO UPDATE SET version = excluded.version"
        session.run(upsert, part, len(steps))


def tables(session: Session) -> set[str]:
    """Return the names of the tables in the schema `clew`."""
    return {name for (name,) in session.run("SELECT tablename FROM pg_tables WHERE schemaname = 'clew'")}


def _version(session: Session, part: str, known: int) -> int:
    rows = session.run("SELECT version FROM formats WHERE part = ?", part) if "formats" in tables(session) else []
    found: int = rows[0][0] if rows else 0
    if found > known:
        raise StoreError(
            f"{session.place} has {part} format {found}, and this clew reads {known}. "
            "Upgrade clew and its dependencies to the versions that the other machines have."
        )
    return found
