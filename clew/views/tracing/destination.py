"""Where LangSmith is, what it may see, and how to say that it failed."""

from typing import NamedTuple, Self

from clew.config.secrets import without_login
from clew.config.tracing import Tracing, variable
from clew.plain import shorten
from clew.views.tracing.masking import Masker


class Destination(NamedTuple):
    url: str | None
    key: str | None
    hide_inputs: bool
    hide_outputs: bool

    @classmethod
    def of(cls, settings: Tracing) -> Self:
        return cls(
            settings.base_url or variable("ENDPOINT"),
            settings.api_key.get_secret_value() if settings.api_key else variable("API_KEY"),
            settings.hide_inputs or variable("HIDE_INPUTS") == "true",
            settings.hide_outputs or variable("HIDE_OUTPUTS") == "true",
        )


def cause_of(error: Exception | str, masker: Masker) -> str:
    """Only the first sentence: the SDK's messages go on with the request's ids and a part of the key."""
    return shorten(masker(without_login(str(error))).split(". ")[0], 200)
