"""Placeholders in settings: `${NAME}` for an environment variable, and the mask for a secret that was not stored."""

import os
import re

from clew.errors import ConfigError

MASK = "[secret]"

# `${env:NAME}` and `${NAME:-default}` are how other MCP clients' files write it.
_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")
_ONLY_A_VARIABLE = re.compile(r"(?:(?:Bearer|Basic|Token) )?\$\{(?:env:)?\w+\}", re.I)


def resolve(text: str, key: str) -> str:
    """Return the text of the setting `key` with its variables filled in. Raise ConfigError if a value is missing."""
    if text == MASK:
        raise ConfigError(
            f"{key} may be a secret, so the run did not store it. Give it again, with -c and the config file or "
            f"with --set {key}=VALUE. A value that is written ${{NAME}} comes from the environment, and needs neither."
        )

    def value(variable: re.Match[str]) -> str:
        found = os.getenv(variable["name"]) or variable["default"]
        if found is None:
            raise ConfigError(f"{key} needs the environment variable {variable['name']}, which is not set.")
        return str(found)

    return _VARIABLE.sub(value, text)


def withheld(text: str) -> str:
    """Return what a run may store of a secret setting: its `${NAME}` if it is only that, or else the mask."""
    return text if _ONLY_A_VARIABLE.fullmatch(text) else MASK
