"""An orders desk over SQLite. The database is made on first use: delete orders.db to start again."""

import sqlite3
from contextlib import closing
from pathlib import Path

from clew import ToolError, tool

DATABASE = Path(__file__).with_name("orders.db")
ORDERS = "SELECT order_id, item, cents / 100.0 AS price, placed, status FROM orders"

if not DATABASE.exists():
    with closing(sqlite3.connect(DATABASE)) as new:
        new.executescript(DATABASE.with_suffix(".sql").read_text())


def _rows(sql: str, *values: str) -> list[dict]:
    # A connection for each call, as calls run in threads.
    with closing(sqlite3.connect(DATABASE)) as database, database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql, values)]


@tool(reads=True, ids=["email"], examples={"What has kim@example.com ordered?": {"email": "kim@example.com"}})
def find_orders(email: str) -> list[dict]:
    """List all of one customer's orders, newest first."""
    if orders := _rows(f"{ORDERS} WHERE email = ? ORDER BY placed DESC", email):
        return orders
    raise ToolError("customer_not_found", hint="Ask for the email address that the order was placed with.")


@tool(reads=True, ids=["order_id"], examples={"Where is ORD-2040?": {"order_id": "ORD-2040"}})
def get_order(order_id: str) -> dict:
    """Get one order."""
    if orders := _rows(f"{ORDERS} WHERE order_id = ?", order_id):
        return orders[0]
    raise ToolError("order_not_found", hint="Use find_orders to get an id.")


@tool(approve=True, confirm=lambda order_id: get_order(order_id)["status"] == "refunded", ids=["order_id"])
def refund_order(order_id: str, reason: str) -> dict:
    """Refund the whole price of one delivered order."""
    refund = "UPDATE orders SET status = 'refunded', refund_reason = ? WHERE order_id = ? AND status = 'delivered'"
    if _rows(f"{refund} RETURNING order_id", reason, order_id):
        return get_order(order_id)
    status = get_order(order_id)["status"]
    raise ToolError("not_refundable", hint=f"It is {status}, and only a delivered order can be refunded. Say so.")
