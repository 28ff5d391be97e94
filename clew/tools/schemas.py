"""Simplifying JSON Schemas for prompts and servers, and validating values against them."""

from typing import Any

import jsonschema

from clew.plain import shorten, to_json

Schema = dict[str, Any]
Validator = jsonschema.Draft202012Validator

_NAMED = ("properties", "patternProperties", "$defs", "definitions")
_LITERAL = ("default", "enum", "const", "examples")
_BRANCHES = ("anyOf", "oneOf", "allOf")
_MAX_NESTING = 12


def simplify(schema: Schema) -> Schema:
    """Return an object schema with no titles, and no references, which small models and some servers cannot follow."""
    return {"type": "object", "properties": {}} | inline(schema)


def inline(schema: Schema) -> Schema:
    """Return the schema with each `$ref` replaced by its target, and without titles and definitions."""

    def visit(node: Any, inside: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [visit(part, inside) for part in node]
        if not isinstance(node, dict):
            return node
        if isinstance(reference := node.get("$ref"), str):
            rest = {key: value for key, value in node.items() if key != "$ref"}
            if reference in inside or len(inside) > _MAX_NESTING:  # a recursive type stays open from here
                return visit(rest, inside)
            return visit(_resolve(schema, reference) | rest, (*inside, reference))
        kept = {}
        for key, value in node.items():
            if key in _NAMED and isinstance(value, dict):
                value = {name: visit(part, inside) for name, part in value.items()}
            elif key not in _LITERAL:
                value = visit(value, inside)
            if key not in ("title", "$defs", "definitions", "$schema", "discriminator"):
                kept[key] = value
        return kept

    simplified: Schema = visit(schema, ())
    return simplified


def _resolve(root: Schema, reference: str) -> Schema:
    """Return the target of a local reference. An external one is never fetched, and allows any value."""
    node: Any = root if reference.startswith("#") else {}
    for key in reference.split("/")[1:]:
        node = node.get(key, {}) if isinstance(node, dict) else {}
    return node if isinstance(node, dict) else {}


def portable(schema: Schema) -> Schema:
    """Rewrite a tool's parameters so that every service accepts them. Calls are validated by the stricter original."""
    root = _portable(schema)
    branches = [branch for key in _BRANCHES for branch in root.get(key, ())]
    fields = {name: field for part in (*branches, root) for name, field in part.get("properties", {}).items()}
    kept = {key: value for key, value in root.items() if key not in (*_BRANCHES, "enum", "not")}
    return kept | {"properties": fields}


def _portable(schema: Any) -> Schema:
    """Rewrite a schema so that every subschema is an object, and every array has one schema for its items."""
    if not isinstance(schema, dict):
        return {}
    node = dict(schema)
    if isinstance(node.get("properties"), dict):
        node["properties"] = {name: _portable(field) for name, field in node["properties"].items()}
    if isinstance(node.get("additionalProperties"), dict):
        node["additionalProperties"] = _portable(node["additionalProperties"])
    node |= {key: list(map(_portable, node[key])) for key in _BRANCHES if isinstance(node.get(key), list)}
    if "array" in node.get("type", "") or "items" in node:
        items = node.pop("prefixItems", None) or node.get("items")
        kinds = list({to_json(each): each for each in (items if isinstance(items, list) else [items])}.values())
        node["items"] = _portable(kinds[0] if len(kinds) == 1 else {"anyOf": kinds} if kinds else {})
    return node


def variants(schema: Any) -> list[Schema]:
    """Split a schema into its alternatives, each of at most one type."""
    if not isinstance(schema, dict):
        return [{}]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [variant for option in options for variant in variants(option)]
    kinds = schema.get("type")
    return [schema | {"type": kind} for kind in kinds] if isinstance(kinds, list) else [schema]


def faults(value: Any, schema: Schema | Validator) -> list[str]:
    """Validate a value against a schema, or by its ready validator, and return one short line for each error."""
    try:
        errors = list((schema if isinstance(schema, Validator) else Validator(schema)).iter_errors(value))
    except jsonschema.exceptions.UnknownType:  # the schema's own fault, which must not block a right call
        return []
    lines = []
    for error in errors[:8]:
        cause = jsonschema.exceptions.best_match([error])
        place = ".".join(map(str, cause.absolute_path))
        lines.append(shorten(f"{place}: {cause.message}" if place else cause.message, 240))
    return lines


def outline(schema: Any) -> str:
    """Write a schema in the style of a type annotation, for models that are shown their tools as text."""
    parts = []
    for variant in variants(schema):
        if "enum" in variant or "const" in variant:
            parts.append(shorten(" | ".join(f'"{v}"' for v in variant.get("enum") or [variant["const"]]), 300))
        elif variant.get("type") == "array":
            parts.append(f"[{outline(variant.get('items'))}]")
        elif fields := variant.get("properties"):
            required = variant.get("required", [])
            listed = (f"{name}{'' if name in required else '?'}: {outline(part)}" for name, part in fields.items())
            parts.append(f"{{{', '.join(listed)}}}")
        else:
            parts.append("{}" if variant.get("type") == "object" else str(variant.get("type", "any")))
    return " | ".join(parts)
