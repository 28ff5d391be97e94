"""The desk's tools. Whose orders they reach comes from the run's context, which the model can neither see nor set."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from langgraph.prebuilt import ToolRuntime

from clew import ToolError, tool

DATABASE = Path(__file__).with_name("orders.db")
ORDERS = "SELECT order_id, item, cents / 100.0 AS price, placed, status FROM orders WHERE email = ?"

if not DATABASE.exists():
    with closing(sqlite3.connect(DATABASE)) as new:
        new.executescript((Path(__file__).parents[1] / "orders/orders.sql").read_text())


@dataclass(frozen=True)
class Customer:
    id: str
    email: str


def _rows(sql: str, *values: str) -> list[dict]:
    with closing(sqlite3.connect(DATABASE)) as database, database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql, values)]


def _status(order_id: str, runtime: ToolRuntime[Customer]) -> str | None:
    orders = _rows(f"{ORDERS} AND order_id = ?", runtime.context.email, order_id)
    return orders[0]["status"] if orders else None


@tool(reads=True)
def my_orders(runtime: ToolRuntime[Customer]) -> list[dict]:
    """List the customer's orders, newest first."""
    return _rows(f"{ORDERS} ORDER BY placed DESC", runtime.context.email)


@tool(approve=True, confirm=lambda order_id, runtime: _status(order_id, runtime) == "refunded", ids=["order_id"])
def refund_order(order_id: str, runtime: ToolRuntime[Customer]) -> str:
    """Refund the whole price of one delivered order."""
    refund = "UPDATE orders SET status = 'refunded' WHERE email = ? AND order_id = ? AND status = 'delivered'"
    if _rows(f"{refund} RETURNING order_id", runtime.context.email, order_id):
        return "refunded"
    if status := _status(order_id, runtime):
        raise ToolError("not_refundable", hint=f"It is {status}, and only a delivered order can be refunded.")
    raise ToolError("order_not_found", hint="Use my_orders to get an id.")
