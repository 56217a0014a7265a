"""The record of who is in the data."""

from typing import Literal

from pydantic import Field

from evalpipe.results.record import Record

OTHER_LEVEL = "(other)"


class Characteristic(Record):
    """A level's share, or a number's quartiles: among all the rows, one class or one sample.

    Figures are weighted. Those of a small level or class are null.
    """

    column: str
    kind: Literal["slice", "feature"]
    level: str | None = None  # null for the rows that have a number
    class_: str | None = Field(None, alias="class")
    sample: str | None = None
    rows: float | None = None
    share: float | None = None
    lower_quartile: float | None = None
    median: float | None = None
    upper_quartile: float | None = None
