"""A shop's read-only tools. The generator puts this file beside the data that it reads."""

import json
from pathlib import Path
from typing import Any

from clew import ToolError, tool

Row = dict[str, Any]


def _rows(table: str, **wanted: str) -> list[Row]:
    rows = json.loads(Path(__file__).with_name("shop.json").read_bytes())[table]
    return [row for row in rows if all(row[name].lower() == value.strip().lower() for name, value in wanted.items())]


@tool(reads=True, examples={"What is Kim Sato's email address?": {"name": "Kim Sato"}})
def find_customer(name: str) -> Row:
    """Get one customer's email address and city, by full name."""
    if found := _rows("customers", name=name):
        return found[0]
    raise ToolError("customer_not_found", hint="Give the first name and the surname, and nothing else.")


@tool(reads=True, ids=["email"], examples={"What has kim@example.com ordered?": {"email": "kim@example.com"}})
def find_orders(email: str) -> list[Row]:
    """List all of one customer's orders, newest first."""
    if found := _rows("orders", email=email):
        return [{name: row[name] for name in ("order_id", "item", "price", "placed", "status")} for row in found]
    raise ToolError("customer_not_found", hint="Use find_customer to get an email address.")


@tool(reads=True, ids=["order_id"], examples={"Where is ORD-2040?": {"order_id": "ORD-2040"}})
def get_order(order_id: str) -> Row:
    """Get one order, with the tracking code of its parcel."""
    if found := _rows("orders", order_id=order_id):
        return found[0]
    raise ToolError("order_not_found", hint="Use find_orders to get an id.")


@tool(reads=True, ids=["tracking_code"], examples={"Track TRK-55012.": {"tracking_code": "TRK-55012"}})
def get_parcel(tracking_code: str) -> Row:
    """Get a parcel's carrier and weight."""
    if found := _rows("parcels", tracking_code=tracking_code):
        return found[0]
    raise ToolError("parcel_not_found", hint="Use get_order to get a tracking code.")
