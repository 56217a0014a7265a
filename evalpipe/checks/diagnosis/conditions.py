"""The simple conditions on a feature that a segment is made of, in SQL and in words."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from evalpipe.data.parsing.dtypes import is_plain, is_text
from evalpipe.data.parsing.identifiers import looks_like_identifier, looks_like_prose
from evalpipe.results.privacy import WITHHELD

FEWEST_ROWS = 20
_STEPS = (0.05, *np.arange(1, 10) / 10, 0.95)
_MOST_LEVELS, _FEW_NUMBERS = 20, 12


@dataclass(frozen=True)
class Condition:
    """A test of one feature. A missing value fails it, unless it tests for that."""

    feature: str
    operator: str  # `<`, `=` or `IS NULL`
    value: float | str | bool | date | None = None
    has_gaps: bool = False

    def holds(self, values: pl.Series) -> pl.Series:
        """Whether each value meets the condition."""
        if self.value is None:
            return values.is_null()
        met = values < self.value if self.operator == "<" else values == self.value
        return met.fill_null(False) if met.has_nulls() else met

    def without_its_value(self) -> "Condition":
        """For showing only. A cutoff stays, since it is a quantile and no row's own value."""
        return replace(self, value=WITHHELD) if self.operator == "=" else self

    def sql(self, negated: bool) -> str:
        """The condition or its negation, as `dataset.where` reads it."""
        name = '"' + self.feature.replace('"', '""') + '"'
        if self.value is None:
            return f"{name} IS {'NOT NULL' if negated else 'NULL'}"
        value = str(self.value).replace("'", "''")
        value = f"'{value}'" if isinstance(self.value, str | date) else value.lower()
        operator = {"<": ">=", "=": "<>"}[self.operator] if negated else self.operator
        test = f"{name} {operator} {value}"
        return f"({test} OR {name} IS NULL)" if negated and self.has_gaps else test

    def words(self, negated: bool) -> str:
        """The condition or its negation, as part of a sentence."""
        if self.value is None:
            return f"{self.feature} is {'not missing' if negated else 'missing'}"
        value = f"“{self.value}”" if isinstance(self.value, str) else str(self.value).lower()
        phrases = (
            ("before {}", "{} or later")
            if isinstance(self.value, date)
            else ("under {}", "{} or more")
        )
        phrase = (phrases if self.operator == "<" else ("{}", "not {}"))[negated].format(value)
        return f"{self.feature} is {phrase}{' (or missing)' if negated and self.has_gaps else ''}"


def comparable(values: pl.Series) -> pl.Series | None:
    """A column as numbers, dates or text; None for one that describes no set of rows."""
    if not is_plain(values) or looks_like_identifier(values) or looks_like_prose(values):
        return None
    if values.dtype in (pl.Date, pl.Datetime):
        return values.cast(pl.Date)
    return values.cast(pl.String) if is_text(values) else values


def conditions_on(values: pl.Series) -> Iterator[Condition]:
    """The conditions worth trying: missing, under a quantile, or equal to a common value."""
    known, make = values.drop_nulls(), partial(Condition, values.name, has_gaps=values.has_nulls())
    if values.null_count() >= FEWEST_ROWS:
        yield make("IS NULL")
    is_ordered = values.dtype.is_numeric() or values.dtype == pl.Date
    distinct = known.n_unique()
    if is_ordered and distinct > 2:
        edges = known.sort().gather([int(step * len(known)) for step in _STEPS])
        for edge in dict.fromkeys(_short(edges)):
            yield make("<", edge)
    if not is_ordered or distinct <= _FEW_NUMBERS:
        counts = (
            known.alias("value").value_counts().sort("count", "value", descending=[True, False])
        )
        for value, rows in counts.head(_MOST_LEVELS).rows():
            if rows >= FEWEST_ROWS and not (isinstance(value, float) and value % 1):
                yield make("=", value)
    if values.dtype.is_float() and distinct == 2:
        yield make("<", _short(known.unique().sort())[1])


def _short(edges: pl.Series) -> list[float | date]:
    """Rounded before use, so that the condition as written picks the rows that were measured."""
    if not edges.dtype.is_float():
        return edges.to_list()
    finite = edges.filter(edges.is_finite()).to_numpy()
    gaps = np.diff(np.unique(finite))
    digits = 1 - int(np.floor(np.log10(np.median(gaps)))) if len(gaps) else 6
    rounded = (round(float(edge), digits) for edge in finite)
    return [int(edge) if edge.is_integer() and abs(edge) < 1e15 else edge for edge in rounded]
