def discounted(cents: int, percent: int) -> int:
    """The price after a discount."""
    return cents * percent // 100
