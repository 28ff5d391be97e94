"""Building a Config from a file or preset, the environment and overrides."""

import difflib
import io
import json
import os
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

import dotenv
from pydantic import BaseModel, SecretStr, ValidationError
from pydantic_core import ErrorDetails

from clew.config.files import read_text
from clew.config.settings import Config, ConfigFile
from clew.errors import ConfigError
from clew.plain import merge_data

Settings = dict[str, Any]
Source = str | os.PathLike[str] | Mapping[str, Any] | Config | None

PRESETS = Path(__file__).parent / "presets"
_MODEL_TEXT_KEYS = {"name", "base_url", "api_key", "api_key_env"}
_TEXT_KEYS = {"command", "notes", "instructions", "store", "docs", "files", "token", *_MODEL_TEXT_KEYS}
_MAY_HOLD_SECRETS = {"api_key", "token", "mcp"}


def load(source: Source = None, *overrides: Mapping[str, Any]) -> Config:
    """Build a Config. Later sources win: the file, the environment, a dict or Config in code, then each override."""
    if source is None or isinstance(source, Config | Mapping):
        layers = [from_environment(), from_code(source or {})]
        file = source.file if isinstance(source, Config) else None
    else:
        layers = [from_file(source), from_environment()]
        file = ConfigFile(str(_expand_home(source).resolve()), [key for key, _ in flattened(layers[0])])
    return validate(merge(*layers, *map(from_code, overrides))).loaded_from(file)


def validate(settings: Settings) -> Config:
    """Turn settings into a Config, or raise a ConfigError that explains each mistake."""
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        raise ConfigError("\n".join(map(_explain, error.errors()))) from None


def merge(*layers: Mapping[str, Any]) -> Settings:
    """Merge layers of settings table by table. A later layer wins."""
    merged: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            if key == "model" and isinstance(value, str):
                value = {"name": value}
            if key in ("env", "headers") and isinstance(value, Mapping):  # their keys are names, not settings
                value = {**(merged[key] if isinstance(merged.get(key), dict) else {}), **value}
            elif key == "extra_body" and isinstance(value, Mapping):
                value = merge_data(merged.get(key), value)
            elif isinstance(value, Mapping) and key != "output":
                below = merged.get(key)
                if key == "model" and isinstance(below, dict) and _other_provider(below, value):
                    below = None  # the old server's address and key must not go to the new one
                value = merge(below if isinstance(below, dict) else {}, value)
            merged[key] = value
    return merged


def with_limits(settings: Mapping[str, Any] | None, limits: Mapping[str, Any] | None) -> Settings:
    """Merge the arguments `settings` and `limits` of a resume."""
    return merge(settings or {}, {"limits": limits} if limits else {})


def _other_provider(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    return len({str(model["name"]).partition(":")[0] for model in (old, new) if model.get("name")}) == 2


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Settings:
    """Return the settings of `after` that differ from those of `before`."""
    changed: Settings = {}
    for key, value in after.items():
        if isinstance(value, Mapping) and isinstance(before.get(key), Mapping) and key != "output":
            if nested := changes(before[key], value):
                changed[key] = nested
        elif before.get(key) != value:
            changed[key] = value
    return changed


def flattened(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield each setting with its dotted key. An empty table counts as one setting."""
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            yield from ((f"{key}.{below}", part) for below, part in flattened(value))
        else:
            yield key, value


def without(settings: Mapping[str, Any], keys: Collection[str], above: str = "") -> Settings:
    """Return settings without those that have the given dotted keys, and without the tables that this leaves empty."""
    kept: Settings = {}
    for key, value in settings.items():
        if not isinstance(value, Mapping) or not value:
            kept |= {} if above + key in keys else {key: value}
        elif table := without(value, keys, f"{above}{key}."):
            kept[key] = table
    return kept


def explicit(section: BaseModel) -> Settings:
    """Return the settings that were given and not defaulted, as JSON data, with their secrets in clear."""
    settings = section.model_dump(mode="json", exclude_unset=True)
    for key in section.model_fields_set:
        value = getattr(section, key)
        if isinstance(value, BaseModel | SecretStr) or key == "fallbacks":
            settings[key] = _revealed(value)
        elif isinstance(value, dict) and key != "output":
            settings[key] = {name: _revealed(part) for name, part in value.items()}
    return settings


def _revealed(value: Any) -> Any:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    if isinstance(value, list):
        return list(map(_revealed, value))
    return explicit(value) if isinstance(value, BaseModel) else value


def from_code(given: Mapping[str, Any] | Config) -> Settings:
    """Return the settings of a dict or a Config, with paths resolved against the working folder."""
    return anchored(explicit(given) if isinstance(given, Config) else merge(given), Path.cwd())


def from_file(name: str | os.PathLike[str]) -> Settings:
    """Read the settings of a TOML file or a preset. A file's paths are resolved against its own folder."""
    path = _expand_home(name)
    folder = path.absolute().parent
    if not path.is_file():
        path, folder = _preset(name), Path.cwd()
    try:
        own = tomllib.loads(read_text(path))
        preset = tomllib.loads(read_text(_preset(own.pop("preset")))) if "preset" in own else {}
        return anchored(merge(preset, own), folder)
    except tomllib.TOMLDecodeError as error:
        hint = " Write a path with backslashes in 'single quotes'." if "\\" in read_text(path) else ""
        raise ConfigError(f"{path} is not valid TOML: {error}.{hint}") from None


def _preset(name: object) -> Path:
    presets = {preset.stem: preset for preset in sorted(PRESETS.glob("*.toml"))}
    if str(name) not in presets:
        raise ConfigError(f"{name} is neither a config file nor a preset. The presets are: {', '.join(presets)}.")
    return presets[str(name)]


def from_environment() -> Settings:
    """Load `./.env`, and read the settings in `CLEW_STORE`, `CLEW_MODEL`, `CLEW_LIMITS__STEPS` and so on."""
    if Path(".env").is_file():
        dotenv.load_dotenv(stream=io.StringIO(read_text(Path(".env"))))
    keys = {name[5:].lower().replace("__", "."): text for name, text in os.environ.items() if name.startswith("CLEW_")}
    known = (f"{key}={text}" for key, text in keys.items() if text and key.partition(".")[0] in Config.model_fields)
    return from_code(from_pairs(known))


def from_pairs(pairs: Iterable[str]) -> Settings:
    """Turn pairs such as `limits.steps=40` into nested settings. A value is TOML if it parses as TOML, else text."""
    layers = []
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals or not key.strip():
            raise ConfigError(f"{pair!r} must be written KEY=VALUE, such as limits.steps=40.")
        *parents, last = key.strip().split(".")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        is_text = last in _TEXT_KEYS and "extra_body" not in parents
        layer = {last: text if is_text and not isinstance(value, str) else value}
        for parent in reversed(parents):
            layer = {parent: layer}
        layers.append(layer)
    return merge(*layers)


def _expand_home(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on an unknown user)


def anchored(settings: Settings, folder: Path) -> Settings:
    """Make paths absolute, so that a run resumes from any working folder."""

    def anchor(path: Any) -> Any:
        is_path = isinstance(path, str | os.PathLike) and "://" not in str(path)
        return os.path.normpath(folder / _expand_home(path)) if is_path else path

    if str(settings.get("topology")).endswith(".py"):
        settings["topology"] = anchor(settings["topology"])
    if "store" in settings:
        settings["store"] = anchor(settings["store"])
    if isinstance(settings.get("output"), str | os.PathLike):
        path = Path(anchor(settings["output"]))
        try:
            settings["output"] = json.loads(read_text(path))
        except ValueError as error:
            raise ConfigError(f"output: {path} does not hold a JSON Schema: {error}") from None
    for section in (settings.get("tools"), settings.get("checks")):
        if isinstance(section, dict):
            for key in section.keys() & {"docs", "files", "mcp_file"}:
                section[key] = anchor(section[key])
            for server in section["mcp"].values() if isinstance(section.get("mcp"), dict) else ():
                if isinstance(server, dict) and (server.get("command") or server.get("cwd")):
                    server["cwd"] = anchor(server.get("cwd") or ".")
            if files := section.get("python"):
                section["python"] = [anchor(file) for file in (files if isinstance(files, list | tuple) else [files])]
    for role in (settings, *(settings.get(name) for name in ("planner", "critic", "workers"))):
        model = role.get("model") if isinstance(role, dict) else None
        if isinstance(model, dict) and str(model.get("name")).startswith("local:"):
            place = anchor(model["name"].removeprefix("local:"))
            if Path(place).exists() and model["name"] != "local:":
                model["name"] = f"local:{place}"
    return settings


def _explain(error: ErrorDetails) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        known = _keys_beside(error["loc"])
        close = difflib.get_close_matches(str(error["loc"][-1]), known, n=1)
        fix = f"Did you mean {close[0]}?" if close else f"The settings there are: {', '.join(known)}."
        return f"{key} is not a setting. {fix}"
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}.".removeprefix(": ")
    if key == "tools.mcp":
        return "tools.mcp must hold a table for each server. To name an mcpServers file, set tools.mcp_file."
    if error["type"] == "model_type":
        return f"{key} must be a table of settings."
    found = "" if _MAY_HOLD_SECRETS & set(error["loc"]) or error["type"] == "missing" else f", not {error['input']!r}"
    return f"{key}: {error['msg'].removeprefix('Input ')}{found}."


def _keys_beside(location: tuple[int | str, ...]) -> list[str]:
    section: Any = Config
    for key in location[:-1]:
        if get_origin(section) is dict:  # the key is a name of the user's own
            section = get_args(section)[1]
        elif isinstance(key, str):  # a number is a place in a list
            annotation = section.model_fields[key].annotation
            section = annotation if get_origin(annotation) is dict else (get_args(annotation) or [annotation])[0]
    return list(section.model_fields)
