"""What every table of settings is built from."""

from collections.abc import Callable
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


def _no_switch(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("should be a number, not true or false")
    return given


Positive = Annotated[int, Field(gt=0), BeforeValidator(_no_switch)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_no_switch)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_no_switch)]
Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class OneOf(AfterValidator):
    """A name out of a list that a new file can add to."""

    def __init__(self, names: Callable[[], list[str]]) -> None:
        def known(name: str) -> str:
            if name not in names():
                raise ValueError(f"should be one of {', '.join(map(repr, names()))}, not {name!r}")
            return name

        super().__init__(known)
        object.__setattr__(self, "names", names)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, hide_input_in_errors=True)
