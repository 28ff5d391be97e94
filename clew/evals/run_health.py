"""Telling a server that is down from a run that went wrong."""

from collections.abc import Iterable
from typing import get_args

from clew.config.settings import Config, ModelConfig, Role
from clew.ledger.entries import Message
from clew.ledger.lane import Request
from clew.models.base import Model
from clew.models.choose import connect
from clew.models.faults import ModelFault
from clew.models.retry import with_retries

_GREETING = Request("propose", [Message(role="user", text="Hello.")], reply_tokens=64)


async def check_models(configs: Iterable[Config], suspect: bool = False) -> None:
    """Raises a ModelFault if a model cannot be used. One that is listed, and not suspect, is sent no request."""
    checked: list[ModelConfig] = []
    for settings in (config.model_for(role) for config in configs for role in get_args(Role)):
        if settings not in checked:
            checked.append(settings)
            await _check(connect(settings), suspect)


async def _check(model: Model, suspect: bool) -> None:
    try:
        await model.probe()
        if suspect:
            await with_retries(lambda: model.ask(_GREETING), model.config)
            return
        try:
            await model.reach()
        except ModelFault:  # some servers keep no list, or take names that are not on it
            await model.ask(_GREETING)
    finally:
        await model.close()
