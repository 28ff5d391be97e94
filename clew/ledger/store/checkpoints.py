"""LangGraph's checkpoints, in the store's own file and on its connection."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from sqlite3 import Connection, Cursor
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

# A resume reads only the latest checkpoint, and forks start from the ledger.
_KEEP_ONLY_THE_LATEST = """
CREATE TEMP TRIGGER IF NOT EXISTS keep_only_the_latest AFTER INSERT ON checkpoints BEGIN
    DELETE FROM checkpoints
    WHERE thread_id = new.thread_id AND checkpoint_ns = new.checkpoint_ns AND checkpoint_id < new.checkpoint_id;
    DELETE FROM writes
    WHERE thread_id = new.thread_id AND checkpoint_ns = new.checkpoint_ns AND checkpoint_id < new.checkpoint_id;
END"""


class Checkpoints(SqliteSaver):
    """LangGraph's blocking SQLite saver, with async methods that call it directly.

    A checkpoint is a few hundred bytes, so writing it takes less time than handing it to a thread,
    and one connection then serves every event loop.
    """

    def __init__(self, connection: Connection, guarded: Callable[[], AbstractContextManager[None]]) -> None:
        # With no modules allowed, a tampered checkpoint cannot name a class to import.
        super().__init__(connection, serde=JsonPlusSerializer(allowed_msgpack_modules=None))
        self._guarded = guarded

    def setup(self) -> None:
        if not self.is_setup:
            super().setup()
            self.conn.execute(_KEEP_ONLY_THE_LATEST)

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[Cursor]:
        with self._guarded(), super().cursor(transaction) as cursor:
            yield cursor

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        try:
            return self.get_tuple(config)
        except (ValueError, NotImplementedError):  # it is damaged, and the ledger alone says where to go on
            return None

    async def aput(self, *args: Any, **kwargs: Any) -> RunnableConfig:
        return self.put(*args, **kwargs)

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        self.put_writes(*args, **kwargs)
