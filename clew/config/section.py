"""The base class and the value types of all tables of settings."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


def _not_boolean(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("should be a number, not true or false")
    return given


Positive = Annotated[int, Field(gt=0), BeforeValidator(_not_boolean)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]
FromZero = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class OneOf(AfterValidator):
    """A validator for a name that must match one of a list. It gets the list late, since a new file can add to it."""

    def __init__(self, names: Callable[[], list[str]]) -> None:
        def known(name: str) -> str:
            if not any(fnmatchcase(name, each) for each in names()):
                raise ValueError(f"should be one of {', '.join(map(repr, names()))}, not {name!r}")
            return name

        super().__init__(known)
        object.__setattr__(self, "names", names)


class Section(BaseModel):
    """The base class of a table of settings. It rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, hide_input_in_errors=True)
