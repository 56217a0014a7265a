"""The keys that divide the rows: slices, protected groups and rating grades."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from evalpipe.config import shorthands
from evalpipe.config.keys import KeyGroup, doc
from evalpipe.config.values import (
    ELSE,
    THEN,
    MetricId,
    Number,
    ScalarOr,
    Text,
    Texts,
    as_list,
    when,
)

Bins = ScalarOr[Annotated[int, Field(ge=2, le=1000)], Annotated[list[Number], Field(min_length=1)]]
BinsOrNone = Annotated[
    Annotated[Literal["none"], THEN] | Annotated[Bins, ELSE], when(lambda value: value == "none")
]
_WHERE = "A SQL condition. `column` then names a new column, with the levels inside and outside."
_REFERENCE = "The level that others are compared with. Default: the largest."
_POOL = "The levels are a sample of places, such as sites: predict the figures at a new one."


class Levels(KeyGroup):
    bins: BinsOrNone | None = doc("A number of quantiles, left-closed edges, or none.")
    order: list[Text] | None = doc("The levels, in the order to show them.", min_length=1)
    metrics: list[MetricId] | None = doc("The metrics that its table shows.", min_length=1)
    where: str | None = doc(_WHERE, min_length=1)


class Slice(Levels):
    columns: Texts = doc("The columns to slice by. Several are crossed.", ..., min_length=1)
    pool: bool | None = doc(_POOL)

    @property
    def name(self) -> str:
        """Its name in gates and results: its columns, joined by ×."""
        return " × ".join(self.columns)


class BinnedSlice(Levels):
    """A slice of one column, as it is usually written."""

    column: Texts = doc("The column to slice by.", ...)
    pool: bool | None = doc(_POOL)


class Protected(Slice):
    reference: Text | None = doc(_REFERENCE)


class ProtectedColumn(BinnedSlice):
    reference: Text | None = doc(_REFERENCE)


AS_WRITTEN: dict[type, type[KeyGroup]] = {Slice: BinnedSlice, Protected: ProtectedColumn}


class Grades(KeyGroup):
    """Either `column`, or `edges`."""

    column: Text | None = doc("The column that holds each row's rating grade.")
    order: list[Text] | None = doc("Its grades, from the safest to the riskiest.", min_length=1)
    edges: list[Number] | None = doc("Left-closed edges on the score.", min_length=1, max_length=99)


AnySlice = Annotated[
    Slice, BeforeValidator(shorthands.slice_, json_schema_input_type=Texts | BinnedSlice | Slice)
]
Slices = Annotated[
    list[AnySlice], BeforeValidator(as_list, json_schema_input_type=str | list[AnySlice])
]
AnyProtected = Annotated[
    Protected,
    BeforeValidator(shorthands.slice_, json_schema_input_type=Texts | ProtectedColumn | Protected),
]
Fairness = Annotated[
    list[AnyProtected], BeforeValidator(as_list, json_schema_input_type=str | list[AnyProtected])
]
