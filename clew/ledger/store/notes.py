"""The table `notes` as a LangGraph store, so that a parent graph's own store can take its place."""

import json
import time
from collections.abc import Iterable
from datetime import UTC, datetime

from langgraph.store.base import BaseStore, Op, PutOp, Result, SearchItem, SearchOp

from clew.ledger.store.base import Store


class NoteStore(BaseStore):
    """A store that can put, delete and list. The last part of a namespace is the name that the notes are kept under."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._search(op) if isinstance(op, SearchOp) else self._put(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return self.batch(ops)

    def _search(self, op: SearchOp) -> Result:
        query = "SELECT id, body, created FROM notes WHERE name = ? ORDER BY created LIMIT ?"
        rows = self._store.select(query, op.namespace_prefix[-1], op.limit)
        timed = ((id, json.loads(body), datetime.fromtimestamp(created, UTC)) for id, body, created in rows)
        return [SearchItem(op.namespace_prefix, id, value, created, created) for id, value, created in timed]

    def _put(self, op: Op) -> Result:
        assert isinstance(op, PutOp)
        if op.value is None:
            self._store.execute("DELETE FROM notes WHERE name = ? AND id = ?", op.namespace[-1], op.key)
        else:
            values = op.namespace[-1], op.key, json.dumps(op.value), time.time()
            self._store.execute("INSERT INTO notes VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", *values)
        return None
