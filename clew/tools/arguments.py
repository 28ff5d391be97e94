"""Repairing a call's name and arguments, where only one interpretation is possible."""

import json
import re
from collections.abc import Collection
from typing import Any

from clew.evidence import loose_json
from clew.tools.schemas import Schema, faults, variants

_NOTHING = ("null", "none", "undefined")
_SCHEMA_KEYS = {"value", "type", "title", "description"}
_INTEGER = re.compile(r"[+-]?(?:\d{1,30}|\d{1,3}(?:,\d{3}){2,9})(?:\.0{1,2})?")
_DECIMAL = re.compile(r"[+-]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:[eE][+-]?\d{1,2})?")


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _only_match(given: str, names: Collection[str]) -> str | None:
    if given in names:
        return given
    matches = [name for name in names if _folded(name) == _folded(given)]
    return matches[0] if len(matches) == 1 else None


def repair_name(given: str, names: Collection[str]) -> str | None:
    """Return the tool name that the model meant, despite a namespace, another case or a leaked special token."""
    bare = re.split(r"<[|｜]|[(\[{]", given.strip(), maxsplit=1)[0]
    bare = re.sub(r":\d+$", "", bare)
    return _only_match(given, names) or _only_match(bare, names) or _only_match(re.split(r"[.:/]", bare)[-1], names)


def read_arguments(given: Any) -> dict[str, Any] | None:
    """Parse a call's arguments into a dict, through up to two layers of JSON text. Return None if that fails."""
    for _ in range(3):
        if not isinstance(given, str):
            break
        text = re.sub(r"^```\w*|```$", "", given.strip().rstrip(",")).strip()
        if text in ("", "null"):
            return {}
        try:
            given = json.loads(text) if text.startswith('"') else loose_json.parse(text)
        except ValueError:
            return None
        if given is None:
            return None
    if isinstance(given, list) and len(given) == 1:
        given = given[0]
    return given if isinstance(given, dict) else {} if given in (None, []) else None


def repair_arguments(arguments: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Repair a model's arguments: unwrap them, correct names and types, and drop optional ones that mean "unset"."""
    fields = schema.get("properties") or {}
    for wrapper in ("properties", "arguments", "parameters", "args", "input", "kwargs"):
        if wrapper not in fields and isinstance(arguments.get(wrapper), dict) and not set(arguments) & set(fields):
            arguments = arguments[wrapper]
    mended = {}
    for given, value in arguments.items():
        name = _only_match(given, fields) or given
        name = given if name != given and name in arguments else name
        field = fields.get(name, {})
        if name in schema.get("required", []) or name not in fields or not _means_unset(value, field):
            mended[name] = repair_value(value, field)
    return mended


def fit_data(arguments: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Fit arguments that code copied from results to a schema. A value that is valid as it stands never changes."""
    fields, required = schema.get("properties") or {}, schema.get("required", [])
    kept = ((name, value, fields.get(name, {})) for name, value in arguments.items())
    return {
        name: repair_value(value, field)
        for name, value, field in kept
        if name in required or value not in (None, "") or not faults(value, field)
    }


def _means_unset(value: Any, schema: Any) -> bool:
    if value is None:  # unless null is a choice of its own, other than the default
        return bool(faults(None, schema)) or not isinstance(schema, dict) or schema.get("default") is None
    if not isinstance(value, str) or any(value in variant.get("enum", ()) for variant in variants(schema)):
        return False
    if faults(value, schema):
        return value.strip().lower() in ("", *_NOTHING)
    return value in ("null", "None") and not faults(None, schema)


def repair_value(value: Any, schema: Any) -> Any:
    """Convert an invalid value to fit its schema, if exactly one conversion fits. Otherwise return it unchanged."""
    if not isinstance(schema, dict) or not faults(value, schema):
        return value
    readings = [_read_as(value, variant) for variant in variants(schema)]
    valid = [reading for reading in readings if not faults(reading, schema)]
    return valid[0] if valid and all(reading == valid[0] for reading in valid) else value


def _read_as(value: Any, schema: Schema) -> Any:
    kind = schema.get("type")
    if isinstance(value, dict) and kind != "object" and "value" in value and set(value) <= _SCHEMA_KEYS:
        value = value["value"]
    if isinstance(value, list) and len(value) == 1 and kind not in ("array", None):
        value = value[0]
    text = value.strip() if isinstance(value, str) else ""
    if text and "enum" in schema:
        choices = {str(choice).lower(): choice for choice in schema["enum"]}
        return choices.get(text.lower(), value) if len(choices) == len(schema["enum"]) else value
    if kind in ("integer", "number") and _INTEGER.fullmatch(text):
        return int(text.replace(",", "").partition(".")[0])
    if kind == "number" and _DECIMAL.fullmatch(text):
        return float(text)
    if kind == "boolean" and not isinstance(value, dict | list):
        return {"true": True, "false": False, "1": True, "0": False}.get(str(value).strip().lower(), value)
    if kind == "string" and type(value) is int:
        return str(value)
    if kind == "null" and text.lower() in _NOTHING:
        return None
    if kind in ("array", "object") and text[:1] in ("[", "{"):
        value = loose_json.parse(text) or {"[]": [], "{}": {}}.get(text, value)
        if isinstance(value, str):
            return value
    if kind == "object" and isinstance(value, dict):
        return repair_arguments(value, schema)
    # "A, B" may be one item or two, so it is not guessed at.
    if kind == "array" and value is not None and not (isinstance(value, str) and ("," in value or not text)):
        return [repair_value(item, schema.get("items")) for item in (value if isinstance(value, list) else [value])]
    return value
