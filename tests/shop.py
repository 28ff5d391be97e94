"""A small world that many tests share."""

from clew import ToolError, tool
from clew.testing import call

STOCK = {"A-100": 1240, "B-200": 375, "C-300": 86}
TASK = "How many units of A-100, B-200 and C-300 are in stock altogether?"
RIGHT = "There are 1,701 units altogether."
WRONG = "There are 1,650 units altogether."
LOOK_UP_ALL = [call("get_stock", sku=sku) for sku in STOCK]


class Shop:
    """Real tools that keep a log of what ran."""

    def __init__(self):
        self.ran = []

        @tool(reads=True)
        def get_stock(sku: str) -> dict:
            """Units in stock for one SKU."""
            self.ran.append(sku)
            if sku not in STOCK:
                raise ToolError("sku_not_found", hint="SKUs are in upper case.")
            return {"sku": sku, "units": STOCK[sku]}

        @tool(reads=True)
        def read_page(page: int) -> str:
            """One page of the manual."""
            self.ran.append(page)
            return f"Page {page} begins. " + "The clause holds for every order of the season. " * 25

        @tool(writes=True)
        def reorder(sku: str) -> str:
            """Order more of one SKU."""
            self.ran.append(f"reorder {sku}")
            if sku not in STOCK:
                raise ToolError("sku_not_found")
            return "ordered"

        @tool(writes=True, approve=True)
        def discard(sku: str) -> str:
            """Throw away the stock of one SKU."""
            self.ran.append(f"discard {sku}")
            return "discarded"

        self.tools = [get_stock, read_page, reorder, discard]


def page_turner(pages):
    return [*(call("read_page", page=page) for page in range(pages)), "It is all in order."]
