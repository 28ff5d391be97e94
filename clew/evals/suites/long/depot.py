"""A depot's read-only tools. The generator puts this file beside the data that it reads."""

import json
from pathlib import Path
from typing import Any

from clew import ToolError, tool


def _parcels() -> dict[str, dict[str, Any]]:
    return dict(json.loads(Path(__file__).with_name("parcels.json").read_bytes()))


@tool(reads=True)
def list_parcels() -> list[str]:
    """List the ids of the parcels in the depot."""
    return list(_parcels())


@tool(reads=True)
def get_parcel(parcel_id: str) -> dict[str, Any]:
    """Get one parcel's weight and destination."""
    if parcel := _parcels().get(parcel_id):
        return {"parcel_id": parcel_id, **parcel}
    raise ToolError("parcel_not_found", hint="Use list_parcels to get an id.")
