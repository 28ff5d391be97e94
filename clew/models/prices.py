"""The prices and context windows of hosted models, from the genai-prices package."""

import functools
from dataclasses import dataclass
from typing import Any

from clew.config.settings import Prices


@dataclass(frozen=True)
class Listing:
    """A model's published prices and context window. Each is None if it is unknown."""

    prices: Prices | None = None
    window: int | None = None


FREE = Listing(Prices(input=0, output=0))


@functools.cache
def find_listing(model_id: str, *, provider: str | None = None, url: str = "") -> Listing:
    """Look up a model's listing, by its provider's id or by the URL of its service."""
    if not provider and not url.startswith("https://"):  # no hosted service, and the package is slow to import
        return Listing()
    from genai_prices import Usage, calc_price

    service: dict[str, Any] = {"provider_id": provider} if provider else {"provider_api_url": url}

    def per_million(**tokens: int) -> tuple[float, int | None]:
        found = calc_price(Usage(**tokens), model_id, **service)
        return float(found.total_price * 1000), found.model.context_window

    try:
        price, window = per_million(input_tokens=1000)
    except LookupError:
        return Listing()
    prices = Prices(
        input=price,
        cached_input=per_million(input_tokens=1000, cache_read_tokens=1000)[0],
        cache_write=per_million(input_tokens=1000, cache_write_tokens=1000)[0],
        output=per_million(output_tokens=1000)[0],
    )
    return Listing(prices, window)
