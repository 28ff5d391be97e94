"""These classes hold the key of a task, as a suite file states it, and the grade of an answer."""
# ruff: noqa: RUF012 (pydantic copies defaults)

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from clew.config.section import Count, Section

Kind = Literal["total", "mean", "greatest", "least"]


def _flat(given: Any) -> Any:
    """Flatten the names, so that one name needs no brackets and a generator's list may stand among others."""
    return [name for each in given for name in _flat(each)] if isinstance(given, list | tuple) else [given]


Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[list[Words], BeforeValidator(_flat)]


class Part(Section):
    """A part is one thing that the answer must say. Each list holds the spellings of one name, or all its rivals."""

    number: Annotated[float, Field(strict=True, allow_inf_nan=False)] | None = None
    decimals: Annotated[Count, Field(le=12)] | None = None
    text: Names = []
    absent: bool = False
    kind: Kind | None = None
    subject: Names = []
    unit: Names = []
    source: Names = []
    other_texts: Names = []
    other_subjects: Names = []
    other_units: Names = []

    @model_validator(mode="after")
    def _one_value(self) -> Self:
        if (self.number is not None) + bool(self.text) + self.absent != 1:
            raise ValueError("give one of number, text and absent")
        if self.decimals is not None and self.number is None:
            raise ValueError("decimals needs a number")
        return self

    @property
    def shown(self) -> str:
        """Return the expected value as a message shows it."""
        if self.number is None:
            return self.text[0] if self.text else "no answer"
        return f"{self.number:.15g}" if self.decimals is None else f"{self.number:.{self.decimals}f}"


class Choice(Section):
    """A choice is the key of a task that asks for one pick, and perhaps for alternatives."""

    accept: Annotated[Names, Field(min_length=1)]
    alternatives: Names | None = None
    traps: Names = []

    @model_validator(mode="after")
    def _no_accepted_trap(self) -> Self:
        accepted = {name.lower() for name in (*self.accept, *(self.alternatives or ()))}
        if both := sorted(accepted.intersection(map(str.lower, self.traps))):
            raise ValueError(f"{both[0]} is both accepted and a trap")
        return self


@dataclass(frozen=True)
class Grade:
    """A grade says whether an answer is right, as a whole and in each part."""

    right: bool
    parts: dict[str, bool]
    why: str
    """This text gives the fault of each wrong part, and is empty for a right answer."""

    @classmethod
    def of(cls, faults: dict[str, str]) -> Self:
        """Build a grade from the fault of each part, which is empty for a part that is right."""
        why = " ".join(f"{name}: {fault}." for name, fault in faults.items() if fault)
        return cls(not why, {name: not fault for name, fault in faults.items()}, why)
