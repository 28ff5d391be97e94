"""A small cinema's read-only tools."""

from typing import Any, Literal

from clew import tool

FILMS: list[dict[str, Any]] = [
    {"film_id": "F-6152", "title": "Paper Harbour", "director": "Ilse Varnock", "minutes": 104},
    {"film_id": "F-3897", "title": "Copper Winter", "director": "Dario Quellan", "minutes": 131},
    {"film_id": "F-9240", "title": "Velvet Orchard", "director": "Nuala Brisket", "minutes": 88},
    {"film_id": "F-1736", "title": "Salt Lantern", "director": "Kenji Morvath", "minutes": 147},
]
SCREENINGS = {
    "F-6152": [("Monday", 37), ("Wednesday", 54), ("Friday", 92), ("Saturday", 118)],
    "F-3897": [("Tuesday", 46), ("Thursday", 63), ("Sunday", 85)],
    "F-9240": [("Monday", 29), ("Thursday", 71), ("Friday", 58), ("Sunday", 96)],
    "F-1736": [("Tuesday", 33), ("Wednesday", 67), ("Saturday", 109)],
}
STAFF = {
    "usher": [("Anouk", 14), ("Bram", 22), ("Cleo", 9), ("Devan", 31)],
    "cashier": [("Edda", 26), ("Farid", 17), ("Greta", 38), ("Hollis", 12)],
    "cleaner": [("Imre", 19), ("Juno", 8), ("Kasia", 28)],
}


@tool(reads=True)
def find_film(title: str) -> dict[str, Any]:
    """Find a film by title and return its id, director and running time."""
    for film in FILMS:
        if film["title"].lower() == title.strip().lower():
            return dict(film)
    return {"error": "no such film"}


@tool(reads=True)
def list_screenings(film_id: str) -> list[dict[str, Any]] | dict[str, str]:
    """List a film's screenings this week, with the tickets sold for each."""
    if film_id not in SCREENINGS:
        return {"error": "no such film id"}
    return [{"day": day, "tickets_sold": sold} for day, sold in SCREENINGS[film_id]]


@tool(reads=True)
def list_staff(role: Literal["usher", "cashier", "cleaner"]) -> list[dict[str, Any]] | dict[str, str]:
    """List the staff in a role, with the hours each works this week."""
    if role not in STAFF:
        return {"error": "no such role"}
    return [{"name": name, "hours": hours} for name, hours in STAFF[role]]
