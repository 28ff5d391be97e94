"""The prices and context windows of hosted models, from the genai-prices package."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple


class Tokens(NamedTuple):
    """The tokens of one request. Those read from the cache, and written to it, are a part of the input."""

    input: int
    output: int
    cached: int = 0
    written_to_cache: int = 0


@dataclass(frozen=True)
class Listing:
    """A model's published prices and context window. Each is None if it is unknown."""

    cost: Callable[[Tokens], float] | None = None
    """It gives a request's cost in US dollars. A long prompt may have higher prices for all its tokens."""
    window: int | None = None


FREE = Listing(lambda tokens: 0.0)


@functools.cache
def find_listing(model_id: str, *, provider: str | None = None, url: str = "") -> Listing:
    """Look up a model's listing, by its provider's id or by the URL of its service."""
    if not provider and not url.startswith("https://"):  # no hosted service, and the package is slow to import
        return Listing()
    from genai_prices import Usage, calc_price

    service: dict[str, Any] = {"provider_id": provider} if provider else {"provider_api_url": url}

    def priced(tokens: Tokens) -> Any:
        cache = {"cache_read_tokens": tokens.cached, "cache_write_tokens": tokens.written_to_cache}
        whole = max(tokens.input, sum(cache.values()))
        return calc_price(Usage(input_tokens=whole, output_tokens=tokens.output, **cache), model_id, **service)

    try:
        return Listing(lambda tokens: float(priced(tokens).total_price), priced(Tokens(1, 1)).model.context_window)
    except LookupError:
        return Listing()
