"""A community garden's read-only tools."""

from typing import Any, Literal

from clew import tool

GARDENERS = {
    "Marit Olvane": {"gardener_id": "G-4821", "plot": "Larkside"},
    "Tobin Ashgrel": {"gardener_id": "G-7305", "plot": "Millbank"},
    "Priya Dunmarrow": {"gardener_id": "G-2964", "plot": "Fernhollow"},
    "Osric Vantell": {"gardener_id": "G-5178", "plot": "Wrenfield"},
}
HARVESTS = {
    "G-4821": [("potatoes", 34), ("leeks", 9), ("beans", 13), ("carrots", 21)],
    "G-7305": [("onions", 18), ("pumpkins", 43), ("peas", 6), ("beets", 15)],
    "G-2964": [("tomatoes", 27), ("spinach", 8), ("cabbages", 19), ("turnips", 14)],
    "G-5178": [("parsnips", 16), ("radishes", 7), ("cucumbers", 29)],
}
WORKSHOPS = {
    "spring": [
        ("Sowing", 23, 12),
        ("Composting", 41, 5),
        ("Grafting", 11, 28),
        ("Mulching", 30, 9),
        ("Potting", 17, 21),
    ],
    "summer": [("Watering", 26, 7), ("Beekeeping", 45, 32), ("Weeding", 10, 6), ("Foraging", 38, 25)],
    "autumn": [("Pickling", 33, 18), ("Pruning", 52, 14), ("Drying", 13, 8), ("Brewing", 24, 35), ("Fencing", 36, 22)],
}


@tool(reads=True)
def find_gardener(name: str) -> dict[str, str]:
    """Find a gardener by name and return their id and plot."""
    for full_name, gardener in GARDENERS.items():
        if name.strip().lower() in (full_name.lower(), *full_name.lower().split()):
            return {"name": full_name, **gardener}
    return {"error": "no such gardener"}


@tool(reads=True)
def list_harvests(gardener_id: str) -> list[dict[str, Any]] | dict[str, str]:
    """List the crops a gardener harvested this year, with their weights."""
    if gardener_id not in HARVESTS:
        return {"error": "no such gardener id"}
    return [{"crop": crop, "kg": kg} for crop, kg in HARVESTS[gardener_id]]


@tool(reads=True)
def list_workshops(season: Literal["spring", "summer", "autumn"]) -> list[dict[str, Any]] | dict[str, str]:
    """List a season's workshops, with the number of attendees and the fee in dollars."""
    if season not in WORKSHOPS:
        return {"error": "no such season"}
    return [{"workshop": name, "attendees": attendees, "fee": fee} for name, attendees, fee in WORKSHOPS[season]]
