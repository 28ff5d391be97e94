"""What every table of settings is built from."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _no_switch(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("should be a number, not true or false")
    return given


Positive = Annotated[int, Field(gt=0), BeforeValidator(_no_switch)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_no_switch)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_no_switch)]
Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, hide_input_in_errors=True)
