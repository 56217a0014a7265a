"""The keys that decide the verdict: gates, and waivers."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from evalpipe.config import shorthands
from evalpipe.config.keys import KeyGroup, doc
from evalpipe.config.values import (
    Day,
    MetricId,
    Number,
    ScalarOr,
    Text,
    Texts,
)
from evalpipe.metrics.groups import WATCHING


class Gate(KeyGroup):
    """One of: `min` and/or `max`; `versus` with `margin`; `min_ratio`; `max_gap`."""

    name: Text | None = doc("Its name in outputs, and in a waiver.")
    metric: MetricId = doc("The metric to judge.", ...)
    min: Number | None = doc("The lowest value allowed.")
    max: Number | None = doc("The highest value allowed.")
    versus: Text | None = doc("A model or a sample to be no worse than, or `previous`.")
    margin: Number | None = doc("How much worse is tolerated, in the metric's units.")
    min_ratio: Number | None = doc(
        "The lowest level's figure over the highest's, or each level against a `reference`.",
        gt=0,
        le=1,
    )
    max_gap: Number | None = doc("How far apart levels may be, or each from a `reference`.", ge=0)
    model: Text | None = doc("The model to judge, or `each`. Needed with several models.")
    resampling: Text | None = doc("The resampling to judge. Default: the first.")
    threshold: Text | None = doc("The threshold to judge at. Default: the first.")
    class_: ScalarOr[Text, Annotated[list[Text], Field(min_length=1)]] | None = doc(
        "A class, a list of classes or `each`.", alias="class"
    )
    slice: (
        Annotated[Text, BeforeValidator(shorthands.slice_name, json_schema_input_type=Texts)] | None
    ) = doc("One of `slices`. Every level must hold.")
    min_n: int | None = doc("Excuse cells that rest on fewer rows, unless they fail.", ge=0)
    column: Text | None = doc(
        "For psi and missing_rate: a feature, or `each`. Default: the scores."
    )
    rows: Literal["fresh"] | None = doc("Judge the latest rows, labelled or not.")
    judge: Literal["interval", "estimate"] = doc("`estimate` ignores the interval.", "interval")

    @property
    def is_about_fresh_rows(self) -> bool:
        """Whether it judges the latest rows, labelled or not."""
        return bool(self.rows) or self.metric in WATCHING

    @property
    def is_of_the_data(self) -> bool:
        """Whether it judges the rows' volume or a feature, and so no model."""
        return self.is_about_fresh_rows and bool(self.column or self.metric == "volume")

    @property
    def compares_levels(self) -> bool:
        """Whether it judges the levels of a slice against one another."""
        return self.min_ratio is not None or self.max_gap is not None

    def models(self, known: Iterable[str]) -> list[str]:
        """The models it judges. A model is never judged against itself."""
        named = list(known) if self.model in (None, "each") else [self.model or ""]
        return [model for model in named if model != self.versus]


class Waiver(KeyGroup):
    """Either `finding` or `gate`, with the `reason` why it is accepted."""

    finding: Text | None = doc("The code of a finding.")
    gate: Text | None = doc("The `name` of a gate.")
    reason: Text = doc("Why it is accepted. The first page shows this.", ...)
    model: Text | None = doc("The model that it is accepted for. Default: all.")
    by: Text | None = doc("Who accepted it.")
    until: Day | None = doc("The last day on which it holds, by the run's date.")
