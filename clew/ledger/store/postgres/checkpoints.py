"""LangGraph's checkpoints, each on the connection of its run's owner."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.base import BasePostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from clew.ledger.store.postgres.schema import migrate
from clew.ledger.store.postgres.session import Session

# Not "less than": ids follow the clock, and the last owner's may have been ahead.
_EARLIER = "thread_id = %(thread_id)s AND checkpoint_ns = %(checkpoint_ns)s AND checkpoint_id <> %(checkpoint_id)s"


class Checkpoints(BasePostgresSaver):
    """LangGraph's blocking PostgreSQL saver behind async methods, so that it can share the ledger's connection."""

    def __init__(self, shared: Session, session_of: Callable[[str], Session]) -> None:
        # With no modules allowed, a tampered checkpoint cannot name a class to import.
        super().__init__(serde=JsonPlusSerializer(allowed_msgpack_modules=None))
        self._shared, self._session_of = shared, session_of
        # The saver's own set-up runs outside a transaction, and fails when two processes start at once.
        migrate(shared, "checkpoint", [step.replace(" CONCURRENTLY", "") for step in self.MIGRATIONS])

    def _session(self, config: RunnableConfig | None) -> Session:
        return self._session_of(config["configurable"]["thread_id"]) if config else self._shared

    @contextmanager
    def _saver(self, config: RunnableConfig | None) -> Iterator[PostgresSaver]:
        with self._session(config).guarded() as connection:
            yield PostgresSaver(connection, serde=self.serde)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        try:
            with self._saver(config) as saver:
                return saver.get_tuple(config)
        except (ValueError, LookupError, NotImplementedError):  # it is damaged, and the ledger says where to go on
            return None

    async def aput(self, config: RunnableConfig, *args: Any, **kwargs: Any) -> RunnableConfig:
        with self._saver(config) as saver, self._session(config).guarded() as connection, connection.pipeline():
            latest = saver.put(config, *args, **kwargs)
            for table in ("checkpoints", "checkpoint_writes"):  # a resume reads no other
                connection.execute(f"DELETE FROM {table} WHERE {_EARLIER}", latest["configurable"])
        return latest

    async def aput_writes(self, config: RunnableConfig, *args: Any, **kwargs: Any) -> None:
        with self._saver(config) as saver:
            saver.put_writes(config, *args, **kwargs)
