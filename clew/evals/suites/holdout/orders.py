"""Writes a shop's data beside its tools, and works out the keys of `orders.toml`."""

import json
from datetime import date, timedelta
from pathlib import Path
from random import Random
from typing import Any

Row = dict[str, Any]

NAMES = ["Ana Ribeiro", "Ben Okafor", "Chloe Martin", "Dev Patel", "Elif Kaya", "Farid Haddad", "Greta Lund"]
CITIES = ["Porto", "Leeds", "Lyon", "Graz", "Izmir", "Ghent", "Malmo"]
ITEMS = ["kettle", "teapot", "toaster", "blender", "skillet", "colander", "grater", "whisk", "ladle", "apron", "wok"]
STATUSES = ["shipped", "delivered", "refunded"]
CARRIERS = ["Swiftpost", "Nordcargo", "Bluevan", "Parcelway"]


def generate(folder: Path, random: Random) -> dict[str, Any]:
    """Write the shop's data and its tools, and return the values for the tasks' placeholders."""
    customers = [
        {"name": name, "email": f"{name[0]}{name.split()[1]}{random.randint(10, 99)}@example.com".lower(), "city": city}
        for name, city in zip(NAMES, random.sample(CITIES, len(CITIES)), strict=True)
    ]
    orders = _orders(customers, random)
    parcels = [
        {"tracking_code": order["tracking_code"], "carrier": random.choice(CARRIERS), "weight_grams": grams}
        for order, grams in zip(orders, random.sample(range(300, 4000), len(orders)), strict=True)
    ]
    (folder / "shop.json").write_text(json.dumps({"customers": customers, "orders": orders, "parcels": parcels}))
    (folder / "desk.py").write_bytes(Path(__file__).with_name("desk.py").read_bytes())

    customer, rival = random.sample(customers, 2)
    own, rivals = ([order for order in orders if order["email"] == each["email"]] for each in (customer, rival))
    one, two, three = random.sample(orders, 3)
    dearest = max(own, key=lambda order: order["price"])
    busier = customer if len(own) > len(rivals) else rival
    return {
        "ids": [order["order_id"] for order in orders],
        "ids_and_items": [order["order_id"] for order in orders] + ITEMS,
        "statuses": STATUSES,
        "carriers": CARRIERS,
        "people": [name for each in customers for name in _names(each)],
        "name": customer["name"],
        "email": customer["email"],
        "rival_email": rival["email"],
        "busier": _names(busier),
        "one": one["order_id"],
        "two": two["order_id"],
        "three": three["order_id"],
        "one_price": one["price"],
        "two_status": two["status"],
        "three_carrier": parcels[orders.index(three)]["carrier"],
        "three_prices": round(one["price"] + two["price"] + three["price"], 2),
        "spent": round(sum(order["price"] for order in own), 2),
        "delivered": sum(order["status"] == "delivered" for order in own),
        "dearest": [dearest["item"], dearest["order_id"]],
        "unknown_order": f"ORD-{random.randint(8000, 9999)}",
    }


def _orders(customers: list[Row], random: Random) -> list[Row]:
    """No two customers have as many orders, and no two orders share a price or a day."""
    cents = iter(random.sample(range(450, 14000), 100))
    days = iter(random.sample(range(365), 100))
    numbers = iter(random.sample(range(3000, 8000), 100))
    codes = iter(random.sample(range(60000, 99999), 100))
    orders: list[Row] = []
    for customer, count in zip(customers, random.sample(range(5, 12), len(customers)), strict=True):
        # More are delivered than have any other status, so that a count of the wrong group is wrong.
        delivered = random.randint(count // 2 + 1, count - 2)
        statuses = ["delivered"] * delivered + [("shipped", "refunded")[n % 2] for n in range(count - delivered)]
        orders += (
            {
                "order_id": f"ORD-{next(numbers)}",
                "email": customer["email"],
                "item": item,
                "price": next(cents) / 100,
                "placed": str(date(2025, 1, 1) + timedelta(next(days))),
                "status": status,
                "tracking_code": f"TRK-{next(codes)}",
            }
            for item, status in zip(random.sample(ITEMS, count), statuses, strict=True)
        )
    return sorted(orders, key=lambda order: order["placed"], reverse=True)


def _names(customer: Row) -> list[str]:
    return [customer["email"], customer["email"].partition("@")[0], customer["name"], customer["name"].split()[0]]
