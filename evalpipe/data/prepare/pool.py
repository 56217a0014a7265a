"""The pool from which the labelled rows were picked, and the picked rows that came back blank."""

import math
from dataclasses import dataclass

import polars as pl

from evalpipe.data.parsing.spelling import BadValue
from evalpipe.data.tables import INCLUSION, LABEL, WEIGHT

_DEVIATIONS = 4  # how far the number picked may be from its expected value


def with_inclusion(parsed: pl.DataFrame, inclusion: pl.Series) -> pl.DataFrame:
    """The rows with INCLUSION, and with their weight divided by it where they have one."""
    if (outside := (inclusion <= 0) | (inclusion > 1)).any():
        raise BadValue(
            inclusion,
            outside,
            "but the probability of being picked is above 0 and at most 1. Correct it, or leave "
            "out rows that had no chance with dataset.where.",
        )
    if (unknown := inclusion.is_null() & parsed[LABEL].is_not_null()).any():
        raise BadValue(
            inclusion.cast(pl.String).fill_null(""),
            unknown,
            "but the row has a label. Give the probability with which it was picked or, if it was "
            "not picked at random, clear its label.",
        )
    own = pl.col(WEIGHT) if WEIGHT in parsed else pl.lit(1.0)
    weight = own / pl.col(INCLUSION).fill_null(1)
    return parsed.with_columns(inclusion.alias(INCLUSION)).with_columns(weight.alias(WEIGHT))


@dataclass(frozen=True)
class Picks:
    """Sums over the usable rows, which show what a table with `inclusion` holds."""

    rows: int = 0
    labelled: int = 0
    listed: int = 0  # the rows that have an inclusion probability
    expected: float = 0.0  # the sum of those probabilities
    variance: float = 0.0  # of the number picked, if each row is drawn on its own

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Picks":
        """The sums of one piece."""
        inclusion = frame[INCLUSION].drop_nulls()
        moments = float(inclusion.sum()), float((inclusion * (1 - inclusion)).sum())
        return cls(frame.height, frame[LABEL].count(), len(inclusion), *moments)

    def __add__(self, other: "Picks") -> "Picks":
        return Picks(*(own + vars(other)[name] for name, own in vars(self).items()))

    @property
    def _surplus(self) -> float:
        """The labels beyond the number that drawing from these rows gives; 0 within chance."""
        surplus = self.labelled - self.expected
        return surplus if abs(surplus) > _DEVIATIONS * math.sqrt(self.variance) + 0.5 else 0

    @property
    def holds_pool(self) -> bool:
        """Whether the table has the rows that were not picked, too."""
        return self.listed < self.rows or (self.labelled < self.rows and self._surplus <= 0)

    @property
    def blank(self) -> int:
        """The picked rows with no label. It is an estimate if the whole pool has probabilities."""
        if self.listed == self.rows and self.holds_pool:
            return round(-self._surplus)
        return self.listed - self.labelled

    @property
    def response_rate(self) -> float:
        """The share of the picked rows that have a label."""
        return self.labelled / (self.labelled + self.blank) if self.labelled else 1.0
