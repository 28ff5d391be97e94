"""Pictures, from a task or from a tool's result. A run keeps each once, and names it by its digest."""

import base64
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from clew.config.texts.prompts import PICTURE
from clew.errors import ConfigError
from clew.ledger.entries import Outcome, Picture
from clew.ledger.ledger import Ledger

Image = str | os.PathLike[str] | bytes
"""A file, a `data:` URL, or the picture's bytes."""

MAX_BYTES = 10_000_000
MAX_PICTURES = 20
"""The most pictures that one task or one result may have."""
_KINDS = ("image/png", "image/jpeg", "image/gif", "image/webp")


def given(images: Iterable[Image]) -> list[Picture]:
    """Read the pictures that go with a task. Raise ConfigError if there are too many, or one cannot be used."""
    images = [images] if isinstance(images, str | bytes | os.PathLike) else list(images)
    if len(images) > MAX_PICTURES:
        raise ConfigError(f"A task may have {MAX_PICTURES} pictures, and this one has {len(images)}.")
    found = []
    for number, image in enumerate(images, 1):
        is_file = not isinstance(image, bytes) and not str(image).startswith("data:")
        try:
            found.append(_picture(_bytes_of(image)))
        except (OSError, ValueError) as error:
            name, why = str(image) if is_file else f"Picture {number}", getattr(error, "strerror", error)
            raise ConfigError(f"{name} cannot be used as a picture: {why}.") from None
    return found


def new_to(ledger: Ledger, pictures: Iterable[Picture]) -> list[Picture]:
    """Return those of the pictures that the ledger does not hold yet, each once."""
    return list({each.digest: each for each in pictures if each.digest not in ledger.pictures}.values())


def taken_from(outcome: Outcome, ledger: Ledger) -> list[Picture]:
    """Replace each picture in a result with a placeholder, and return the pictures that the run does not have yet."""
    found: list[Picture] = []

    def without_pictures(data: Any, depth: int) -> Any:
        if isinstance(data, dict) and (encoded := _encoded(data)):
            try:
                found.append(_picture(base64.b64decode(encoded)))
            except ValueError as error:
                is_other_bytes = data.keys() == {"base64"} and len(encoded) < MAX_BYTES
                return data if is_other_bytes else {"not_shown": data.get("mime_type") or str(error)}
            return PICTURE
        if not isinstance(data, dict | list) or depth > 3 or len(data) > 2 * MAX_PICTURES:
            return data
        if isinstance(data, list):
            return [without_pictures(part, depth + 1) for part in data]
        return {key: without_pictures(part, depth + 1) for key, part in data.items()}

    outcome.value = without_pictures(outcome.value, 0)
    outcome.pictures = [each.digest for each in found[:MAX_PICTURES]]
    return new_to(ledger, found[:MAX_PICTURES])


def _encoded(data: dict[str, Any]) -> str | None:
    """Return the base64 text of a result's bytes, or of an image block of LangChain, MCP or OpenAI."""
    if data.get("type") == "image_url" and isinstance(link := data.get("image_url"), dict):
        return str(link.get("url")).partition(";base64,")[2]
    is_one = data.keys() == {"base64"} or data.get("type") == "image"
    encoded = data.get("base64") or data.get("data") if is_one else None
    return encoded if isinstance(encoded, str) else None


def _bytes_of(image: Image) -> bytes:
    if isinstance(image, bytes):
        return image
    if str(image).startswith("data:"):
        return base64.b64decode(str(image).partition(",")[2])
    with Path(image).expanduser().open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _picture(data: bytes) -> Picture:
    import filetype

    if (media_type := filetype.guess_mime(data[:300] or b" ")) not in _KINDS:
        raise ValueError("it is no PNG, JPEG, GIF or WebP")
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 10**6} MB")
    digest = hashlib.sha256(data).hexdigest()[:24]
    return Picture(digest=digest, media_type=media_type, base64=base64.b64encode(data).decode())
