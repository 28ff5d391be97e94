"""Telling whether a model can be used, without running a task."""

from clew.ledger.lane import Request
from clew.ledger.parts import Message
from clew.models.base import Model
from clew.models.faults import ModelFault
from clew.models.retry import with_retries

_GREETING = Request("propose", [Message(role="user", text="Hello.")], reply_tokens=64)


async def require_working(model: Model, suspect: bool = False) -> None:
    """Raise ModelFault if the model cannot be used. A test prompt is sent only if it is suspect or `reach` fails."""
    await with_retries(model.probe, model.config)
    if not suspect:
        try:
            return await model.reach()
        except ModelFault:  # some servers, and some keys, give replies but no list of models
            pass
    await with_retries(lambda: model.ask(_GREETING), model.config)
    return None
