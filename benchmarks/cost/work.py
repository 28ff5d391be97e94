"""The work that every harness is given: read one page a step, each about 2 KB, and then answer."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["prose", "records"]
Order = dict[str, Any]

TASK = "Read the order book page by page, and tell me what the first order on its last page came to."
WARM_UP = "Warm up: read the first page of the order book."

_PAGE = 2000
_ORDERS_A_PAGE = 14
_CUSTOMERS = [
    f"{a} {b}" for a in ("Ada", "Ben", "Chen", "Dara", "Eli", "Femi") for b in ("Diaz", "Ito", "Novak", "Okoye", "Roy")
]
_REGIONS = ["north", "south", "east", "west"]
_STATUSES = ["open", "packed", "shipped", "returned"]
_REMARKS = [
    "The customer asked for the parcel to be left with a neighbour if nobody is at home.",
    "Part of the delivery was held at the depot, because the address on the label could not be read.",
    "Support called back the same afternoon, and agreed to send the invoice again by post.",
    "Nothing else is outstanding on the account, and the usual terms of payment apply.",
    "The warehouse noted that the packaging had changed since the previous purchase.",
]


def orders(page: int) -> list[Order]:
    dice = random.Random(page)
    return [
        {
            "id": f"ORD-{10_000 + page * _ORDERS_A_PAGE + line}",
            "customer": dice.choice(_CUSTOMERS),
            "region": dice.choice(_REGIONS),
            "status": dice.choice(_STATUSES),
            "placed": f"2025-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}",
            "items": dice.randint(1, 40),
            "amount": dice.randint(500, 90_000) / 100,
        }
        for line in range(_ORDERS_A_PAGE)
    ]


def prose(page: int) -> str:
    dice = random.Random(page)
    told = "Order {id} came to {amount} dollars. {customer} placed it on {placed}, and it is now {status}."
    return " ".join(f"{told.format(**order)} {dice.choice(_REMARKS)}" for order in orders(page))[:_PAGE]


RESULTS: dict[Kind, Callable[[int], str | list[Order]]] = {"prose": prose, "records": orders}


def answer(page: int) -> str:
    """It states an id and a figure, so that clew's checks have work to do."""
    return "Order {id} came to {amount} dollars.".format(**orders(page)[0])


@dataclass(frozen=True)
class Job:
    kind: Kind
    steps: int
    """Calls of the model. Each but the last asks for a page."""
